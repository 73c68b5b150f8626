package harness_test

import (
	"testing"

	"stickler/test/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func TestRestartKeepsTheDataAndIfAskedThePorts(t *testing.T) {
	s := harness.Serve(t, harness.Recipe{Origins: harness.Origins(t, "a", "b"), Threshold: 3}.Config())
	if got, want := s.Verdicts("127.0.0.1", 4), "a b 403 reset"; got != want {
		t.Fatalf("verdicts = %s, want %s", got, want)
	}
	address, url := s.Address, s.URL
	s.SamePorts = true
	s.Restart()
	if s.Address != address || s.URL != url {
		t.Errorf("restarted on %s and %s, want %s and %s", s.Address, s.URL, address, url)
	}
	s.Call("GET", "tables/Abuse/entries/127.0.0.1", "").Want(200)
}
