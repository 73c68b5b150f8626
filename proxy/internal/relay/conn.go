package relay

import (
	"cmp"
	"context"
	"errors"
	"net/netip"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"stickler/proxy/internal/clock"
	"stickler/proxy/internal/config"
	"stickler/proxy/internal/http1"
	"stickler/proxy/internal/http2"
	"stickler/proxy/internal/rules"
	"stickler/proxy/internal/socket"
	"stickler/proxy/internal/upstream"
)

const (
	// defaultHeadTimeout runs from a head's first byte if the config has no "timeout http-request".
	defaultHeadTimeout = 10 * time.Second

	// maxBlank bounds the empty lines before a request, which no rule counts.
	maxBlank = 32

	// A close with input unread makes the kernel send a reset, which can destroy
	// the response on its way. So such input is read and dropped for a while first.
	lingerIdle  = time.Second
	lingerTotal = 5 * time.Second
)

// What a connection is doing, as far as Drain needs to know.
const (
	fresh int32 = iota // no request yet
	busy
	idle
	dismissed
)

// move is what a connection does next.
type move uint8

const (
	nextRequest move = iota
	awaitInput
	answerRule    // send the answer that a rule gives
	forwardWhole  // forward a request that is all at hand
	forwardDuplex // forward a request that must read from the client, which Serve forbids
	stallFirst    // wait before acting on a verdict, which Serve forbids too
	hangUp
	lingerAndHangUp
)

// conn is one client connection, or one stream of it.
type conn struct {
	relay    *Relay
	listener *Listener
	front    *Frontend // as of the last request
	sock     *socket.Conn
	session  rules.Session
	state    atomic.Int32

	// The Relay's mutex guards these three.
	client client
	seats  [numSeats]seat
	gone   chan struct{} // made when it is displaced, and closed with it

	displaced atomic.Bool // it has given way to another client
	closing   sync.Once   // of sock, which on HTTP/2 the newcomer may close
	cancel    context.CancelFunc
	origin    atomic.Pointer[upstream.Conn] // of the present request; see tieTo

	streams atomic.Pointer[http2.Conn] // set on a connection that speaks HTTP/2
	stream  *http2.Stream              // set on a stream, which shares sock and has a copy of session

	req      *request   // nil while no input is pending
	blank    int        // bytes of empty lines since the last request
	inHead   bool       // part of a head has come
	served   bool       // a request has been answered
	deadline clock.Time // for the next head's start or, once it has started, its end
	finished clock.Time // when the last request ended
}

// request is the client's side of an exchange.
type request struct {
	stream
	head    http1.Request
	txn     rules.Transaction
	started time.Duration // the uptime when it was last free to go to a server
	verdict *rules.Verdict
	backend *Backend // nil until the rules have chosen one
	log     logEntry

	exchange exchange
}

var requests = sync.Pool{New: func() any {
	req := &request{stream: stream{buf: make([]byte, http1.MaxRequestHead)}}
	req.exchange.upload.prepare()
	return req
}}

func (c *conn) run(ctx context.Context, bind *config.Bind) {
	defer c.close()
	defer c.survive()
	switch {
	case !c.greet(bind):
	case c.session.HTTP2:
		c.serveHTTP2(ctx)
	default:
		c.serveHTTP1(ctx)
	}
}

// survive, when deferred, keeps one connection's bug from ending the others.
func (c *conn) survive() {
	if fault := recover(); fault != nil {
		c.relay.Log.Error("connection failed", "panic", fault, "stack", string(debug.Stack()))
		c.holdBuffers().txn.End(clock.Now())
	}
}

func (c *conn) serveHTTP1(ctx context.Context) {
	c.setDeadline(clock.Now(), cmp.Or(c.front.Timeouts.HTTPRequest, c.front.Timeouts.Client))

	var next move
	step := func() (clock.Time, time.Duration, bool) {
		c.finished = 0
		for next = c.wake(); next == nextRequest; {
			// From here and not from deeper, because each return after a system call is mispredicted.
			if next = c.advance(); next == forwardWhole {
				next = c.finish(c.forward(ctx))
			} else if next == answerRule {
				next = c.finish(c.answer(c.req.rulePage()))
			}
		}
		now := c.finished // nothing that waits has run since
		if now == 0 {
			now = clock.Now()
		}
		return now, c.patience(now), next == awaitInput
	}
	for next == nextRequest {
		if err := c.sock.Serve(step); err != nil {
			next = c.giveUpWaiting()
		}
		next = c.carryOut(ctx, next)
	}
	if next == lingerAndHangUp {
		c.linger()
	}
	c.dropBuffers()
}

// dismissIfIdle ends a connection that is between requests or, if late is set, before
// its first. One that speaks HTTP/2 is told to end after its open streams.
func (c *conn) dismissIfIdle(late bool) {
	if c.state.CompareAndSwap(idle, dismissed) || late && c.state.CompareAndSwap(fresh, dismissed) {
		c.sock.Reads.Interrupt()
	} else if streams := c.streams.Load(); streams != nil && c.state.Load() == busy {
		streams.GoAway()
	}
}

func (c *conn) leaving() bool { return c.relay.draining.Load() || c.listener.retired.Load() }

// followReload moves the connection to the config in force. txn is scratch space.
func (c *conn) followReload(txn *rules.Transaction) {
	if front := c.listener.Binding.Load().Front; front != c.front {
		c.front = front
		front.Rules.Adopt(txn, &c.session, clock.Now())
	}
}

// destination returns the address that the client connected to.
func (c *conn) destination() netip.AddrPort {
	if named := c.session.Destination; !named.Addr().IsUnspecified() {
		return named
	}
	return c.sock.LocalAddr()
}

// staysOpen reports whether the present request may be followed by another.
func (c *conn) staysOpen() bool {
	req := c.req
	closing := c.leaving() || c.front.HTTPClose || req.backend != nil && req.backend.HTTPClose
	return req.head.KeepAlive && !closing
}

func (c *conn) wake() move {
	if c.state.Swap(busy) == dismissed {
		return hangUp
	}
	return nextRequest
}

// advance takes up the request at the start of the input, or reads more.
func (c *conn) advance() move {
	req := c.holdBuffers()
	blank := http1.BlankLines(req.unread())
	if c.blank += blank; c.blank > maxBlank {
		return c.refuseHead(400, "too many empty lines come before the request")
	}
	req.start += blank
	if len(req.unread()) > 0 {
		n, err := req.head.Parse(req.unread())
		if err == nil {
			req.start += n
			c.followReload(&req.txn)
			return c.handle()
		}
		if fault, ok := errors.AsType[*http1.Error](err); ok {
			return c.refuseHead(fault.Status, fault.Cause)
		}
	}
	n, err := c.sock.ReadNow(req.space())
	req.end += n
	switch {
	case err == nil:
		return nextRequest
	case err == socket.ErrWouldBlock: //nolint:errorlint // never wrapped
		return c.rest()
	case len(req.unread()) > 0:
		return c.refuseHead(400, "the request ends within its head")
	}
	return hangUp
}

// rest prepares the connection to wait for input.
func (c *conn) rest() move {
	switch {
	case len(c.req.unread()) == 0:
		c.dropBuffers()
		if c.served {
			c.state.Store(idle)
		} else {
			c.state.Store(fresh)
		}
	case !c.inHead:
		c.inHead = true
		if limit := c.front.Timeouts.HTTPRequest; limit == 0 || c.served {
			c.setDeadline(clock.Now(), cmp.Or(limit, defaultHeadTimeout))
		}
	}
	return awaitInput
}

func (c *conn) setDeadline(now clock.Time, after time.Duration) {
	if c.deadline = clock.Never; after != 0 {
		c.deadline = now.Add(after)
	}
}

// patience returns how long to wait for input; zero is for ever.
func (c *conn) patience(now clock.Time) time.Duration {
	if c.deadline == clock.Never {
		return 0
	}
	left := max(c.deadline.Sub(now), time.Millisecond)
	if quiet := c.front.Timeouts.Client; quiet != 0 {
		return min(left, quiet)
	}
	return left
}

func (c *conn) giveUpWaiting() move {
	if c.state.Swap(busy) == dismissed || c.served && c.req == nil {
		return hangUp
	}
	return c.refuseHead(408, "the request did not arrive in time")
}

// finish ends a request and passes on what comes next.
func (c *conn) finish(next move) move {
	c.finished = clock.Now()
	c.req.txn.End(c.finished)
	c.logEnd()
	c.served, c.inHead, c.blank = true, false, 0
	t := &c.front.Timeouts
	c.setDeadline(c.finished, cmp.Or(t.HTTPKeepAlive, t.HTTPRequest, t.Client))
	return next
}

// afterResponse decides what follows a response that was sent whole.
func (c *conn) afterResponse(keepAlive bool) move {
	switch req := c.req; {
	case keepAlive && req.body.Done():
		return nextRequest
	case !req.head.KeepAlive && req.body.Done() && len(req.unread()) == 0:
		return hangUp // the client has said that nothing more will come
	}
	return lingerAndHangUp
}

func (c *conn) linger() {
	c.sock.CloseWrite()
	scrap := c.holdBuffers().buf
	for end := clock.Now().Add(lingerTotal); clock.Now() < end && !c.displaced.Load(); {
		if _, err := c.sock.Read(scrap, lingerIdle); err != nil {
			return
		}
	}
}

func (c *conn) holdBuffers() *request {
	if c.req == nil {
		c.req, _ = requests.Get().(*request)
		c.req.reset()
	}
	return c.req
}

func (c *conn) dropBuffers() {
	if c.req != nil {
		requests.Put(c.req)
		c.req = nil
	}
}
