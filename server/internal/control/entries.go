package control

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"
	"unicode/utf8"

	"stickler/api"
	"stickler/proxy"
	"stickler/store"
)

const (
	maxPresets = 200_000
	maxReason  = 500 // characters
)

// Preset sets one entry.
func (c *Controller) Preset(ctx context.Context, table *proxy.Table, preset api.KeyedPreset, volatile bool) (proxy.Record, api.Outcome, error) {
	records, outcome, err := c.preset(ctx, table, []api.KeyedPreset{preset}, volatile, func(int) string { return "" })
	if err != nil {
		return proxy.Record{}, outcome, err
	}
	return records[0], outcome, nil
}

// PresetMany sets many entries, all or none.
func (c *Controller) PresetMany(ctx context.Context, table *proxy.Table, presets []api.KeyedPreset, volatile bool) (api.Outcome, error) {
	if len(presets) > maxPresets {
		return api.Outcome{}, Errorf(Invalid, "items", "%d items are too many; send at most %d at a time", len(presets), maxPresets)
	}
	_, outcome, err := c.preset(ctx, table, presets, volatile, func(i int) string { return fmt.Sprintf("items[%d].", i) })
	return outcome, err
}

func (c *Controller) preset(
	ctx context.Context, table *proxy.Table, presets []api.KeyedPreset, volatile bool, fieldPrefix func(int) string,
) ([]proxy.Record, api.Outcome, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.checkCurrentLocked(table); err != nil {
		return nil, api.Outcome{}, err
	}
	info, now := table.Info(), time.Now().UTC().Truncate(time.Millisecond)
	var records []proxy.Record
	seen := map[string]int{}
	for i, preset := range presets {
		record, field, err := newRecord(table, preset, info.Timing.Expire, now)
		if err != nil {
			return nil, api.Outcome{}, Errorf(Invalid, fieldPrefix(i)+field, "%v", err)
		}
		if at, again := seen[record.Key]; again {
			records[at] = record
		} else {
			seen[record.Key], records = len(records), append(records, record)
		}
	}
	if !slices.Contains(info.Stores, "gpc0") {
		return nil, api.Outcome{}, Errorf(Conflict, fieldPrefix(0)+"gpc0", `table %q does not store gpc0; add it to the table's "store" list`, info.Name)
	}
	if !table.HasRoomFor(records) {
		return nil, api.Outcome{}, Errorf(Conflict, "", `table %q has room for %d entries set by operators, and this would need more; clear some, or raise its "size"`, info.Name, info.Size)
	}
	unbanned := []string{} // nil would stand for every key
	for i := range records {
		if records[i].GPC0 == 0 {
			unbanned = append(unbanned, records[i].Key)
		}
	}
	dormant := c.dormant.removals(table.Name(), proxy.Filter{Keys: unbanned})
	durable, err := c.changeEntriesLocked(ctx, table, store.Change{Entries: append(toRows(table, records), dormant...)}, records, volatile, func() []api.Event {
		var events digest
		for i, before := range table.Preset(records) {
			events.add(presetEvent(table, &records[i], before))
		}
		return events.list()
	})
	if err == nil {
		c.dropDormantLocked(dormant, durable)
	}
	return records, api.Outcome{Count: len(records), Durable: durable}, err
}

// presetEvent describes the preset of an entry whose gpc0 was before.
func presetEvent(table *proxy.Table, r *proxy.Record, before uint32) api.Event {
	event := api.Event{Type: api.EventPreset, Table: table.Name(), Key: r.Key, GPC0: r.GPC0, Source: r.Source, Reason: r.Reason}
	if table.Bans(r.GPC0) {
		event.Type = api.EventBan
	} else if table.Bans(before) {
		event.Type = api.EventUnban
	}
	if r.GPC0 > 0 && !r.End.IsZero() {
		event.ExpiresAt = &r.End
	}
	return event
}

// newRecord validates a preset. With an error it names the field at fault.
func newRecord(table *proxy.Table, p api.KeyedPreset, expire time.Duration, now time.Time) (r proxy.Record, field string, err error) {
	r = proxy.Record{GPC0: p.GPC0, Source: proxy.SourceAdmin, Since: now, LastSeen: now, Sliding: p.TTL == nil}
	if r.Key, err = table.Key(p.Key); err != nil {
		return r, "key", err
	}
	if p.Reason != nil {
		if r.Reason = *p.Reason; utf8.RuneCountInString(r.Reason) > maxReason {
			return r, "reason", fmt.Errorf("the reason is too long; keep it to %d characters", maxReason)
		}
	}
	if p.TTL != nil && *p.TTL == api.Permanent {
		expire = 0
	} else if p.TTL != nil {
		if expire, err = api.ParseDuration(*p.TTL); err != nil {
			return r, "ttl", fmt.Errorf("%w; for no end, use %q", err, api.Permanent)
		}
	}
	if expire != 0 {
		r.End = now.Add(expire)
	}
	return r, "", nil
}

// Clear removes the entries that match the filter.
func (c *Controller) Clear(ctx context.Context, table *proxy.Table, filter proxy.Filter, volatile bool) (outcome api.Outcome, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.checkCurrentLocked(table); err != nil {
		return outcome, err
	}
	removals, err := removalsFor(table, filter)
	if err != nil {
		return outcome, QueryError(err)
	}
	var change store.Change
	dormant := c.dormant.removals(table.Name(), filter)
	if filter.Range == "" && filter.Keys == nil && (filter.Flagged == nil || *filter.Flagged) {
		change.ClearTables = []string{table.Name()}
	} else {
		change.Entries = append(toRows(table, removals), dormant...)
	}
	outcome.Durable, err = c.changeEntriesLocked(ctx, table, change, removals, volatile, func() []api.Event {
		var events digest
		_ = table.Clear(filter, func(key string, gpc0 uint32) { // the filter has been checked
			outcome.Count++
			event := api.Event{Type: api.EventClear, Table: table.Name(), Key: key}
			if table.Bans(gpc0) {
				event.Type = api.EventUnban
			}
			events.add(event)
		})
		return events.list()
	})
	if err == nil {
		c.dropDormantLocked(dormant, outcome.Durable)
	}
	return outcome, err
}

// removalsFor returns a removal for each saved record that a clear must take along.
func removalsFor(table *proxy.Table, filter proxy.Filter) ([]proxy.Record, error) {
	wantsFlagged := filter.Flagged == nil || *filter.Flagged
	filter.Flagged = new(true)
	flagged, err := table.Records(filter)
	var removals []proxy.Record
	for i := 0; wantsFlagged && i < len(flagged); i++ {
		removals = append(removals, proxy.Record{Key: flagged[i].Key})
	}
	// An entry that has already left memory may still be on disk, and the
	// operator is about to be told that it is not.
	for _, r := range table.Unsaved(math.MaxInt) {
		if r.GPC0 == 0 {
			removals = append(removals, r)
		}
	}
	return removals, err
}

// changeEntriesLocked commits a change, which saves the records, then applies
// and announces it.
func (c *Controller) changeEntriesLocked(
	ctx context.Context, table *proxy.Table, change store.Change, records []proxy.Record, volatile bool, apply func() []api.Event,
) (durable bool, err error) {
	if err = c.commitLocked(ctx, change); err != nil && !volatile {
		return false, unavailable(err, "mend that, or add ?volatile=true to apply the change in memory now and save it later")
	}
	events := apply()
	if err == nil {
		table.MarkSaved(records)
	}
	c.announceLocked(ctx, events)
	return err == nil, nil
}

func toRows(table *proxy.Table, records []proxy.Record) []store.Entry {
	rows, name := make([]store.Entry, len(records)), table.Name()
	for i, r := range records {
		rows[i] = store.Entry{
			Table: name, Key: r.Key, GPC0: r.GPC0, Source: r.Source, Reason: r.Reason,
			Since: r.Since, LastSeen: r.LastSeen, End: r.End, Sliding: r.Sliding, Refused: r.Refused,
		}
	}
	return rows
}

// QueryError restates a fault in a proxy.Query in the API's terms.
func QueryError(err error) error {
	if fault, ok := errors.AsType[*proxy.QueryError](err); ok {
		field := map[string]string{"Range": "q", "Keys": "key", "Sort": "sort", "Cursor": "cursor"}[fault.Field]
		return Errorf(Invalid, field, "%v", fault)
	}
	return err
}
