// Package upstream chooses servers and keeps connections to them.
package upstream

import (
	"cmp"
	"context"
	"errors"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"stickler/proxy/internal/config"
)

const defaultConnectTimeout = 10 * time.Second

// ErrUnavailable means that no server of a backend took a connection.
var ErrUnavailable = errors.New("no server is available")

// Client says whom a request is from, as far as choosing and greeting a server depend on it.
type Client struct {
	// Destination may be left out unless the backend NeedsDestination.
	Source, Destination netip.AddrPort
	// Host is the request's. It is not kept after the call.
	Host []byte
	// ServerName is what the client asked for in its TLS handshake, if anything.
	ServerName string
}

// Backend balances requests over its servers.
type Backend struct {
	Name string

	fleet            *Fleet
	needsDestination atomic.Bool

	mu      sync.Mutex
	servers []*Server // replaced, never changed
	timeout time.Duration
	turns   int
}

// NeedsDestination reports whether a server is told the address that the client connected to.
func (b *Backend) NeedsDestination() bool { return b.needsDestination.Load() }

// Servers returns the servers of the config in force, in its order.
func (b *Backend) Servers() []*Server {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.servers
}

// load runs under the fleet's mutex.
func (b *Backend) load(section *config.Section) {
	former := map[string]*Server{}
	for _, s := range b.Servers() {
		former[s.Name] = s
	}
	var servers []*Server
	for _, line := range section.Servers {
		s := former[line.Name]
		if s != nil && s.Address == line.Address {
			delete(former, line.Name)
		} else {
			s = newServer(b, line)
		}
		servers = append(servers, s)
	}
	b.mu.Lock()
	b.servers, b.timeout = servers, cmp.Or(section.Timeouts.Connect, defaultConnectTimeout)
	b.mu.Unlock()
	for _, s := range former {
		s.retire()
	}
}

// Acquire returns a connection to the server whose turn it is, or to the next
// one that takes it.
func (b *Backend) Acquire(ctx context.Context, _ Client) (*Conn, error) {
	b.mu.Lock()
	servers, turn := b.servers, b.turns
	b.turns++
	b.mu.Unlock()
	if len(servers) == 0 {
		return nil, ErrUnavailable
	}
	return b.connect(ctx, servers[turn%len(servers)], true)
}

// Replace closes a connection that turned out to be stale and returns another,
// to the same server if it can. Unless reuse is set, the new one is fresh.
func (b *Backend) Replace(ctx context.Context, _ Client, stale *Conn, reuse bool) (*Conn, error) {
	stale.Discard()
	return b.connect(ctx, stale.Server, reuse)
}

func (b *Backend) connect(ctx context.Context, first *Server, reuse bool) (*Conn, error) {
	b.mu.Lock()
	servers, timeout := b.servers, b.timeout
	b.mu.Unlock()
	if conn := first.connect(ctx, timeout, reuse); conn != nil {
		return conn, nil
	}
	// A dead server's share is spread over the others in a rotation of its own.
	// Using up ordinary turns would bring the dead one's round again sooner.
	next, others, spill := slices.Index(servers, first)+1, uint64(len(servers)-1), first.spills.Add(1)
	for i := range others {
		server := servers[(next+int((spill+i)%others))%len(servers)]
		if conn := server.connect(ctx, timeout, reuse); conn != nil {
			return conn, nil
		}
	}
	return nil, ErrUnavailable
}
