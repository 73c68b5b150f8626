// Package rules compiles ACLs and rules, and runs them for each connection and
// request. Every name is resolved at load; running a rule allocates nothing.
//
// To add vocabulary, add a row to fetches or to actions.
package rules

import (
	"net/netip"

	"stickler/proxy/internal/clock"
	"stickler/proxy/internal/config"
	"stickler/proxy/internal/http1"
	"stickler/proxy/internal/stick"
)

// Program is a config's compiled rules.
type Program struct {
	Frontends  map[*config.Section]*Frontend
	Thresholds []*Threshold

	tables map[string]*stick.Table
	rules  []*Rule
}

// Frontend holds the rules that a frontend's connections and requests meet.
type Frontend struct {
	keying     stick.Keying
	connection []*Rule
	request    []*Rule
	routes     []route // the last may have no condition
}

type route struct {
	condition
	backend int     // an index into the config's sections
	request []*Rule // the backend's own rules
}

// Rule is one line of rules.
type Rule struct {
	config.Pos
	// Text is the line as written, and Reason adds where it stands.
	Text, Reason string
	// Status is the answer of a rule that refuses a request.
	Status int

	action
	condition
}

// phase says when a list of rules runs.
type phase uint8

const (
	onConnection phase = 1 << iota
	onRequest
)

// outcome is what an action does to the list that it stands in.
type outcome uint8

const (
	carryOn outcome = iota
	accept
	refuse
)

const numSlots = 3

// Session is what rules know of one connection. The zero value is ready for Connect.
type Session struct {
	// Source is the client's address, and Key its key in every table.
	Source netip.Addr
	Key    stick.Key

	now     clock.Time
	request *http1.Request
	rule    *Rule // the one that is running

	slots    [numSlots]*stick.Table // nil while a slot tracks nothing
	lasting  [numSlots]*stick.Table // the slots that outlast a request
	readings readings
	bans     []Ban
	probing  bool // the rules are only being asked, so nothing may be counted
}

// Refusal says why a client was refused. Rule is nil if it was not.
type Refusal struct {
	Rule *Rule
	// Table is the table that caused it, if one did.
	Table *stick.Table
	// Until is when the client may come back: clock.Never if time will not help.
	Until clock.Time
}

// Connect runs the connection rules for a new client.
func (f *Frontend) Connect(s *Session, source netip.Addr, now clock.Time) Refusal {
	*s = Session{Source: source, Key: f.keying.Key(source), now: now}
	return f.connect(s)
}

func (f *Frontend) connect(s *Session) Refusal {
	refusal := s.run(f.connection)
	s.lasting = s.slots
	return refusal
}

// CountRequest counts a request in the tables that track the connection. It is
// for requests too broken to reach the rules; Request counts the others.
func (s *Session) CountRequest(now clock.Time) {
	s.now, s.slots = now, s.lasting
	for _, table := range s.slots {
		if table != nil {
			s.track(table, stick.Request)
		}
	}
}

func (s *Session) track(table *stick.Table, counters stick.Counters) {
	if !s.probing {
		table.Track(s.Key, counters, s.now)
	}
}

// NoBackend is the backend of a request that no rule sends anywhere.
const NoBackend = -1

// Request counts a request and runs its rules. Unless it is refused, it goes
// to the backend with the returned index among the config's sections.
func (f *Frontend) Request(s *Session, request *http1.Request, now clock.Time) (backend int, refusal Refusal) {
	s.CountRequest(now)
	s.request = request
	backend, refusal = NoBackend, s.run(f.request)
	for i := 0; refusal.Rule == nil && i < len(f.routes); i++ {
		if r := &f.routes[i]; r.holds(s) {
			backend, refusal = r.backend, s.run(r.request)
			break
		}
	}
	s.request = nil // an idle connection must not keep a buffer alive
	return backend, refusal
}

// Probe returns how a plain GET from source fares at the counters' present
// readings, without counting it or running any side effect.
func (f *Frontend) Probe(source netip.Addr, now clock.Time) Refusal {
	s := &Session{Source: source, Key: f.keying.Key(source), now: now, probing: true}
	refusal := f.connect(s)
	if refusal.Rule == nil {
		_, refusal = f.Request(s, &http1.Request{Method: []byte("GET"), Path: []byte("/")}, now)
	}
	return refusal
}

func (s *Session) run(list []*Rule) Refusal {
	for _, rule := range list {
		if !rule.holds(s) {
			continue
		}
		if s.rule = rule; rule.effect != nil {
			rule.effect(s)
		}
		switch rule.outcome {
		case accept:
			return Refusal{}
		case refuse:
			return s.explain(rule)
		}
	}
	return Refusal{}
}
