package control

import (
	"context"
	"maps"
	"net/netip"
	"slices"
	"sync"
	"time"

	"stickler/api"
	"stickler/proxy"
	"stickler/server/internal/cluster"
	"stickler/store"
)

// dormant knows the saved entries that this config has no place for. They come
// back if a later config has, so a clear must reach them too.
type dormant struct {
	mu   sync.Mutex
	ends map[string]map[string]time.Time // by table and key
}

func (d *dormant) add(table string, r *proxy.Record) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.ends[table] == nil {
		d.ends[table] = map[string]time.Time{}
	}
	d.ends[table][r.Key] = r.End
}

// take reports whether an entry is dormant, and forgets it.
func (d *dormant) take(e *store.Entry) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	_, found := d.ends[e.Table][e.Key]
	delete(d.ends[e.Table], e.Key)
	return found
}

func (d *dormant) has(e *store.Entry) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	_, found := d.ends[e.Table][e.Key]
	return found
}

// keepOnly forgets all other entries, and reports whether there were any.
func (d *dormant) keepOnly(entries []store.Entry) (forgot bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	kept := map[[2]string]bool{}
	for i := range entries {
		kept[[2]string{entries[i].Table, entries[i].Key}] = true
	}
	for table, ends := range d.ends {
		before := len(ends)
		maps.DeleteFunc(ends, func(key string, _ time.Time) bool { return !kept[[2]string{table, key}] })
		forgot = forgot || len(ends) < before
	}
	return forgot
}

func (d *dormant) hasTable(table string) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return len(d.ends[table]) > 0
}

// removals returns a removal for each entry that overlaps the filter's range and keys.
func (d *dormant) removals(table string, f proxy.Filter) (removals []store.Entry) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.ends[table]) == 0 || f.Flagged != nil && !*f.Flagged || f.Keys != nil && len(f.Keys) == 0 {
		return nil
	}
	inRange, named := overlapTest([]string{f.Range}), overlapTest(f.Keys)
	for key := range d.ends[table] {
		saved, _ := proxy.ParseRange(key)
		if (f.Range == "" || inRange(saved)) && (f.Keys == nil || named(saved)) {
			removals = append(removals, store.Entry{Table: table, Key: key})
		}
	}
	return removals
}

// overlapTest returns a test of whether a prefix overlaps any of the ranges,
// which may be as many as a bulk preset has keys.
func overlapTest(ranges []string) func(netip.Prefix) bool {
	all := make([]netip.Prefix, len(ranges))
	for i, text := range ranges {
		all[i], _ = proxy.ParseRange(text)
	}
	slices.SortFunc(all, netip.Prefix.Compare)
	var outermost []netip.Prefix
	for _, p := range all {
		if n := len(outermost); n == 0 || !outermost[n-1].Overlaps(p) {
			outermost = append(outermost, p)
		}
	}
	return func(p netip.Prefix) bool {
		i, _ := slices.BinarySearchFunc(outermost, p, netip.Prefix.Compare)
		return slices.ContainsFunc(outermost[max(i-1, 0):min(i+1, len(outermost))], p.Overlaps)
	}
}

func (d *dormant) forget(removed []store.Entry) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for i := range removed {
		delete(d.ends[removed[i].Table], removed[i].Key)
	}
}

func (d *dormant) counts(now time.Time) []api.DormantEntries {
	d.mu.Lock()
	defer d.mu.Unlock()
	counts := []api.DormantEntries{}
	for _, table := range slices.Sorted(maps.Keys(d.ends)) {
		maps.DeleteFunc(d.ends[table], func(_ string, end time.Time) bool { return hasEnded(end, now) })
		if n := len(d.ends[table]); n > 0 {
			counts = append(counts, api.DormantEntries{Table: table, Count: n})
		}
	}
	return counts
}

// dropDormantLocked forgets entries that a change has removed. If the change is
// not on disk, the next snapshot removes them there.
func (c *Controller) dropDormantLocked(removals []store.Entry, durable bool) {
	if c.dormant.forget(removals); !durable {
		c.unsavedDormant = append(c.unsavedDormant, removals...)
	}
}

// writeDormantLocked can come late, since no live entry has a dormant one's key.
func (c *Controller) writeDormantLocked(ctx context.Context) (err error) {
	if c.unsavedDormant != nil {
		if err = c.commitLocked(ctx, store.Change{Entries: c.unsavedDormant}); err == nil {
			c.unsavedDormant = nil
		}
	}
	return err
}

// ClearDormant removes the saved entries of a table that the config lacks, and
// returns how many there were.
func (c *Controller) ClearDormant(ctx context.Context, table string) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	removals := c.dormant.removals(table, proxy.Filter{})
	if len(removals) == 0 {
		return 0, nil
	}
	marks := func() []cluster.Record { return []cluster.Record{{ID: spanID(table, cluster.SpanOf(proxy.Filter{}))}} }
	events := []api.Event{{Type: api.EventClear, Table: table, Count: uint64(len(removals))}}
	if err := c.changeLocked(ctx, store.Change{ClearTables: []string{table}}, marks, events, func() { c.dormant.forget(removals) }); err != nil {
		return 0, err
	}
	return len(removals), nil
}
