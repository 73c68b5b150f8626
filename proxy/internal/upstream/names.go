package upstream

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"time"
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

type addresses struct {
	list []netip.Addr
	err  error // why the list is empty
}

// knownAddresses waits for DNS only until the first lookup has ended. After that
// it returns the addresses last found.
func (s *Server) knownAddresses(ctx context.Context, timeout time.Duration) ([]netip.Addr, error) {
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
	return known.list, known.err
}

// followName keeps the addresses current, so that a server may appear late or move.
func (s *Server) followName(ctx context.Context) {
	s.lookUp(ctx)
	close(s.looked)
	for {
		select {
		case <-time.After(lookupPause):
		case <-s.life.Done():
			return
		}
		select {
		case <-time.After(lookupInterval - lookupPause):
		case <-s.relook:
		case <-s.life.Done():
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
			s.noteConnect(err)
		}
	}
	for i := range list {
		list[i] = list[i].Unmap()
	}
	s.addresses.Store(&addresses{list: list, err: err})
	s.pool.retire(func(conn *Conn) bool { return !slices.Contains(list, conn.addr) })
}
