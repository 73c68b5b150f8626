package e2e

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"syscall"
	"testing"

	"stickler/test/internal/harness"
)

// holdRequest starts Stickler and sends it a request, which the origin answers
// only once release is closed.
func holdRequest(t *testing.T, drain string) (s *harness.Stickler, conn *harness.Conn, release chan struct{}) {
	t.Helper()
	var arrived atomic.Bool
	release = make(chan struct{})
	origin := harness.NewOrigin(t, "slow", func(w http.ResponseWriter, _ *http.Request) {
		arrived.Store(true)
		select {
		case <-release:
			fmt.Fprint(w, "finished")
		case <-t.Context().Done():
		}
	})
	s = harness.Serve(t, harness.Recipe{Origins: []harness.Origin{origin}}.Config(), "--drain-timeout", drain)
	conn = s.Dial(client)
	conn.Send(harness.Request)
	harness.Eventually(t, "the request to reach the origin", arrived.Load)
	return s, conn, release
}

func TestSIGTERMLetsARequestFinish(t *testing.T) {
	t.Parallel()
	s, conn, release := holdRequest(t, "1h")
	idle := s.Dial(client)
	s.Signal(syscall.SIGTERM)
	if got := idle.Read().String(); got != "closed" && got != "reset" {
		t.Errorf("an idle connection got %q, want its end", got)
	}
	s.Call(http.MethodGet, "/readyz", "").Want(http.StatusServiceUnavailable)
	s.Call(http.MethodGet, "/healthz", "").Want(http.StatusOK)

	close(release)
	if body := wantReply(t, conn.Read(), "slow").Body; body != "finished" {
		t.Errorf("body = %q, want all of it", body)
	}
	if code := s.Wait(); code != 0 {
		t.Errorf("exit code = %d, want 0", code)
	}
}

func TestStuckRequestHoldsUpTheExitOnlyForTheDrainTimeout(t *testing.T) {
	t.Parallel()
	s, conn, _ := holdRequest(t, "100ms")
	s.Stop()
	if reply := conn.Read(); reply.Status == http.StatusOK {
		t.Errorf("a request that was cut off got %d", reply.Status)
	}
}
