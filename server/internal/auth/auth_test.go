package auth

import (
	"context"
	"errors"
	"testing"
	"time"

	"stickler/store"
)

func TestThrottleAllowsABurstAndThenOneASecond(t *testing.T) {
	var throttle Throttle
	now := time.Now()
	allowedOf100 := func() (n int) {
		for range 100 {
			if throttle.Allow(now) {
				n++
			}
		}
		return n
	}
	for _, step := range []struct {
		wait time.Duration
		want int
	}{{0, 30}, {0, 0}, {2 * time.Second, 2}, {time.Hour, 30}} {
		now = now.Add(step.wait)
		if got := allowedOf100(); got != step.want {
			t.Errorf("after %v, %d are allowed, want %d", step.wait, got, step.want)
		}
	}
}

func TestSessionsAreBoundedForEachRoleAndNeedNoDisk(t *testing.T) {
	failing := func(context.Context, []store.Session) error { return errors.New("disk full") }
	sessions, now := NewSessions(Tokens{Admin: "a", Reader: "r"}, nil, failing), time.Now()
	admin, firstReader := sessions.Start(t.Context(), Admin, now), sessions.Start(t.Context(), Reader, now)
	ended := sessions.Find(firstReader, now).Ended
	for i := range maxSessions {
		sessions.Start(t.Context(), Reader, now.Add(time.Duration(i+1)))
	}
	select {
	case <-ended:
	default:
		t.Error("the oldest reader was not told that it had ended")
	}
	if sessions.Find(firstReader, now) != nil || len(sessions.all) != maxSessions+1 {
		t.Errorf("%d sessions, want the oldest reader gone", len(sessions.all))
	}
	if session := sessions.Find(admin, now); session == nil || session.Role != Admin {
		t.Errorf("readers pushed out the admin: %+v", session)
	}
	if sessions.Find(admin, now.Add(SessionLifetime)) != nil {
		t.Error("a session outlived its lifetime")
	}
}
