package stick

import "stickler/proxy/internal/clock"

// Entry is a copy of what a table holds for one key.
type Entry struct {
	Record
	// Values holds the reading of each stored counter.
	Values [NumCounters]uint32
}

func (s *shard) copyTo(e *Entry, i slot, now clock.Time) {
	e.Record = s.record(i)
	for c := range s.table.config.Load().Stored.All {
		e.Values[c] = s.read(i, c, now)
	}
}

// Get returns key's entry.
func (t *Table) Get(key Key, now clock.Time) (e Entry, found bool) {
	s := t.lock(key)
	defer s.mu.Unlock()
	i := s.find(key, now)
	if i != 0 {
		s.copyTo(&e, i, now)
	}
	return e, i != 0
}

// Scan calls visit for each entry, or each flagged one, in no order. It copies
// a page at a time and holds no lock while visit runs, so requests carry on,
// and an entry that comes or goes meanwhile may be missed. The Entry is valid
// until visit returns.
func (t *Table) Scan(flaggedOnly bool, now clock.Time, visit func(*Entry)) {
	lowest := unflagged
	if flaggedOnly {
		lowest = byRule
	}
	var batch [pageSlots]Entry
	for n := range t.shards {
		s := &t.shards[n]
		for next, more := slot(1), true; more; {
			copied := 0
			s.mu.Lock()
			for stop := min(next+pageSlots, s.top+1); next < stop; next++ {
				if s.entry(next).side >= lowest && s.end(next) > now {
					s.copyTo(&batch[copied], next, now)
					copied++
				}
			}
			more = next <= s.top
			s.mu.Unlock()
			for i := range copied {
				visit(&batch[i])
			}
		}
	}
}
