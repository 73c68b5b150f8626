package relay_test

import (
	"fmt"
	"net/http"
	"testing"
)

// pooled returns a client whose next request will find server's connection idle.
func pooled(t *testing.T) (client, server *peer, o origin) {
	t.Helper()
	p, o := scripted(t, setup{})
	client, server = p.ask(get), o.accept(get)
	server.pass(client, ok)
	await(t, "the connection is idle", func() bool { return p.Backends()[0].Servers[0].Idle == 1 })
	return client, server, o
}

func TestConnectionThatWentStaleWhileIdleIsNotUsed(t *testing.T) {
	type stale struct {
		spoil   func(*peer)
		request string
	}
	cases := map[string]stale{}
	for how, spoil := range map[string]func(*peer){
		"closed": func(p *peer) { p.Close() },
		"reset":  (*peer).reset,
		"spoke":  func(p *peer) { p.send("HTTP/1.1 408 Timeout\r\nContent-Length: 0\r\n\r\n") },
	} {
		for what, request := range map[string]string{"GET": get, "POST": post + "body", "upload": post + "b"} {
			cases[how+", "+what] = stale{spoil, request}
		}
	}
	each(t, cases, func(t *testing.T, s stale) {
		client, server, o := pooled(t)
		s.spoil(server)
		client.send(s.request)
		o.accept(s.request).pass(client, ok)
	})
}

func TestIdempotentRequestIsSentOnceMore(t *testing.T) {
	each(t, map[string]string{
		"GET": get,
		"PUT": "PUT / HTTP/1.1\r\nHost: a\r\nContent-Length: 4\r\n\r\nbody",
	}, func(t *testing.T, request string) {
		client, server, o := pooled(t)
		client.pass(server, request)
		server.Close()
		server = o.accept(request)
		server.pass(client, ok)

		client.pass(server, request)
		server.reset()
		o.accept(request).Close()
		client.expectStatus(502)
		o.expectNoConnection()
	})
}

func TestOtherRequestsAreNeverSentTwice(t *testing.T) {
	type lost struct{ request, answer string }
	each(t, map[string]lost{
		"POST":               {post + "body", ""},
		"PATCH":              {"PATCH / HTTP/1.1\r\nHost: a\r\n\r\n", ""},
		"streamed PUT":       {"PUT / HTTP/1.1\r\nHost: a\r\nContent-Length: 4\r\n\r\nb", ""},
		"GET, half answered": {get, "HTTP/1."},
	}, func(t *testing.T, l lost) {
		client, server, o := pooled(t)
		client.pass(server, l.request)
		server.send(l.answer)
		server.Close()
		equal(t, "status", client.reply().status, 502)
		o.expectNoConnection()
	})
}

func TestLoggedInConnectionIsNotShared(t *testing.T) {
	t.Parallel()
	client, server := open(t, setup{}, "GET / HTTP/1.1\r\nHost: a\r\nAuthorization: NTLM abc\r\n\r\n")
	server.pass(client, ok)
	server.expectEnd()
}

func TestDeadServersShareIsSpreadOverTheOthers(t *testing.T) {
	t.Parallel()
	named := func(name string) string {
		return website(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, name) })
	}
	dead, _ := deadAddress(t)
	client := serve(t, setup{}, named("a"), dead, named("b")).dial()
	answers := map[string]int{}
	for range 12 {
		client.send(post + "body")
		answers[client.expectStatus(200)]++
	}
	equal(t, "answers", fmt.Sprint(answers), "map[a:6 b:6]")
}
