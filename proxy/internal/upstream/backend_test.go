package upstream

import "testing"

func TestRoundRobinReusesEachServersConnection(t *testing.T) {
	dns, port := new(fakeDNS).answer(nil, here), listen(t)
	b, _ := run(t, newServer("a", port, dns), newServer("b", port, dns))
	for i, want := range []string{"a", "b", "a", "b"} {
		conn := acquire(t, b)
		if conn.Server.Name != want || conn.Reused != (i >= 2) {
			t.Errorf("request %d went to %s, reused %t", i, conn.Server.Name, conn.Reused)
		}
		conn.Release()
	}
}

func TestStopBreaksOffAConnectionToAFormerAddress(t *testing.T) {
	dns := new(fakeDNS).answer(nil, here)
	server := newServer("a", listen(t), dns)
	b, stop := run(t, server)
	conn := acquire(t, b)
	dns.answer(errGone)
	server.lookUp(t.Context())
	stop()
	if !conn.Reads.Interrupted() {
		t.Error("a request could wait on the connection for ever")
	}
}

func TestDeadServerIsTriedOnlyInItsTurn(t *testing.T) {
	port := listen(t)
	dead := newServer("dead", port, new(fakeDNS).answer(errGone))
	b, _ := run(t, dead, newServer("live", port, new(fakeDNS).answer(nil, here)))
	for range 10 {
		acquire(t, b).Release()
	}
	if got := dead.spills.Load(); got != 5 {
		t.Errorf("the dead server was tried for %d requests of 10, want 5", got)
	}
}
