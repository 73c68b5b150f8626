package upstream

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// patience bounds every wait. Only a failing test uses it up.
const patience = 30 * time.Second

var (
	// Tests listen on here, and never connect to elsewhere.
	here, elsewhere = netip.MustParseAddr("127.0.0.1"), netip.MustParseAddr("::1")

	errGone   = &net.DNSError{Err: "no such host", IsNotFound: true}
	errOutage = &net.DNSError{Err: "server misbehaving", IsTemporary: true}
)

type fakeDNS struct {
	mu      sync.Mutex
	list    []netip.Addr
	err     error
	lookups atomic.Int64
}

func (d *fakeDNS) answer(err error, list ...netip.Addr) *fakeDNS {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.list, d.err = list, err
	return d
}

func (d *fakeDNS) LookupNetIP(context.Context, string, string) ([]netip.Addr, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.lookups.Add(1)
	return slices.Clone(d.list), d.err
}

// listen returns a port on here. The kernel completes connects to it.
func listen(t *testing.T) uint16 {
	t.Helper()
	l, err := net.ListenTCP("tcp", &net.TCPAddr{IP: here.AsSlice()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { l.Close() })
	return l.Addr().(*net.TCPAddr).AddrPort().Port()
}

func newServer(name string, port uint16, dns Resolver) *Server {
	return NewServer(ServerConfig{Name: name, Host: name + ".test", Port: port, Resolver: dns, OnHealth: func(error) {}})
}

// run starts a backend, which stop or the end of the test stops.
func run(t *testing.T, servers ...*Server) (b *Backend, stop func()) {
	b = &Backend{Servers: servers, ConnectTimeout: patience}
	ctx, cancel := context.WithCancel(t.Context())
	var wg sync.WaitGroup
	wg.Go(func() { b.Run(ctx) })
	t.Cleanup(wg.Wait)
	return b, func() {
		cancel()
		wg.Wait()
	}
}

func acquire(t *testing.T, b *Backend) *Conn {
	t.Helper()
	conn, err := b.Acquire(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Close)
	return conn
}

func expectConnections(t *testing.T, s *Server, wantActive, wantIdle int) {
	t.Helper()
	if active, idle := s.Connections(); active != wantActive || idle != wantIdle {
		t.Errorf("%d connections are active and %d idle, want %d and %d", active, idle, wantActive, wantIdle)
	}
}
