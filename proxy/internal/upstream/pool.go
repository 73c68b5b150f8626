package upstream

import (
	"net/netip"
	"slices"
	"sync"
	"time"

	"stickler/proxy/internal/clock"
	"stickler/proxy/internal/socket"
)

const (
	maxIdle       = 1024 // for each server; a connection past it is closed
	idleTimeout   = 30 * time.Second
	sweepInterval = time.Second
)

// Conn is a connection to a server. Its user ends with Release or Discard.
type Conn struct {
	*socket.Conn
	Server *Server
	// Reused is whether it has been idle, so that the server may have closed it.
	Reused bool

	addr      netip.Addr
	idleSince clock.Time
	retired   bool // guarded by the pool's mutex
}

// Release hands back a connection whose last exchange ended cleanly.
func (c *Conn) Release() {
	p := &c.Server.pool
	c.Reused, c.idleSince = true, clock.Now()
	p.mu.Lock()
	keep := !c.retired && len(p.idle) < maxIdle
	if keep {
		p.idle = append(p.idle, c)
	}
	p.mu.Unlock()
	if !keep {
		c.Discard()
	}
}

// Discard closes the connection.
func (c *Conn) Discard() {
	p := &c.Server.pool
	p.mu.Lock()
	delete(p.open, c)
	p.mu.Unlock()
	c.Server.backend.fleet.conns.remove(c)
	c.Close()
}

// pool holds one server's connections. The last released is the first reused,
// which lets the rest age out after a burst.
type pool struct {
	mu     sync.Mutex
	idle   []*Conn
	open   map[*Conn]struct{} // idle or in use
	closed bool
}

func (p *pool) add(c *Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.open[c] = struct{}{}
	c.retired = p.closed
}

func (p *pool) take() *Conn {
	p.mu.Lock()
	defer p.mu.Unlock()
	last := len(p.idle) - 1
	if last < 0 {
		return nil
	}
	c := p.idle[last]
	p.idle[last], p.idle = nil, p.idle[:last]
	return c
}

// retire keeps the matching connections from being used again. It shows
// matches every open connection, retired or not.
func (p *pool) retire(matches func(*Conn) bool) {
	p.mu.Lock()
	for c := range p.open {
		c.retired = matches(c) || c.retired
	}
	p.mu.Unlock()
	p.closeIdle(func(c *Conn) bool { return c.retired })
}

func (p *pool) closeIdle(matches func(*Conn) bool) {
	var closing []*Conn
	p.mu.Lock()
	p.idle = slices.DeleteFunc(p.idle, func(c *Conn) bool {
		if !matches(c) {
			return false
		}
		closing = append(closing, c)
		return true
	})
	p.mu.Unlock()
	for _, c := range closing {
		c.Discard()
	}
}

func (p *pool) sweep() {
	now := clock.Now()
	p.closeIdle(func(c *Conn) bool { return now.Sub(c.idleSince) >= idleTimeout })
}

// close ends reuse, and reports whether it had not ended before.
func (p *pool) close() (wasOpen bool) {
	p.mu.Lock()
	wasOpen, p.closed = !p.closed, true
	p.mu.Unlock()
	p.retire(func(*Conn) bool { return true })
	return wasOpen
}
