// Package watch carries news from the request path to an observer, and never
// makes a request wait for it.
package watch

import (
	"strings"
	"sync/atomic"

	"stickler/proxy/internal/http1"
	"stickler/proxy/internal/rules"
	"stickler/proxy/internal/stick"
)

// queueLength takes a whole default table's bans ending at once.
const queueLength = 1 << 17

// Event is one of Banned, Ended and Health.
type Event interface{ event() }

// Banned is a ban that a rule has made. Without a request its texts are empty.
type Banned struct {
	rules.Ban
	Key                       stick.Key
	Method, Host, Path, Agent string
}

// Ended is a ban that has run out or been evicted.
type Ended struct {
	Table   *stick.Table
	Record  stick.Record
	Evicted bool
}

// Health is a server that went down, or came up if Err is nil.
type Health struct {
	Backend, Server string
	Err             error
}

func (*Banned) event() {}
func (*Ended) event()  {}
func (*Health) event() {}

// Watch queues events and tallies refusals.
type Watch struct {
	Tally
	events chan Event
	lost   atomic.Uint64
}

// New returns an empty Watch.
func New() *Watch { return &Watch{events: make(chan Event, queueLength)} }

// Events returns the queue.
func (w *Watch) Events() <-chan Event { return w.events }

// Lost counts the events that found the queue full.
func (w *Watch) Lost() uint64 { return w.lost.Load() }

// Offer queues e, or counts it as lost.
func (w *Watch) Offer(e Event) {
	select {
	case w.events <- e:
	default:
		w.lost.Add(1)
	}
}

// Verdict takes note of what rules have just done for a session. request is nil
// for connection rules.
func (w *Watch) Verdict(s *rules.Session, request *http1.Request, refusal *rules.Refusal) {
	for _, ban := range s.TakeBans() {
		e := &Banned{Ban: ban, Key: s.Key}
		if request != nil { // the query is left out, since it often holds secrets
			e.Method, e.Host, e.Path, e.Agent = excerpt(request.Method), excerpt(request.Host), excerpt(request.Path), excerpt(request.Get("user-agent"))
		}
		w.Offer(e)
	}
	if refusal.Rule != nil {
		w.add(Client{Key: s.Key, Rejected: request == nil}, refusal)
	}
}

func excerpt(text []byte) string {
	const most = 256
	if len(text) > most {
		return strings.ToValidUTF8(string(text[:most]), "\uFFFD") + "…"
	}
	return strings.ToValidUTF8(string(text), "\uFFFD")
}
