package relay_test

import (
	"net"
	"testing"
	"time"
)

func TestDrainFinishesRequestsAndClosesTheRest(t *testing.T) {
	t.Parallel()
	p, o := scripted(t, setup{drain: time.Hour})
	silent, halfway := p.dial(), p.ask(get[:20])
	waiting, waitedOn := p.ask(get), o.accept(get)
	streaming, streamer := p.ask(get), o.accept(get)
	streamer.pass(streaming, okOpen)
	idle, pooled := p.ask(get), o.accept(get)
	pooled.pass(idle, ok)

	p.stop()
	idle.expectEnd()
	if late, err := net.Dial("tcp", p.address); err == nil {
		late.Close()
		t.Error("a draining proxy took a connection")
	}
	silent.expectEnd()

	halfway.send(get[20:])
	pooled.expect(get)
	for client, server := range map[*peer]*peer{halfway: pooled, waiting: waitedOn} {
		server.send(ok)
		client.expectLast(200)
		client.Close()
	}
	streamer.pass(streaming, lastOne)
	streaming.expectEnd()
	p.awaitReturn()
	pooled.expectEnd()
}

func TestDrainBreaksOffWhatOutlastsIt(t *testing.T) {
	type stuck struct{ request, response string }
	each(t, map[string]stuck{
		"awaiting a head": {get, ""},
		"uploading":       {post + "b", ""},
		"streaming":       {get, okOpen},
		"tunnel":          {upgrade, switched},
	}, func(t *testing.T, s stuck) {
		p, o := scripted(t, setup{drain: short})
		client, server := p.ask(s.request), o.accept(s.request)
		server.pass(client, s.response)
		defer notBefore(t, short)()
		p.stop()
		client.expectEnd()
		server.expectEnd()
		p.awaitReturn()
	})
}

func TestBodyCutByTheDrainDoesNotLookWhole(t *testing.T) {
	t.Parallel()
	p, o := scripted(t, setup{})
	client := p.ask("GET / HTTP/1.0\r\nHost: a\r\n\r\n")
	o.accept(get).send("HTTP/1.1 200 OK\r\n\r\nab")
	client.expect("HTTP/1.1 200 OK\r\nConnection: close\r\n\r\nab")
	p.stop()
	client.expectReset()
}
