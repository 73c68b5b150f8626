//go:build haproxy

package parity

import (
	"fmt"
	"strconv"
	"strings"

	"stickler/test/internal/harness"
)

// step is some traffic, with what should come of it at either proxy. Most
// steps send one request for each word of want, a verdict of harness.Reply.
type step struct {
	what, want string
	play       func(*proxy) string
}

func eachVerdict(what, want string, send func(*proxy) harness.Reply) step {
	return step{what, want, func(p *proxy) string {
		var got []string
		for range strings.FieldsSeq(want) {
			got = append(got, send(p).String())
		}
		return strings.Join(got, " ")
	}}
}

// fresh sends each request on a connection of its own.
func fresh(source, want string) step {
	return eachVerdict("new connections from "+source, want, func(p *proxy) harness.Reply { return p.Get(source) })
}

// turnedAway is for a session rule's reject. HAProxy then closes, which the kernel
// makes a reset only if the request has already arrived.
func turnedAway(source string) step {
	s := fresh(source, "reset")
	return step{s.what, s.want, func(p *proxy) string {
		got := s.play(p)
		if got == "closed" && p.name == "HAProxy" {
			return s.want
		}
		return got
	}}
}

// kept sends on the source's one lasting connection, which its first use opens.
func kept(source, want string) step {
	return eachVerdict("the open connection from "+source, want, func(p *proxy) harness.Reply {
		if p.conns[source] == nil {
			p.conns[source] = p.Dial(source)
		}
		return p.conns[source].Get()
	})
}

// raw sends the same bytes on one new connection after another.
func raw(source, request, want string) step {
	return eachVerdict(fmt.Sprintf("%q from %s", request, source), want, func(p *proxy) harness.Reply {
		conn := p.Dial(source)
		defer conn.Close()
		conn.Send(request)
		return conn.Read()
	})
}

// pipelined sends all of its requests before it reads a reply.
func pipelined(source, want string) step {
	return step{"a pipeline from " + source, want, func(p *proxy) string {
		conn := p.Dial(source)
		defer conn.Close()
		conn.Send(strings.Repeat(harness.Request, len(strings.Fields(want))))
		return eachVerdict("", want, func(*proxy) harness.Reply { return conn.Read() }).play(p)
	}}
}

// counters reads an entry. want is "none", or like "gpc0=1 http_req_rate=10".
func counters(table, key, want string) step {
	return step{"the entry for " + key + " in " + table, want, func(p *proxy) string {
		entry := p.entry(table, key)
		if entry == nil {
			return "none"
		}
		var got []string
		for field := range strings.FieldsSeq(want) {
			name, _, _ := strings.Cut(field, "=")
			got = append(got, name+"="+entry[name])
		}
		return strings.Join(got, " ")
	}}
}

// awaitRate waits until a client's request rate has fallen to a value.
func awaitRate(table, key string, most int) step {
	return step{what: "waiting", play: func(p *proxy) string {
		harness.Eventually(p.t, "the rate to fall in "+p.name, func() bool { return p.rate(table, key) <= most })
		return ""
	}}
}

func (p *proxy) rate(table, key string) int {
	p.t.Helper()
	rate, err := strconv.Atoi(p.entry(table, key)["http_req_rate"])
	if err != nil {
		p.t.Fatalf("%s has no rate for %s: %v", p.name, key, err)
	}
	return rate
}
