//go:build browser

package browser

import (
	"os"
	"path/filepath"
	"testing"

	"stickler/test/internal/harness"
)

// serverIsAway is what the browser notes of its requests during a restart.
const serverIsAway = `net::ERR_(CONNECTION_|EMPTY_RESPONSE|SOCKET_NOT_CONNECTED)|WebSocket connection to .* failed`

// serve starts the recipe, on which a client's third request gets it banned.
func serve(t *testing.T) *harness.Stickler {
	t.Helper()
	return harness.Serve(t, harness.Recipe{Origins: harness.Origins(t, "ok"), Threshold: 3}.Config())
}

func wantVerdicts(t *testing.T, s *harness.Stickler, source string, n int, want string) {
	t.Helper()
	if got := s.Verdicts(source, n); got != want {
		t.Fatalf("verdicts for %s = %s, want %s", source, got, want)
	}
}

// rateLimit refuses a client's third request, and bans nobody.
const rateLimit = ` stick-table type ip size 1k expire 1h store http_req_rate(1h)
 http-request track-sc0 src
 http-request deny deny_status 429 if { sc_http_req_rate(0) gt 2 }
`

// configs returns a maker of configs that end in the frontend "proxy" and the given lines.
func configs(t *testing.T) func(lines string) string {
	t.Helper()
	origin := harness.Origins(t, "ok")[0]
	return func(lines string) string {
		return "defaults\n mode http\n timeout connect 1m\n timeout client 5m\n timeout server 5m\n" +
			"backend api\n server ok " + origin.Address + "\n" +
			"frontend proxy\n bind " + harness.AnyPort + "\n default_backend api\n" + lines
	}
}

func rewrite(t *testing.T, s *harness.Stickler, config string) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(s.Dir, "haproxy.cfg"), []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
}
