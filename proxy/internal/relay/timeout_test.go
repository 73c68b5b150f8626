package relay_test

import (
	"net"
	"runtime"
	"syscall"
	"testing"
	"time"
)

// short is for a timeout that must fire. One that must not fire while a test
// is busy is a second long.
const short = 100 * time.Millisecond

// notBefore returns a function that fails the test if less than limit has passed.
func notBefore(t *testing.T, limit time.Duration) func() {
	start := time.Now()
	return func() {
		t.Helper()
		if took := time.Since(start); took < limit-time.Millisecond { // the relay's clock counts whole ones
			t.Errorf("timed out after %v, before %v", took, limit)
		}
	}
}

// trickle sends a byte now and then until the test ends.
func trickle(p *peer) {
	go func() {
		for range time.Tick(short / 5) {
			if _, err := p.Write([]byte("x")); err != nil {
				return
			}
		}
	}()
}

func TestStalledRequestGets408(t *testing.T) {
	type stall struct{ timeouts, sent string }
	each(t, map[string]stall{
		"silent":                 {"timeout client 100ms", ""},
		"silent, http-request":   {"timeout client 1h\ntimeout http-request 100ms", ""},
		"in the head":            {"timeout client 100ms", get[:20]},
		"in the head, with both": {"timeout client 100ms\ntimeout http-request 1h", get[:20]},
		"silent, with both":      {"timeout client 100ms\ntimeout http-request 1h", ""},
		"in the body":            {"timeout client 100ms", post + "b"},
	}, func(t *testing.T, s stall) {
		p, _ := scripted(t, setup{defaults: s.timeouts})
		defer notBefore(t, short)()
		p.ask(s.sent).expectLast(408)
	})
}

func TestTrickledHeadGets408(t *testing.T) {
	type trickled struct {
		timeouts, before string
		limit            time.Duration
	}
	each(t, map[string]trickled{
		"first request": {"timeout http-request 100ms", "", short},
		"later request": {"timeout http-request 500ms\ntimeout http-keep-alive 1h", get, 5 * short},
	}, func(t *testing.T, c trickled) {
		p := serve(t, setup{defaults: c.timeouts, frontend: denyAll})
		defer notBefore(t, c.limit)()
		client := p.ask(c.before + "GET /")
		trickle(client)
		if c.before != "" {
			client.expectStatus(403)
		}
		client.expectLast(408)
	})
}

func TestHeadHasTenSecondsByDefault(t *testing.T) {
	p := serve(t, setup{defaults: "timeout client 1h"})
	defer notBefore(t, 10*time.Second)()
	client := p.ask("GET /")
	trickle(client)
	t.Parallel() // only now, so that the wait overlaps the serial tests too
	client.expectLast(408)
}

func TestIdleConnectionIsClosedWithoutAWord(t *testing.T) {
	each(t, map[string]string{
		"client":          "timeout client 500ms",
		"http-request":    "timeout client 1h\ntimeout http-request 500ms",
		"client, if less": "timeout client 500ms\ntimeout http-keep-alive 1h",
		"http-keep-alive": "timeout http-request 1h\ntimeout http-keep-alive 500ms",
	}, func(t *testing.T, timeouts string) {
		p := serve(t, setup{defaults: timeouts, frontend: denyAll})
		defer notBefore(t, 5*short)()
		client := p.ask(get)
		client.expectStatus(403)
		client.expectEnd()
	})
}

func TestSilentOriginGives504AndKeepsTheClient(t *testing.T) {
	t.Parallel()
	p, o := scripted(t, setup{defaults: "timeout server 500ms"})
	client := p.dial()
	waited := notBefore(t, 5*short)
	client.send(get)
	client.expectStatus(504)
	waited()
	o.accept(get).expectEnd()

	client.send(get)
	server := o.accept(get)
	server.pass(client, ok)
	defer notBefore(t, 5*short)()
	client.pass(server, get)
	client.expectStatus(504)
	o.expectNoConnection()
}

func TestOriginThatStallsInItsBodyIsCutOff(t *testing.T) {
	t.Parallel()
	client, server := open(t, setup{defaults: "timeout server 500ms"}, get)
	defer notBefore(t, 5*short)()
	server.pass(client, okOpen)
	client.expectEnd()
	server.expectEnd()
}

func TestOriginThatReadsNoUploadGives504(t *testing.T) {
	t.Parallel()
	defer notBefore(t, short)()
	client, _ := open(t, setup{defaults: "timeout server 100ms"}, postEndless)
	client.flood("x")
	client.expectLast(504)
}

func TestOriginsTimeStartsWhenTheUploadEnds(t *testing.T) {
	t.Parallel()
	client, server := open(t, setup{defaults: "timeout server 100ms"}, post+"b")
	time.Sleep(5 * short / 2)
	defer notBefore(t, short)()
	client.pass(server, "ody")
	client.expectStatus(504)
}

func TestClientIsNotBlamedForASlowOrigin(t *testing.T) {
	t.Parallel()
	client, server := open(t, setup{defaults: "timeout client 500ms"}, get)
	time.Sleep(6 * short)
	client.send(get)
	server.pass(client, ok)
	server.expect(get)
}

func TestClientThatReadsNothingIsCutOff(t *testing.T) {
	t.Parallel()
	_, server := open(t, setup{defaults: "timeout client 500ms"}, get)
	defer notBefore(t, 5*short)()
	server.send("HTTP/1.1 200 OK\r\n\r\n")
	server.flood("x")
	server.expectGone()
}

func TestConnectTimeout(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("depends on how Linux treats a full backlog")
	}
	t.Parallel()
	address, fd := deadAddress(t)
	check(t, syscall.Listen(fd, 0))
	filler, err := net.Dial("tcp", address)
	check(t, err)
	defer filler.Close()
	p := serve(t, setup{defaults: "timeout connect 100ms"}, address)
	defer notBefore(t, short)()
	p.ask(get).expectStatus(503)
}

func TestQuietTunnelIsClosed(t *testing.T) {
	each(t, map[string]string{
		"tunnel": "timeout server 1h\ntimeout tunnel 500ms",
		"client": "timeout server 1h\ntimeout client 500ms",
		"server": "timeout server 500ms",
	}, func(t *testing.T, timeouts string) {
		defer notBefore(t, 5*short)()
		client, server := openTunnel(t, setup{defaults: timeouts})
		client.expectEnd()
		server.expectEnd()
	})
}

func TestTrafficOneWayKeepsATunnelOpen(t *testing.T) {
	t.Parallel()
	client, server := openTunnel(t, setup{defaults: "timeout tunnel 1s"})
	for start := time.Now(); time.Since(start) < 12*short; time.Sleep(short / 5) {
		server.pass(client, "tick")
	}
	client.pass(server, "still here")
}
