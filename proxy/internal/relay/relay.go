// Package relay carries HTTP/1.1 between clients and servers.
//
// One goroutine serves a client connection and does the upstream I/O itself. A
// second one runs only while bytes flow both ways at once: during an upload
// that did not arrive with its head, and in a tunnel. A connection holds
// buffers only while a request is under way.
package relay

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"stickler/proxy/internal/accesslog"
	"stickler/proxy/internal/clock"
	"stickler/proxy/internal/config"
	"stickler/proxy/internal/rules"
	"stickler/proxy/internal/socket"
	"stickler/proxy/internal/upstream"
	"stickler/proxy/internal/watch"
)

// Relay serves the connections of all frontends.
type Relay struct {
	// Backends is indexed as the config's sections are.
	Backends []*Backend
	MaxConn  int
	// PrivateCookies starts the names of the cookies that no server may see.
	PrivateCookies string
	Watch          *watch.Watch
	AccessLog      *accesslog.Log // nil for none
	Log            *slog.Logger

	Totals Totals

	draining atomic.Bool
	running  sync.WaitGroup
	mu       sync.Mutex
	conns    map[*conn]struct{}
}

// Totals counts since the start, except for Open.
type Totals struct {
	Open atomic.Int64
	// Connections are accepted, rejected by a rule, or shed at maxconn.
	Accepted, Rejected, Shed atomic.Uint64
	// Requests are passed or denied by the rules, or too invalid to reach them.
	Passed, Denied, Invalid atomic.Uint64
	// Failed counts passed requests that were answered 502, 503 or 504.
	Failed atomic.Uint64
}

// Frontend is a frontend section, ready to serve.
type Frontend struct {
	*config.Section
	Rules *rules.Frontend

	open atomic.Int64
}

// Backend is a backend section, ready to serve.
type Backend struct {
	*upstream.Backend
	config.Settings
}

// Accept serves l's connections until l is closed. They last until they end by
// themselves or Drain ends them; ctx bounds only their connects.
func (r *Relay) Accept(ctx context.Context, l *socket.Listener, front *Frontend) {
	var session rules.Session
	var line []byte
	var complained time.Time
	for {
		incoming, err := l.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			// Out of descriptors, most likely. The backlog holds clients meanwhile.
			if time.Since(complained) > time.Minute {
				complained = time.Now()
				r.Log.Error("cannot accept connections", "frontend", front.Name, "error", err)
			}
			time.Sleep(10 * time.Millisecond)
			continue
		}
		refusal := front.Rules.Connect(&session, incoming.Peer, clock.Now())
		r.Watch.Verdict(&session, nil, &refusal)
		if refusal.Rule == nil {
			r.admit(ctx, incoming, front, &session)
			continue
		}
		r.Totals.Rejected.Add(1)
		incoming.Reset()
		if r.AccessLog != nil {
			line = appendRule(appendLogStart(line[:0], front, &session, "rejected"), refusal.Rule)
			r.AccessLog.Add(line)
		}
	}
}

func (r *Relay) admit(ctx context.Context, incoming socket.Incoming, front *Frontend, session *rules.Session) {
	sock, err := incoming.Open()
	if err != nil {
		r.Totals.Shed.Add(1)
		return
	}
	all, own := r.Totals.Open.Add(1), front.open.Add(1)
	c := &conn{relay: r, front: front, sock: sock, session: *session}
	if all > int64(r.MaxConn) || front.MaxConn != 0 && own > int64(front.MaxConn) {
		r.Totals.Shed.Add(1)
		_ = sock.Write(busyPage, time.Millisecond) // a new socket has room for it
		sock.CloseWrite()
		c.close()
		return
	}
	r.Totals.Accepted.Add(1)
	r.mu.Lock()
	if r.conns == nil {
		r.conns = map[*conn]struct{}{}
	}
	r.conns[c] = struct{}{}
	r.mu.Unlock()
	r.running.Go(func() {
		c.run(ctx)
		r.mu.Lock()
		delete(r.conns, c)
		r.mu.Unlock()
	})
}

// freshGrace is how long Drain lets a new connection take to send its first request.
const freshGrace = time.Second

// Drain closes idle connections and waits for the others to finish their
// requests. When ctx ends it breaks off those that are left. Every Accept must
// have returned.
func (r *Relay) Drain(ctx context.Context) {
	r.draining.Store(true)
	ticker := time.NewTicker(10 * time.Millisecond)
	defer ticker.Stop()
	for start := time.Now(); r.Totals.Open.Load() > 0; <-ticker.C {
		if ctx.Err() != nil {
			r.eachConn(func(c *conn) { c.sock.Shutdown() })
			return
		}
		late := time.Since(start) > freshGrace
		r.eachConn(func(c *conn) {
			if c.state.CompareAndSwap(idle, dismissed) || late && c.state.CompareAndSwap(fresh, dismissed) {
				c.sock.Reads.Interrupt()
			}
		})
	}
}

// Wait returns once every connection's goroutine has ended.
func (r *Relay) Wait() { r.running.Wait() }

func (r *Relay) eachConn(visit func(*conn)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for c := range r.conns {
		visit(c)
	}
}
