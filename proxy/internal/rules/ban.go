package rules

import (
	"stickler/proxy/internal/clock"
	"stickler/proxy/internal/stick"
)

// Ban is a rule raising a client's gpc0 to the table's ban level.
type Ban struct {
	Table *stick.Table
	Rule  *Rule
	GPC0  uint32
	End   clock.Time
	// Counter is empty unless the rule had held a counter's Reading against a Threshold.
	Counter            string
	Reading, Threshold int64
}

// TakeBans returns the bans made since the last call.
func (s *Session) TakeBans() []Ban {
	bans := s.bans
	s.bans = nil
	return bans
}

func raiseGPC0(s *Session, table *stick.Table) uint32 {
	if s.probing {
		return table.Read(s.Key, stick.GPC0, s.now) + 1
	}
	gpc0 := table.Raise(s.Key, s.rule.Reason, s.now)
	if gpc0 != table.BanAt() {
		return gpc0
	}
	entry, _ := table.Get(s.Key, s.now)
	ban := Ban{Table: table, Rule: s.rule, GPC0: gpc0, End: entry.End}
	for _, r := range s.readings.list[:s.readings.n] {
		// A reading that time will undo is what the client is being banned for.
		if f := r.test.fetch.counter; f.counter != stick.GPC0 && r.fallsBackAt() >= 0 {
			ban.Counter, ban.Reading, ban.Threshold = f.counter.String(), r.sample, r.test.comparisons[0].limit.Load()
			break
		}
	}
	s.bans = append(s.bans, ban)
	return gpc0
}
