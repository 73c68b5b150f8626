package compatible

import (
	"flag"
	"os"
	"path/filepath"
	"testing"

	"stickler/test/internal/harness"
)

var record = flag.Bool("record", false, "record the present promises as the released ones")

// Check compares the promises with a file in released/, or with -record replaces it.
func Check(t *testing.T, file string, now Promises) {
	t.Helper()
	path := filepath.Join(harness.ModuleRoot(t), "test", "compatible", "released", file)
	if *record {
		if err := os.WriteFile(path, []byte(now.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	text, err := os.ReadFile(path)
	if err != nil || len(text) == 0 {
		t.Fatalf("there is no record in %s (%v)", path, err)
	}
	for _, broken := range parse(string(text)).broken(now) {
		t.Error(broken)
	}
}
