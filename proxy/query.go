package proxy

import (
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"stickler/proxy/internal/clock"
	"stickler/proxy/internal/stick"
)

// Entry is what a table holds for one client.
type Entry struct {
	Record
	// Banned is whether GPC0 has reached the table's BanAt.
	Banned bool
	// Allowed is whether an allowlist holds the client, so that no ban applies to it.
	Allowed bool
	// Counters holds the reading of each stored counter, by its name.
	Counters map[string]uint32
}

// Filter selects entries. The zero value selects all.
type Filter struct {
	// Flagged, if set, says whether gpc0 must be above zero or be zero.
	Flagged *bool
	// Range is an address or a CIDR range that the key must overlap. In a table of
	// strings it is a string, a key, or the start of a key's hint.
	Range string
	// Keys, if not nil, names the only keys to consider.
	Keys []string
}

// Query asks for one page of entries.
type Query struct {
	Filter
	// Sort is key, expires_at, since, last_seen, refused or a stored counter's
	// name, after a "-" for descending order. Empty means key.
	Sort  string
	Limit int
	// Cursor is the previous page's Next.
	Cursor string
}

// Page is the answer to a Query.
type Page struct {
	Entries []Entry
	// Total counts the entries that match the filter, on any page.
	Total int
	// Next is empty on the last page.
	Next string
}

// QueryError is a fault in one field of a Filter or a Query.
type QueryError struct {
	Field string
	Err   error
}

func (e *QueryError) Error() string { return e.Err.Error() }

// selection is a Filter, parsed.
type selection struct {
	flagged *bool
	inRange func(stick.Key) bool
	keys    []stick.Key // nil for all
}

func (t *Table) parseFilter(f Filter) (s selection, err error) {
	s = selection{flagged: f.Flagged, inRange: func(stick.Key) bool { return true }}
	if f.Range != "" && t.Hashed() {
		named := t.keying.ParseHashed(f.Range)
		s.inRange = func(key stick.Key) bool { return key == named || key.HasHint(f.Range) }
	} else if f.Range != "" {
		within, err := stick.ParseRange(f.Range)
		if err != nil {
			return s, &QueryError{"Range", err}
		}
		s.inRange = func(key stick.Key) bool { return within.Overlaps(t.keying.Prefix(key)) }
	}
	if f.Keys != nil {
		s.keys = make([]stick.Key, len(f.Keys))
	}
	for i, text := range f.Keys {
		if s.keys[i], err = t.findKey(text); err != nil {
			return s, &QueryError{"Keys", err}
		}
	}
	slices.SortFunc(s.keys, stick.Key.Compare)
	s.keys = slices.Compact(s.keys)
	return s, nil
}

func (t *Table) scan(f Filter, visit func(*stick.Entry)) error {
	s, err := t.parseFilter(f)
	if err == nil {
		t.scanSelection(s, visit)
	}
	return err
}

func (t *Table) scanSelection(s selection, visit func(*stick.Entry)) {
	matching := func(e *stick.Entry) {
		if (s.flagged == nil || *s.flagged == (e.GPC0 > 0)) && s.inRange(e.Key) {
			visit(e)
		}
	}
	if s.keys == nil {
		t.table.Scan(s.flagged != nil && *s.flagged, clock.Now(), matching)
	}
	for _, key := range s.keys {
		if e, found := t.table.Get(key, clock.Now()); found {
			matching(&e)
		}
	}
}

// Records returns the record of each entry that matches f, in no order.
func (t *Table) Records(f Filter) (records []Record, err error) {
	wall := clock.NewWall()
	err = t.scan(f, func(e *stick.Entry) { records = append(records, t.exportRecord(&e.Record, wall)) })
	return records, err
}

// position is an entry's place in an order. A cursor is one, so a page does not
// shift when earlier entries come and go.
type position struct {
	Rank int64
	Key  stick.Key
}

type cursor struct {
	Order uint32 // a checksum of the sort, since a position means nothing in another
	After position
}

type order struct {
	rank func(*stick.Entry) int64
	sign int // -1 for descending
}

func (o order) compare(a, b position) int {
	if a.Rank != b.Rank {
		return o.sign * cmp.Compare(a.Rank, b.Rank)
	}
	return o.sign * a.Key.Compare(b.Key)
}

func (t *Table) parseOrder(sort string) (order, error) {
	ranks := map[string]func(*stick.Entry) int64{
		"key":        func(*stick.Entry) int64 { return 0 },
		"expires_at": func(e *stick.Entry) int64 { return int64(e.End) },
		"since":      func(e *stick.Entry) int64 { return int64(e.Since) },
		"last_seen":  func(e *stick.Entry) int64 { return int64(e.Seen) },
		"refused":    func(e *stick.Entry) int64 { return int64(e.Refused) },
	}
	for c := range t.table.Config().Stored.All {
		ranks[c.String()] = func(e *stick.Entry) int64 { return int64(e.Values[c]) }
	}
	name, descending := strings.CutPrefix(cmp.Or(sort, "key"), "-")
	o := order{rank: ranks[name], sign: 1}
	if descending {
		o.sign = -1
	}
	if o.rank == nil {
		return o, &QueryError{"Sort", fmt.Errorf(`%q is not an order; use one of %s, after a "-" to descend`, sort, strings.Join(slices.Sorted(maps.Keys(ranks)), ", "))}
	}
	return o, nil
}

// List answers a query in one pass over the table, in memory bounded by its limit.
func (t *Table) List(q Query) (page Page, err error) {
	o, err := t.parseOrder(q.Sort)
	if err != nil {
		return page, err
	}
	at := cursor{Order: crc32.ChecksumIEEE([]byte(cmp.Or(q.Sort, "key")))}
	if q.Cursor != "" {
		wanted := at.Order
		raw, err := base64.RawURLEncoding.DecodeString(q.Cursor)
		if n, _ := binary.Decode(raw, binary.BigEndian, &at); err != nil || n == 0 || n != len(raw) || at.Order != wanted {
			return page, &QueryError{"Cursor", fmt.Errorf("%q is not a cursor for this sort; pass the previous page's next_cursor", q.Cursor)}
		}
	}

	type ranked struct {
		position
		entry stick.Entry
	}
	limit := max(q.Limit, 1)
	var best []ranked
	more := false // best has been cut, and nothing after its limit-th entry can be on the page
	cut := func() {
		slices.SortFunc(best, func(a, b ranked) int { return o.compare(a.position, b.position) })
		more, best = more || len(best) > limit, best[:min(len(best), limit)]
	}
	err = t.scan(q.Filter, func(e *stick.Entry) {
		page.Total++
		p := position{o.rank(e), e.Key}
		if q.Cursor != "" && o.compare(p, at.After) <= 0 || more && o.compare(p, best[limit-1].position) > 0 {
			return
		}
		if best = append(best, ranked{p, *e}); len(best) > 2*limit {
			cut()
		}
	})
	cut()

	wall := clock.NewWall()
	for i := range best {
		page.Entries = append(page.Entries, t.exportEntry(&best[i].entry, wall))
	}
	if more {
		raw, _ := binary.Append(nil, binary.BigEndian, cursor{at.Order, best[limit-1].position}) // fixed size: it cannot fail
		page.Next = base64.RawURLEncoding.EncodeToString(raw)
	}
	return page, err
}

func (t *Table) exportEntry(e *stick.Entry, wall clock.Wall) Entry {
	entry := Entry{Record: t.exportRecord(&e.Record, wall), Counters: map[string]uint32{}}
	entry.Banned, entry.Allowed = t.table.Bans(e.GPC0, e.Source), allows(t.lists, t.keying, t.table, e.Key)
	for c := range t.table.Config().Stored.All {
		entry.Counters[c.String()] = e.Values[c]
	}
	return entry
}

// ParseRange reads an address or a CIDR range, as a Filter does.
func ParseRange(text string) (netip.Prefix, error) { return stick.ParseRange(text) }
