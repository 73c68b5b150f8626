package proxy

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"stickler/proxy/internal/clock"
	"stickler/proxy/internal/stick"
)

// Share makes every table keep what the other nodes of a cluster need to know. It must come
// before any use of a table. The channel gets a value when a rule has changed a flag.
func (p *Proxy) Share() <-chan struct{} {
	p.changed = make(chan struct{}, 1)
	for _, t := range p.Tables() {
		t.table.Share(p.changed)
	}
	return p.changed
}

// SharedTable is a table as a cluster sees it. Any goroutine may call its methods.
type SharedTable struct{ t *Table }

// Shared is for a table of a Proxy that Share has been called on.
func (t *Table) Shared() SharedTable { return SharedTable{t} }

// KeyForm is the same for two tables if they give a client the same key.
func (s SharedTable) KeyForm() string {
	if !s.t.Hashed() {
		return fmt.Sprintf("IPv6 by /%d", s.t.keying.IPv6Bits)
	}
	salt := s.t.keying.Salt.Get()
	return fmt.Sprintf("strings by salt %.4x", sha256.Sum256(salt[:]))
}

// Takes reports whether the table has a place for a flag with this key.
func (s SharedTable) Takes(key string) bool {
	_, exact := s.t.parseExactKey(key)
	return exact && s.t.table.Stores(stick.GPC0)
}

// Flag returns a key's record, whose GPC0 is zero if it has no flag, and the offences that count against it.
func (s SharedTable) Flag(key string) (_ Record, offences uint32) {
	parsed, _ := s.t.parseExactKey(key)
	entry, _ := s.t.table.Get(parsed, clock.Now())
	entry.Key = parsed
	return s.t.exportRecord(&entry.Record, clock.NewWall()), s.t.table.Offences(parsed, clock.Now())
}

// Join merges another node's flag, whose key the table Takes, with its own: a ban beats a strike,
// and then the later end wins. It returns the gpc0 from before, and whether the result has something that theirs lacks.
func (s SharedTable) Join(theirs Record, offences uint32) (before uint32, ahead bool) {
	r, _ := s.t.importRecord(&theirs, clock.NewWall())
	return s.t.table.Join(r, offences, clock.Now())
}

// Withdraw removes a rule-made flag and leaves the counters, as a rule's pardon does. It returns the gpc0 from before.
func (s SharedTable) Withdraw(key string) (before uint32) {
	parsed, _ := s.t.parseExactKey(key)
	return s.t.table.Withdraw(parsed, clock.Now())
}

// TakeChanged returns up to limit keys whose flags rules have set, raised or prolonged since they were last returned.
func (s SharedTable) TakeChanged(limit int) (keys []string) {
	for _, key := range s.t.table.TakeChanged(limit) {
		keys = append(keys, s.t.formatKey(key))
	}
	return keys
}

// TakePardoned returns the keys whose flags rules have removed since the last call, with the ends that those had.
func (s SharedTable) TakePardoned() (ends map[string]time.Time) {
	for _, r := range s.t.table.TakePardoned() {
		if ends == nil {
			ends = map[string]time.Time{}
		}
		ends[s.t.formatKey(r.Key)] = clock.NewWall().ToWall(r.End)
	}
	return ends
}

// AppendCounts takes what clients have done since the last call, for a bounded number of them, and says how many they are.
func (s SharedTable) AppendCounts(batch []byte) (_ []byte, clients int) {
	return s.t.table.AppendDeltas(batch)
}

// AddCounts adds what AppendCounts has taken from a table with the same KeyForm, but for the keys that skip, if set, names.
func (s SharedTable) AddCounts(batch []byte, skip func(key string) bool) (clients int, err error) {
	var skipKey func(stick.Key) bool
	if skip != nil {
		skipKey = func(key stick.Key) bool { return skip(s.t.formatKey(key)) }
	}
	return s.t.table.AddDeltas(batch, skipKey, clock.Now())
}

// SharingStats describes a SharedTable.
type SharingStats struct {
	// Digest sums up the flagged keys. Each counts in one part, the same on every node.
	Digest []uint32
	// Changed is how many keys wait for TakeChanged.
	Changed int
	// Dropped counts the attempts that AppendCounts had no room for.
	Dropped uint64
}

// Stats returns the table's present SharingStats.
func (s SharedTable) Stats() SharingStats {
	all := s.t.table.Sharing()
	return SharingStats{Digest: slices.Clone(all.Digest[:]), Changed: all.Changed, Dropped: all.Dropped}
}
