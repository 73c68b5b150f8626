package rules

import (
	"slices"

	"stickler/proxy/internal/clock"
	"stickler/proxy/internal/stick"
)

// readings are the counter samples behind the condition that ran last. A
// condition that takes more is explained by its first ones.
type readings struct {
	n    int
	list [4]reading
}

type reading struct {
	test   *test
	sample int64
}

func (r *readings) add(t *test, sample int64) {
	if t.fetch.counter != nil && r.n < len(r.list) {
		r.list[r.n] = reading{t, sample}
		r.n++
	}
}

// fallsBackAt returns the highest sample below r's that changes the test's
// result, or -1. Left alone, counters only fall.
func (r reading) fallsBackAt() int64 {
	highest, result := int64(-1), r.test.accepts(r.sample)
	for _, c := range r.test.comparisons {
		for _, sample := range [...]int64{c.low - 1, c.limit.Load() - 1, c.limit.Load()} {
			if sample > highest && sample < r.sample && r.test.accepts(sample) != result {
				highest = sample
			}
		}
	}
	return highest
}

// explain finds the table behind a refusal and how long it will last: to the
// end of a ban if there is one, and otherwise until the first of the counters
// that caused it has fallen back.
func (s *Session) explain(rule *Rule) Refusal {
	refusal := Refusal{Rule: rule, Until: clock.Never}
	readings := s.readings.list[:s.readings.n]
	var asked [len(s.readings.list)]*stick.Table
	for i, r := range readings {
		table := r.test.fetch.counter.tableFor(s)
		if slices.Contains(asked[:i], table) {
			continue
		}
		asked[i] = table
		if end, banned := s.refuse(table); banned && (refusal.Table == nil || end > refusal.Until) {
			refusal.Table, refusal.Until = table, end
		}
	}
	if refusal.Table != nil {
		return refusal
	}
	for _, r := range readings {
		f := r.test.fetch.counter
		if limit := r.fallsBackAt(); limit >= 0 && f.change == nil {
			table := f.tableFor(s)
			if until := table.FallsTo(s.Key, f.counter, limit, s.now); until <= refusal.Until {
				refusal.Table, refusal.Until = table, until
			}
		}
	}
	return refusal
}

// refuse reports whether the client is banned in table, and until when.
func (s *Session) refuse(table *stick.Table) (end clock.Time, banned bool) {
	if s.probing {
		e, _ := table.Get(s.Key, s.now)
		return e.End, table.Bans(e.GPC0)
	}
	return table.Refuse(s.Key, s.now)
}
