//go:build compatible

package compatible

import (
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"stickler"
	"stickler/test/internal/harness"
)

var private = regexp.MustCompile(`^stickler/(cmd|test)(/|$)|/internal(/|$)`)

func TestTheGoAPIKeepsItsPromises(t *testing.T) {
	list := func(args ...string) []string {
		cmd := exec.Command("go", append([]string{"list"}, args...)...)
		cmd.Dir, cmd.Stderr = harness.ModuleRoot(t), os.Stderr
		output, err := cmd.Output()
		if err != nil {
			t.Fatalf("%s: %v", cmd, err)
		}
		return strings.Split(strings.TrimSpace(string(output)), "\n")
	}
	// An export file holds all that its package's names lead to.
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		return os.Open(list("-export", "-f", "{{.Export}}", path)[0])
	})
	var packages []*types.Package
	for _, path := range list("./...") {
		if !private.MatchString(path) {
			pkg, err := compiled.Import(path)
			if err != nil {
				t.Fatal(err)
			}
			packages = append(packages, pkg)
		}
	}
	Check(t, "go.txt", Go("stickler", packages))
}

func TestTheHTTPAPIKeepsItsPromises(t *testing.T) {
	Check(t, "http.txt", ofSpec(t, stickler.OpenAPI()))
}
