package stick

import (
	"hash/maphash"

	"stickler/proxy/internal/clock"
)

// slot numbers an entry within its slab. Zero means none.
type slot uint32

// side says which of a table's places an entry takes.
type side uint8

const (
	vacant side = iota
	unflagged
	byRule
	byOperator

	numSides
)

// entry holds no pointer, so the garbage collector never scans a table.
type entry struct {
	key   Key
	seen  clock.Time // the client's last attempt
	chain slot       // the next entry in this bucket, or the next vacant one
	side  side

	// An unflagged entry is in its shard's age list. A flagged one is not, and
	// keeps the position of its flag in older.
	older, newer slot
}

const pageSlots = 256

type page struct {
	entries [pageSlots]entry
	counts  []uint32
	rates   []rate
}

// layout places a table's counters in a page, so that an entry pays only for
// what the table stores.
type layout struct {
	stored        Counters
	column        [NumCounters]int
	counts, rates int
}

func newLayout(stored Counters) layout {
	l := layout{stored: stored &^ (1 << ConnCur)} // which outlives an entry, and so is kept apart
	for c := range l.stored.All {
		width := &l.counts
		if c.IsRate() {
			width = &l.rates
		}
		l.column[c] = *width
		*width++
	}
	return l
}

// slab is a hash table of entries. It grows a page at a time and never moves
// an entry, so memory follows use and a slot stays valid until it is removed.
type slab struct {
	layout
	seed    maphash.Seed
	pages   []*page
	buckets []slot // the length is a power of two
	free    slot   // the first vacant slot below top
	top     slot   // the highest slot ever used
	recent  slot   // the last one looked up: a request's rules ask for one key several times
}

func newSlab(l layout, seed maphash.Seed) slab {
	return slab{layout: l, seed: seed, buckets: make([]slot, 16)}
}

func (s *slab) entry(i slot) *entry { return &s.pages[i/pageSlots].entries[i%pageSlots] }

func (s *slab) count(i slot, c Counter) *uint32 {
	return &s.pages[i/pageSlots].counts[int(i%pageSlots)*s.counts+s.column[c]]
}

func (s *slab) rate(i slot, c Counter) *rate {
	return &s.pages[i/pageSlots].rates[int(i%pageSlots)*s.rates+s.column[c]]
}

func (s *slab) zero(i slot, counters Counters) {
	for c := range (counters & s.stored).All {
		if c.IsRate() {
			*s.rate(i, c) = rate{}
		} else {
			*s.count(i, c) = 0
		}
	}
}

func (s *slab) bucket(key Key) *slot {
	return &s.buckets[maphash.Bytes(s.seed, key[:])&uint64(len(s.buckets)-1)]
}

func (s *slab) lookup(key Key) slot {
	if s.recent != 0 && s.entry(s.recent).key == key {
		return s.recent
	}
	i := *s.bucket(key)
	for i != 0 && s.entry(i).key != key {
		i = s.entry(i).chain
	}
	s.recent = i
	return i
}

// insert adds an entry for a key that has none. The caller gives it a side.
func (s *slab) insert(key Key) slot {
	i := s.free
	if i != 0 {
		s.free = s.entry(i).chain
	} else {
		i = s.grow()
	}
	b := s.bucket(key)
	*s.entry(i) = entry{key: key, chain: *b}
	*b = i
	s.zero(i, s.stored)
	return i
}

// grow returns a slot that was never used. No slot is vacant when it runs.
func (s *slab) grow() slot {
	if int(s.top) >= len(s.buckets) {
		s.buckets = make([]slot, 2*len(s.buckets))
		for i := slot(1); i <= s.top; i++ {
			e := s.entry(i)
			b := s.bucket(e.key)
			e.chain, *b = *b, i
		}
	}
	s.top++
	if int(s.top/pageSlots) == len(s.pages) {
		s.pages = append(s.pages, s.newPage())
	}
	return s.top
}

func (l *layout) newPage() *page {
	return &page{counts: make([]uint32, pageSlots*l.counts), rates: make([]rate, pageSlots*l.rates)}
}

// relayout changes what is stored. The counters that both layouts have keep their values.
func (s *slab) relayout(to layout) {
	if to == s.layout {
		return
	}
	old := *s
	s.layout, s.pages = to, make([]*page, len(old.pages))
	for n := range s.pages {
		s.pages[n] = s.newPage()
		s.pages[n].entries = old.pages[n].entries
	}
	for c := range (old.stored & to.stored).All {
		for i := slot(1); i <= s.top; i++ {
			if c.IsRate() {
				*s.rate(i, c) = *old.rate(i, c)
			} else {
				*s.count(i, c) = *old.count(i, c)
			}
		}
	}
}

func (s *slab) delete(i slot) {
	s.recent = 0
	e := s.entry(i)
	link := s.bucket(e.key)
	for *link != i {
		link = &s.entry(*link).chain
	}
	*link = e.chain
	*e = entry{chain: s.free}
	s.free = i
}
