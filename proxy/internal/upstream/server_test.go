package upstream

import (
	"context"
	"errors"
	"net/netip"
	"testing"
	"testing/synctest"
	"time"
)

func TestNameThatAppearsLate(t *testing.T) {
	dns := new(fakeDNS).answer(errGone)
	server := newServer("a", listen(t), dns)
	reports := make(chan error, 8)
	server.OnHealth = func(err error) { reports <- err }
	b, _ := run(t, server)
	if _, err := b.Acquire(t.Context()); !errors.Is(err, ErrUnavailable) {
		t.Fatalf("Acquire before the name exists: %v", err)
	}

	dns.answer(nil, netip.AddrFrom16(here.As16())) // mapped, as net.Resolver gives it
	for end := time.Now().Add(patience); ; time.Sleep(10 * time.Millisecond) {
		if conn, err := b.Acquire(t.Context()); err == nil {
			conn.Discard()
			break
		} else if time.Now().After(end) {
			t.Fatal(err)
		}
	}
	if len(reports) != 2 || !errors.Is(<-reports, errGone) || <-reports != nil {
		t.Error("want two reports: down for the missing name, then up")
	}
}

func TestNameThatMoves(t *testing.T) {
	dns := new(fakeDNS).answer(nil, here)
	server := newServer("a", listen(t), dns)
	b, _ := run(t, server)
	busy := acquire(t, b)
	acquire(t, b).Release()
	server.lookUp(t.Context())
	expectConnections(t, server, 1, 1)

	dns.answer(nil, elsewhere)
	server.lookUp(t.Context())
	expectConnections(t, server, 1, 0)
	if err := busy.Write([]byte("the rest of a request"), patience); err != nil {
		t.Errorf("a connection in use was broken off: %v", err)
	}
	busy.Release()
	expectConnections(t, server, 0, 0)

	dns.answer(nil, here)
	server.lookUp(t.Context())
	if acquire(t, b).Reused {
		t.Error("a connection outlived the move")
	}
}

func TestOutageOfDNSKeepsTheServer(t *testing.T) {
	dns := new(fakeDNS).answer(nil, here)
	server := newServer("a", listen(t), dns)
	b, _ := run(t, server)
	acquire(t, b).Release()
	dns.answer(errOutage)
	server.lookUp(t.Context())
	if !acquire(t, b).Reused || acquire(t, b).Reused {
		t.Error("want the idle connection, then a new one")
	}
}

func TestNameThatIsGoneDropsTheServer(t *testing.T) {
	dns := new(fakeDNS).answer(nil, here)
	server := newServer("a", listen(t), dns)
	b, _ := run(t, server)
	acquire(t, b).Release()
	dns.answer(errGone)
	server.lookUp(t.Context())
	if _, err := b.Acquire(t.Context()); !errors.Is(err, ErrUnavailable) {
		t.Errorf("Acquire: %v", err)
	}
	if _, failure := server.Health(); !errors.Is(failure, errGone) {
		t.Errorf("health = %v", failure)
	}
}

func TestLookupsAreRegularAndFailuresHastenThemWithinALimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dns := new(fakeDNS).answer(errGone)
		b, _ := run(t, newServer("a", 1, dns))
		time.Sleep(3*lookupInterval + time.Millisecond)
		if got := dns.lookups.Swap(0); got != 4 {
			t.Errorf("%d lookups at the start and in three intervals, want 4", got)
		}
		for range 400 {
			_, _ = b.Acquire(t.Context())
			time.Sleep(lookupPause / 100)
		}
		if got := dns.lookups.Load(); got != 4 {
			t.Errorf("%d lookups in four pauses full of failures, want 4", got)
		}
	})
}

type silentDNS struct{}

func (silentDNS) LookupNetIP(ctx context.Context, _, _ string) ([]netip.Addr, error) {
	<-ctx.Done()
	return nil, ctx.Err()
}

func TestFirstLookupIsAwaitedForTheConnectTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, _ := run(t, newServer("a", 1, silentDNS{}))
		b.ConnectTimeout = time.Second
		start := time.Now()
		if _, err := b.Acquire(t.Context()); !errors.Is(err, ErrUnavailable) || time.Since(start) != time.Second {
			t.Errorf("Acquire gave %v after %v", err, time.Since(start))
		}
	})
}
