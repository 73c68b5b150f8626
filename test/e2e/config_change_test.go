package e2e

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"stickler/test/internal/harness"
)

func TestSavedAndShownEndAgreeAfterTheFilesExpiryChanges(t *testing.T) {
	t.Parallel()
	s := serveRecipe(t, harness.Recipe{Expire: "30m"})
	preset(t, s, client, `{"gpc0": 1}`)
	before := *clientEntry(s).ExpiresAt
	s.Config = strings.Replace(s.Config, "expire 30m", "expire 1d", 1)
	s.Restart()
	promised := clientEntry(s)
	wantEnd(t, promised, before)
	s.Stop()

	// The saved end is what the next start goes by to drop a ban.
	var saved int64
	if err := openDatabase(t, s.DataDir).QueryRow("SELECT ends FROM entries").Scan(&saved); err != nil {
		t.Fatal(err)
	}
	wantEnd(t, promised, time.UnixMilli(saved).UTC())
}

func TestClearTakesADormantBanAlong(t *testing.T) {
	t.Parallel()
	const key = "2001:db8::1"
	s := serveRecipe(t, harness.Recipe{})
	preset(t, s, key, `{"gpc0": 1, "ttl": "permanent"}`)
	s.Env = []string{"STICKLER_IPV6_PREFIX=56"}
	s.Restart()
	s.Call(http.MethodDelete, entries+"/"+key, "").Want(http.StatusNoContent)
	s.Env = nil
	s.Restart()
	s.Call(http.MethodGet, entries+"/"+key, "").Want(http.StatusNotFound)
}
