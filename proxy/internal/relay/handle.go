package relay

import (
	"context"
	"errors"
	"time"

	"stickler/proxy/internal/clock"
	"stickler/proxy/internal/http1"
	"stickler/proxy/internal/rules"
	"stickler/proxy/internal/socket"
)

// handle runs the rules for a parsed head and acts on their verdict.
func (c *conn) handle(ctx context.Context) move {
	req, totals, now := c.req, &c.relay.Totals, clock.Now()
	req.body.Reset(&req.head.Head, req.head.Framing)
	backend, refusal := c.front.Rules.Request(&c.session, &req.head, now)
	c.relay.Watch.Verdict(&c.session, &req.head, &refusal)
	if refusal.Rule != nil {
		totals.Denied.Add(1)
		c.logStart("denied", refusal.Rule)
		denial := page{status: refusal.Rule.Status}
		if refusal.Until != clock.Never {
			denial.retryAfter = max(refusal.Until.Sub(now), time.Second)
		}
		return c.finish(c.answer(denial))
	}
	totals.Passed.Add(1)
	c.logStart("passed", nil)
	if backend == rules.NoBackend {
		return c.finish(c.fail(503))
	}
	req.backend = c.relay.Backends[backend]
	c.prepareHead()
	if err := req.appendBody(); err != nil {
		return c.finish(c.refuseBody(err))
	}
	if !req.body.Done() || req.head.Upgrade {
		return forwardDuplex
	}
	return c.finish(c.forward(ctx))
}

// prepareHead puts the head, as the origin will get it, into the request's output.
func (c *conn) prepareHead() {
	req := c.req
	if req.head.Host == nil { // HTTP/1.1 needs one; RFC 9112 lets the connection supply it
		req.head.Host = c.sock.LocalAddr().AppendTo(nil)
	}
	req.head.DropCookies(c.relay.PrivateCookies)
	req.out = req.head.AppendForward(req.out[:0])
	if c.front.ForwardFor || req.backend.ForwardFor {
		req.out = append(req.out, "X-Forwarded-For: "...)
		req.out = c.session.Source.AppendTo(req.out)
		req.out = append(req.out, "\r\n"...)
	}
	req.out = append(req.out, "\r\n"...)
}

// answer sends a page of the relay's own. The connection stays open only if
// the whole body has come and been skipped, so that no part of a body can be
// taken for the next request.
func (c *conn) answer(p page) move {
	req := c.req
	_ = req.appendBody() // a malformed body is never done
	keepAlive := req.head.KeepAlive && req.body.Done() && !c.relay.draining.Load()
	if !c.sendPage(p, keepAlive) {
		return hangUp
	}
	return c.afterResponse(keepAlive)
}

func (c *conn) sendPage(p page, keepAlive bool) (sent bool) {
	req := c.req
	req.out = p.appendTo(req.out[:0], &req.head, keepAlive)
	req.log.status = p.status
	return c.send(req.out)
}

func (c *conn) send(data []byte) (sent bool) {
	c.req.log.bytes += int64(len(data))
	return c.sock.Write(data, c.front.Timeouts.Client) == nil
}

// fail answers for a backend that gave no response.
func (c *conn) fail(status int) move {
	c.relay.Totals.Failed.Add(1)
	return c.answer(page{status: status})
}

// refuseHead answers a head that is malformed or never came. As in HAProxy it
// counts as a request, but unlike there only if the client sent something.
func (c *conn) refuseHead(status int, cause string) move {
	req := c.holdBuffers()
	req.head = http1.Request{Head: http1.Head{Fields: req.head.Fields[:0]}}
	if len(req.unread()) > 0 {
		c.session.CountRequest(clock.Now())
		c.relay.Totals.Invalid.Add(1)
	}
	c.logStart("invalid", nil)
	c.sendPage(page{status: status, cause: cause}, false)
	return c.finish(lingerAndHangUp)
}

// refuseBody answers a body that is malformed, late or cut short.
func (c *conn) refuseBody(err error) move {
	p := page{status: 400, cause: "the request ends within its body"}
	if fault, ok := errors.AsType[*http1.Error](err); ok {
		p.status, p.cause = fault.Status, fault.Cause
	} else if socket.IsTimeout(err) {
		p.status, p.cause = 408, "the request's body did not arrive in time"
	}
	c.sendPage(p, false)
	return lingerAndHangUp
}
