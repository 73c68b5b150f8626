// Package stick is the stick table: counters for each client, in bounded memory.
//
// An entry with gpc0 above zero is flagged. It is saved, and no newcomer can
// evict it. Every method takes the time as an argument and is safe for
// concurrent use.
package stick

import (
	"hash/maphash"
	"sort"
	"sync/atomic"
	"time"

	"stickler/proxy/internal/clock"
)

const numShards = 16

// Config defines a table.
type Config struct {
	Name string
	// Size is the number of places for unflagged entries, and again for flagged ones.
	Size   int
	Stored Counters
	Timing Timing
}

// Table is one stick table.
type Table struct {
	// OnBanEnd, if set before any use, is told of each ban that runs out or is
	// evicted. It runs under a shard's lock, and must not block.
	OnBanEnd func(r Record, evicted bool)

	config Config
	seed   maphash.Seed
	timing atomic.Pointer[Timing]
	banAt  atomic.Uint32
	shards [numShards]shard

	used                                      [numSides]atomic.Int64
	expired, evicted, evictedBans, overflowed atomic.Uint64
}

// New returns an empty table.
func New(config Config) *Table {
	t := &Table{config: config, seed: maphash.MakeSeed()}
	t.timing.Store(&config.Timing)
	for i := range t.shards {
		t.shards[i] = shard{
			slab:    newSlab(newLayout(config.Stored), maphash.MakeSeed()),
			table:   t,
			timing:  config.Timing,
			reasons: reasons{ids: map[string]reasonID{}},
			unsaved: map[Key]struct{}{},
		}
	}
	return t
}

// Config returns the table's definition, without later changes to its timing.
func (t *Table) Config() Config { return t.config }

// Stores reports whether the table keeps c.
func (t *Table) Stores(c Counter) bool { return t.config.Stored.Has(c) }

// Timing returns the expiry and periods in force.
func (t *Table) Timing() Timing { return *t.timing.Load() }

// SetTiming changes the expiry and periods, for present entries too: sliding
// deadlines move, and rates carry over. It leaves it to the caller to move the
// deadlines of saved records. Calls must not overlap.
func (t *Table) SetTiming(timing Timing, now clock.Time) {
	t.Sweep(now) // a longer expiry must not revive what has ended
	t.timing.Store(&timing)
	t.eachShard(func(s *shard) { s.retime(timing, now) })
}

// BanAt returns the lowest gpc0 that a rule refuses, or zero if none does.
func (t *Table) BanAt() uint32 { return t.banAt.Load() }

// SetBanAt sets what BanAt returns.
func (t *Table) SetBanAt(gpc0 uint32) { t.banAt.Store(gpc0) }

// Bans reports whether a client with this gpc0 is banned.
func (t *Table) Bans(gpc0 uint32) bool {
	banAt := t.BanAt()
	return banAt != 0 && gpc0 >= banAt
}

// lock returns key's shard, locked.
func (t *Table) lock(key Key) *shard {
	s := &t.shards[maphash.Bytes(t.seed, key[:])%numShards]
	s.mu.Lock()
	return s
}

func (t *Table) eachShard(visit func(*shard)) {
	for i := range t.shards {
		s := &t.shards[i]
		s.mu.Lock()
		visit(s)
		s.mu.Unlock()
	}
}

// Track records an attempt by key and adds one to each of the given counters
// that the table stores.
func (t *Table) Track(key Key, counters Counters, now clock.Time) {
	s := t.lock(key)
	i, added := s.findOrAdd(key, now)
	s.touch(i, now)
	for c := range (counters & s.stored).All {
		if c.IsRate() {
			s.rate(i, c).add(now, s.timing.Periods[c])
		} else {
			n := s.count(i, c)
			*n = increment(*n)
		}
	}
	s.mu.Unlock()
	if added {
		t.makeRoom(unflagged, key, now)
	}
}

// Read returns a stored counter of key, or zero if key has no entry. Reading
// neither counts nor restarts the expiry.
func (t *Table) Read(key Key, c Counter, now clock.Time) uint32 {
	s := t.lock(key)
	defer s.mu.Unlock()
	if i := s.find(key, now); i != 0 {
		return s.read(i, c, now)
	}
	return 0
}

// Raise adds one to key's gpc0 for a rule and returns the new value. The raise
// that flags the entry, and the one that bans it, give it the rule's reason
// and the table's expiry. The table must store gpc0.
func (t *Table) Raise(key Key, reason string, now clock.Time) uint32 {
	s := t.lock(key)
	i, _ := s.findOrAdd(key, now)
	s.touch(i, now)
	gpc0 := increment(*s.count(i, GPC0))
	begins := gpc0 == 1 || gpc0 == t.BanAt()
	if begins {
		s.reflag(i, Record{
			Key: key, GPC0: gpc0, Source: SourceRule, Reason: reason,
			Since: now, Seen: now, End: s.timing.endAfter(now), Sliding: true,
		})
	} else {
		*s.count(i, GPC0) = gpc0
		s.unsaved[key] = struct{}{}
	}
	s.mu.Unlock()
	if begins {
		t.makeRoom(byRule, key, now)
	}
	return gpc0
}

// Refuse notes that key was refused, and reports whether it is banned and until when.
func (t *Table) Refuse(key Key, now clock.Time) (end clock.Time, banned bool) {
	s := t.lock(key)
	defer s.mu.Unlock()
	i := s.find(key, now)
	if i == 0 || s.flag(i) == nil {
		return 0, false
	}
	f := s.flag(i)
	f.refused++
	f.drifted = true
	return f.end, t.Bans(*s.count(i, GPC0))
}

// FallsTo returns the first time at which, if key keeps away until then, its
// counter reads at most limit. The reading includes the attempt that the
// client then makes, unless the counter is gpc0.
func (t *Table) FallsTo(key Key, c Counter, limit int64, now clock.Time) clock.Time {
	if limit < 0 || limit == 0 && c != GPC0 {
		return clock.Never
	}
	s := t.lock(key)
	defer s.mu.Unlock()
	i := s.find(key, now)
	if i == 0 {
		return now
	}
	if !c.IsRate() {
		return s.end(i)
	}
	period := s.timing.Periods[c]
	wait := sort.Search(int(2*period/time.Millisecond), func(ms int) bool {
		then, r := now+clock.Time(ms), *s.rate(i, c)
		r.add(then, period)
		return int64(r.read(then, period)) <= limit
	})
	return min(now+clock.Time(wait), s.end(i))
}

// Preset makes key's entry what r describes. Lowering gpc0, or setting it to
// zero, resets the other counters too, so that the client's next request
// passes. The caller checks HasRoomFor first, and the table must store gpc0.
func (t *Table) Preset(r Record, now clock.Time) {
	s := t.lock(r.Key)
	if i := s.find(r.Key, now); i != 0 && (r.GPC0 == 0 || r.GPC0 < *s.count(i, GPC0)) {
		s.remove(i)
	}
	i, _ := s.findOrAdd(r.Key, now)
	wasFlagged := s.flag(i) != nil
	if r.GPC0 > 0 {
		s.reflag(i, r)
	}
	s.mu.Unlock()
	if r.GPC0 == 0 {
		t.makeRoom(unflagged, r.Key, now)
	} else if !wasFlagged {
		t.makeRoom(byOperator, r.Key, now)
	}
}

// Clear removes key's entry, if it has one.
func (t *Table) Clear(key Key, now clock.Time) (found bool) {
	s := t.lock(key)
	defer s.mu.Unlock()
	i := s.find(key, now)
	if i != 0 {
		s.remove(i)
	}
	return i != 0
}

// sweepBatch bounds how long Sweep keeps a request waiting for a shard.
const sweepBatch = 256

// Sweep removes the entries whose time is up.
func (t *Table) Sweep(now clock.Time) {
	for again := true; again; {
		again = false
		t.eachShard(func(s *shard) {
			for on := unflagged; on < numSides; on++ {
				for range sweepBatch {
					i := s.nearestEnd(on, nil)
					if i == 0 || s.end(i) > now {
						break
					}
					s.expire(i)
					again = true
				}
			}
		})
	}
}
