// Package upstream chooses servers and keeps connections to them.
package upstream

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// ErrUnavailable means that no server of a backend took a connection.
var ErrUnavailable = errors.New("no server is available")

// Backend balances requests over its servers, round robin.
type Backend struct {
	Name    string
	Servers []*Server
	// ConnectTimeout bounds each attempt to connect to one address.
	ConnectTimeout time.Duration

	turns atomic.Uint64
}

func (b *Backend) nextTurn() int { return int((b.turns.Add(1) - 1) % uint64(len(b.Servers))) }

// Acquire returns a connection to the server whose turn it is, or to the next
// one that takes it.
func (b *Backend) Acquire(ctx context.Context) (*Conn, error) {
	if len(b.Servers) == 0 {
		return nil, ErrUnavailable
	}
	return b.connect(ctx, b.Servers[b.nextTurn()], true)
}

// Replace closes a connection that turned out to be stale and returns another,
// to the same server if it can. Unless reuse is set, the new one is fresh.
func (b *Backend) Replace(ctx context.Context, stale *Conn, reuse bool) (*Conn, error) {
	stale.Discard()
	return b.connect(ctx, stale.Server, reuse)
}

func (b *Backend) connect(ctx context.Context, first *Server, reuse bool) (*Conn, error) {
	if conn := first.connect(ctx, b.ConnectTimeout, reuse); conn != nil {
		return conn, nil
	}
	// A dead server's share is spread over the others in a rotation of its own.
	// Using up ordinary turns would bring the dead one's round again sooner.
	next, others, spill := slices.Index(b.Servers, first)+1, uint64(len(b.Servers)-1), first.spills.Add(1)
	for i := range others {
		server := b.Servers[(next+int((spill+i)%others))%len(b.Servers)]
		if conn := server.connect(ctx, b.ConnectTimeout, reuse); conn != nil {
			return conn, nil
		}
	}
	return nil, ErrUnavailable
}

// Run looks after the servers' addresses and idle connections. When ctx ends,
// it breaks off every connection that is still in use.
func (b *Backend) Run(ctx context.Context) {
	var wg sync.WaitGroup
	for _, server := range b.Servers {
		wg.Go(func() { server.followName(ctx) })
		wg.Go(func() { server.pool.run(ctx) })
	}
	wg.Wait()
}
