package e2e

import (
	"math"
	"net/http"
	"strconv"
	"testing"
	"time"

	"stickler/test/internal/harness"
)

// aMoment outlasts two of the shortest period or expiry.
const aMoment = 20 * time.Millisecond

func TestShorterExpiryFreesTheNextRequest(t *testing.T) {
	t.Parallel()
	s := serveRecipe(t, harness.Recipe{Threshold: 2})
	conn := s.Dial(client)
	wantReply(t, conn.Get(), "ok")
	wantReply(t, conn.Get(), "403")
	time.Sleep(aMoment)
	s.Call(http.MethodPatch, "tables/Abuse", `{"expire": "1ms"}`).Want(http.StatusOK)
	wantReply(t, conn.Get(), "ok")
}

func TestRaisingTheExpiryMovesPresentBans(t *testing.T) {
	t.Parallel()
	s := serveRecipe(t, harness.Recipe{})
	before := preset(t, s, client, `{"gpc0": 1}`)
	s.Call(http.MethodPatch, "tables/Abuse", `{"expire": "1d"}`).Want(http.StatusOK)
	wantEnd(t, clientEntry(s), before.LastSeen.Add(24*time.Hour))
	s.CrashAndRestart()
	wantEnd(t, clientEntry(s), before.LastSeen.Add(24*time.Hour))

	s.Call(http.MethodPatch, "tables/Abuse", `{"expire": "never"}`).Want(http.StatusOK)
	s.CrashAndRestart()
	if end := clientEntry(s).ExpiresAt; end != nil {
		t.Errorf("in a table without expiry, the ban ends at %v", end)
	}
}

func TestPeriodChangeGovernsTheNextRequest(t *testing.T) {
	t.Parallel()
	s := serveRecipe(t, harness.Recipe{Threshold: 3})
	conn := s.Dial(client)
	wantReply(t, conn.Get(), "ok")
	wantReply(t, conn.Get(), "ok")
	s.Call(http.MethodPatch, "tables/Abuse", `{"periods": {"http_req_rate": "1ms"}}`).Want(http.StatusOK)
	for range 3 {
		time.Sleep(aMoment)
		wantReply(t, conn.Get(), "ok")
	}

	s.Call(http.MethodDelete, entries+"/"+client, "").Want(http.StatusNoContent)
	s.Call(http.MethodPatch, "tables/Abuse", `{"periods": {"http_req_rate": "1d"}}`).Want(http.StatusOK)
	for _, want := range []string{"ok", "ok", "403"} {
		time.Sleep(aMoment)
		wantReply(t, conn.Get(), want)
	}
}

func TestBanWithATTLEndsThoughTheClientKeepsTrying(t *testing.T) {
	t.Parallel()
	s := serveRecipe(t, harness.Recipe{Threshold: 3})
	conn := s.Dial(client)
	wantReply(t, conn.Get(), "ok")
	end := *preset(t, s, client, `{"gpc0": 1, "ttl": "500ms"}`).ExpiresAt
	harness.Eventually(t, "the ban to end", func() bool { return conn.Get().String() == "ok" })
	if early := time.Until(end); early > clockSlack {
		t.Errorf("the ban ended %v early", early)
	}
}

func TestEachAttemptRestartsARuleMadeBan(t *testing.T) {
	t.Parallel()
	s := serveRecipe(t, harness.Recipe{Threshold: 2})
	wantVerdicts(t, s, client, 2, "ok 403")
	first := clientEntry(s)
	time.Sleep(2 * clockSlack)
	wantVerdicts(t, s, client, 1, "reset")
	second := clientEntry(s)
	if moved := second.ExpiresAt.Sub(*first.ExpiresAt); moved < clockSlack {
		t.Errorf("an attempt moved the end by only %v", moved)
	}
	wantEnd(t, second, second.LastSeen.Add(30*time.Minute))
}

func TestRetryAfterIsTheTimeLeftRoundedUp(t *testing.T) {
	t.Parallel()
	s := serveRecipe(t, harness.Recipe{Threshold: 2})
	conn := s.Dial(client)
	wantReply(t, conn.Get(), "ok")
	if got := wantReply(t, conn.Get(), "403").Header.Get("Retry-After"); got != "1800" {
		t.Errorf("Retry-After of a rule's ban = %q, want the table's expiry, 1800", got)
	}

	end := *preset(t, s, client, `{"gpc0": 1, "ttl": "1h900ms"}`).ExpiresAt
	most := math.Ceil((time.Until(end) + clockSlack).Seconds())
	header := wantReply(t, conn.Get(), "403").Header.Get("Retry-After")
	least := math.Ceil((time.Until(end) - clockSlack).Seconds())
	if got, _ := strconv.Atoi(header); float64(got) < least || float64(got) > most {
		t.Errorf("Retry-After of a ban with a ttl = %q, want %v to %v", header, least, most)
	}
}
