package upstream

import "testing"

func TestRoundRobinReusesEachServersConnection(t *testing.T) {
	b := run(t, nil, "server a 127.0.0.1:%d\nserver b 127.0.0.1:%[1]d", listen(t))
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
	b := run(t, dns, "server a a.test:%d", listen(t))
	server := b.Servers()[0]
	conn := acquire(t, b)
	dns.answer(errGone)
	server.lookUp(t.Context())
	b.stop()
	if !conn.Reads.Interrupted() {
		t.Error("a request could wait on the connection for ever")
	}
}

func TestDeadServerIsTriedOnlyInItsTurn(t *testing.T) {
	b := run(t, new(fakeDNS).answer(errGone), "server dead dead.test:1\nserver live 127.0.0.1:%d", listen(t))
	dead := b.Servers()[0]
	for range 10 {
		acquire(t, b).Release()
	}
	if got := dead.spills.Load(); got != 5 {
		t.Errorf("the dead server was tried for %d requests of 10, want 5", got)
	}
}
