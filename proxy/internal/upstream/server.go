package upstream

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"stickler/proxy/internal/config"
	"stickler/proxy/internal/socket"
)

const (
	lookupInterval = 5 * time.Second
	lookupTimeout  = 10 * time.Second
	// lookupPause is the least time between two lookups, however many connects fail.
	lookupPause = 500 * time.Millisecond
)

// Resolver looks up names. *net.Resolver is one.
type Resolver interface {
	LookupNetIP(ctx context.Context, network, host string) ([]netip.Addr, error)
}

// Server is one origin. A request waits for DNS only until the first lookup
// has ended; after that it uses the addresses last found.
type Server struct {
	Name string
	config.Address
	Latency Latency

	backend *Backend
	retired chan struct{}
	pool    pool
	spills  atomic.Uint64 // requests that it passed on to another server

	addresses atomic.Pointer[addresses]
	looked    chan struct{} // closed after the first lookup
	relook    chan struct{}

	healthMu sync.Mutex
	failure  error
	since    time.Time
}

type addresses struct {
	list []netip.Addr
	err  error // why the list is empty
}

// newServer runs under the fleet's mutex.
func newServer(b *Backend, line config.Server) *Server {
	s := &Server{
		Name: line.Name, Address: line.Address, backend: b,
		pool:    pool{open: map[*Conn]struct{}{}},
		retired: make(chan struct{}), looked: make(chan struct{}), relook: make(chan struct{}, 1),
	}
	if addr, err := netip.ParseAddr(s.Host); err == nil {
		s.addresses.Store(&addresses{list: []netip.Addr{addr}})
	} else {
		b.fleet.startLocked(s.followName)
	}
	return s
}

// retire ends the server's goroutines. It still connects, to the addresses last found.
func (s *Server) retire() {
	if s.pool.close() {
		close(s.retired)
	}
}

// connect returns nil if the server takes no connection.
func (s *Server) connect(ctx context.Context, timeout time.Duration, reuse bool) *Conn {
	if reuse {
		if conn := s.pool.take(); conn != nil {
			return conn
		}
	}
	conn, err := s.dial(ctx, timeout)
	if ctx.Err() == nil {
		s.setHealth(err)
	}
	if err != nil {
		select {
		case s.relook <- struct{}{}:
		default:
		}
	}
	return conn
}

func (s *Server) dial(ctx context.Context, timeout time.Duration) (*Conn, error) {
	if s.addresses.Load() == nil {
		select {
		case <-s.looked:
		case <-time.After(timeout):
			return nil, &net.DNSError{Name: s.Host, Err: "no answer yet", IsTimeout: true}
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	known := s.addresses.Load()
	err := known.err
	dialer := net.Dialer{Timeout: timeout}
	for _, addr := range known.list {
		var tcp *net.TCPConn
		if tcp, err = dialer.DialTCP(ctx, "tcp", netip.AddrPort{}, netip.AddrPortFrom(addr, s.Port)); err != nil {
			continue
		}
		conn := &Conn{Server: s, addr: addr}
		if conn.Conn, err = socket.FromNet(tcp); err == nil {
			s.pool.add(conn)
			s.backend.fleet.conns.add(conn)
			return conn, nil
		}
	}
	return nil, err
}

func (s *Server) setHealth(err error) {
	s.healthMu.Lock()
	defer s.healthMu.Unlock()
	changed := (err == nil) != (s.failure == nil)
	if changed || s.since.IsZero() {
		s.since = time.Now()
	}
	if s.failure = err; changed && !s.isRetired() {
		s.backend.fleet.OnHealth(s.backend.Name, s.Name, err)
	}
}

func (s *Server) isRetired() bool {
	select {
	case <-s.retired:
		return true
	default:
		return false
	}
}

// Health returns why the last connect failed, or nil, and since when connects
// have gone that way. Before the first one that is the zero time.
func (s *Server) Health() (since time.Time, failure error) {
	s.healthMu.Lock()
	defer s.healthMu.Unlock()
	return s.since, s.failure
}

// Connections counts the connections to the server.
func (s *Server) Connections() (active, idle int) {
	s.pool.mu.Lock()
	defer s.pool.mu.Unlock()
	return len(s.pool.open) - len(s.pool.idle), len(s.pool.idle)
}

// followName keeps the addresses current, so that a server may appear late or move.
func (s *Server) followName(ctx context.Context) {
	s.lookUp(ctx)
	close(s.looked)
	for {
		select {
		case <-time.After(lookupPause):
		case <-s.retired:
			return
		}
		select {
		case <-time.After(lookupInterval - lookupPause):
		case <-s.relook:
		case <-s.retired:
			return
		}
		s.lookUp(ctx)
	}
}

func (s *Server) lookUp(ctx context.Context) {
	bounded, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	list, err := s.backend.fleet.resolver().LookupNetIP(bounded, "ip", s.Host)
	if err != nil {
		// An outage of DNS is no reason to drop a working server, but a name
		// that is gone is: its address may be someone else's by now.
		dnsErr, _ := errors.AsType[*net.DNSError](err)
		if gone := dnsErr != nil && dnsErr.IsNotFound; !gone && s.addresses.Load() != nil {
			return
		}
		if ctx.Err() == nil {
			s.setHealth(err)
		}
	}
	for i := range list {
		list[i] = list[i].Unmap()
	}
	s.addresses.Store(&addresses{list: list, err: err})
	s.pool.retire(func(conn *Conn) bool { return !slices.Contains(list, conn.addr) })
}
