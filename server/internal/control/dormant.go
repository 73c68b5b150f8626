package control

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"stickler/api"
	"stickler/proxy"
	"stickler/store"
)

// dormant knows the saved entries that this config has no place for. They come
// back if a later config has, so a clear must reach them too.
type dormant struct {
	mu   sync.Mutex
	ends map[string]map[string]time.Time // by table and key
}

func (d *dormant) add(e *store.Entry) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.ends[e.Table] == nil {
		d.ends[e.Table] = map[string]time.Time{}
	}
	d.ends[e.Table][e.Key] = e.End
}

// removals returns a removal for each entry that overlaps the filter's range and keys.
func (d *dormant) removals(table string, f proxy.Filter) (removals []store.Entry) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for key := range d.ends[table] {
		saved, _ := proxy.ParseRange(key)
		overlaps := func(text string) bool {
			named, _ := proxy.ParseRange(text)
			return named.Overlaps(saved)
		}
		if (f.Flagged == nil || *f.Flagged) && (f.Range == "" || overlaps(f.Range)) && (f.Keys == nil || slices.ContainsFunc(f.Keys, overlaps)) {
			removals = append(removals, store.Entry{Table: table, Key: key})
		}
	}
	return removals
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

// ClearDormant removes the saved entries of a table that the config lacks, and
// returns how many there were.
func (c *Controller) ClearDormant(ctx context.Context, table string) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	removals := c.dormant.removals(table, proxy.Filter{})
	if len(removals) == 0 {
		return 0, nil
	}
	if err := c.commitLocked(ctx, store.Change{ClearTables: []string{table}}); err != nil {
		return 0, unavailable(err, "mend that and try again")
	}
	c.dormant.forget(removals)
	c.announceLocked(ctx, []api.Event{{Type: api.EventClear, Table: table, Count: uint64(len(removals))}})
	return len(removals), nil
}
