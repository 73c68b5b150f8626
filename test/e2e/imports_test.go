package e2e

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"stickler/test/internal/harness"
)

// mayImport holds the other parts of the module that each part may import.
// "." is the root package.
var mayImport = map[string][]string{
	"cmd":        {"server", "api", "proxy", "internal"},
	"server":     {"api", "proxy", "store", "web", "internal", "."},
	"store":      {"migrations", "internal"},
	"api":        {},
	"proxy":      {"internal"},
	"internal":   {},
	"web":        {},
	"migrations": {},
	".":          {},
}

var foreignToProxy = []string{"database/sql", "encoding/json", "github.com/mattn/go-sqlite3"}

func TestImportsRunOneWay(t *testing.T) {
	t.Parallel()
	files := productImports(t)
	if len(files["cmd/stickler/main.go"]) == 0 {
		t.Fatal("the sources were not found")
	}
	for file, imports := range files {
		from := partOf(path.Dir(file))
		allowed, known := mayImport[from]
		if !known {
			t.Errorf("%s is in a new part, %q; give it a place in mayImport", file, from)
		}
		for _, imported := range imports {
			if within(imported, "stickler") {
				to := partOf(path.Clean("." + strings.TrimPrefix(imported, "stickler")))
				if to != from && !slices.Contains(allowed, to) {
					t.Errorf("%s imports %s, but %s may import only %q", file, imported, from, allowed)
				}
			} else if from == "proxy" && slices.ContainsFunc(foreignToProxy, func(tree string) bool { return within(imported, tree) }) {
				t.Errorf("%s imports %s, but the proxy knows nothing of SQL or JSON", file, imported)
			}
		}
	}
}

func partOf(dir string) string {
	part, _, _ := strings.Cut(dir, "/")
	return part
}

func within(importPath, tree string) bool { return strings.HasPrefix(importPath+"/", tree+"/") }

// productImports returns each product file's imports, whatever its build tags.
func productImports(t *testing.T) map[string][]string {
	t.Helper()
	root, imports := harness.ModuleRoot(t), map[string][]string{}
	err := fs.WalkDir(os.DirFS(root), ".", func(name string, d fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
			return err
		case d.IsDir() && (name == "test" || d.Name() == "node_modules" || d.Name()[0] == '.'):
			return fs.SkipDir
		case path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(root, name), nil, parser.ImportsOnly)
		for i := 0; err == nil && i < len(file.Imports); i++ {
			var imported string
			imported, err = strconv.Unquote(file.Imports[i].Path.Value)
			imports[name] = append(imports[name], imported)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return imports
}
