package store

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// A container with a read-only root may have no temporary directory.
func TestPruningTheHistoryNeedsNoTemporaryFile(t *testing.T) {
	s, temporary := open(t, t.TempDir()), t.TempDir()
	t.Setenv("SQLITE_TMPDIR", temporary)
	var events []Event
	for seq := range int64(500) {
		events = append(events, Event{Seq: seq + 1, JSON: make([]byte, 1000)})
	}
	check(t, s.Commit(t.Context(), Change{Events: events}))
	check(t, s.Commit(t.Context(), Change{Retentions: []Retention{{Rows: 1}}, Pause: func() {
		descriptors, _ := filepath.Glob("/proc/self/fd/*")
		for _, descriptor := range descriptors {
			if file, _ := os.Readlink(descriptor); strings.HasPrefix(file, temporary) {
				t.Errorf("SQLite has opened %s", file)
			}
		}
	}}))
}
