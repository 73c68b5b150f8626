//go:build browser

package browser

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestCorruptDatabaseIsWarnedOfWithWhatWasLost(t *testing.T) {
	t.Parallel()
	s := serve(t)
	s.Stop()
	if err := os.WriteFile(filepath.Join(s.DataDir, "stickler.db"), []byte(strings.Repeat("rot", 4096)), 0o600); err != nil {
		t.Fatal(err)
	}
	s.Start()
	p := signedIn(t, s, s.Token)
	p.see("#alerts .warn", "which lost some or all of: bans")
	p.open("Health")
	p.see("[aria-label=Storage]", "stickler.db.corrupt-")
}
