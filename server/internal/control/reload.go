package control

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"stickler/api"
	"stickler/proxy"
	"stickler/store"
)

// Companion prepares something else that must follow a reload. Unless it fails,
// finish is then told whether the reload has happened.
type Companion func(context.Context, *proxy.Reload) (finish func(applied bool), err error)

// Reload puts the config that read returns in force, and returns its warnings
// and notices. After an error the old config is still serving.
func (c *Controller) Reload(ctx context.Context, read func() (string, error), with Companion) (remarks []string, err error) {
	ctx = context.WithoutCancel(ctx)
	c.reloading.Lock()
	defer c.reloading.Unlock()
	remarks, err = c.reload(ctx, read, with)
	event := api.Event{Type: api.EventReload, Healthy: new(err == nil)}
	if err != nil {
		c.log.Error("the config was not reloaded, and the old one is still serving", "error", err)
		event.Reason, _, _ = strings.Cut(err.Error(), "\n")
		c.reloadFailure.Store(&event.Reason)
		err = Errorf(Conflict, "", "the config was not reloaded, and the old one is still serving: %v", err)
	} else {
		for _, remark := range remarks {
			c.log.Warn("the config has a remark", "text", remark)
		}
		c.log.Info("the config is reloaded")
		c.reloadFailure.Store(nil)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.announceLocked(ctx, []api.Event{event})
	return remarks, err
}

// ReloadFailure returns why the last reload failed, or nil if it did not.
func (c *Controller) ReloadFailure() *string { return c.reloadFailure.Load() }

// reload compiles without the lock, so that large lists hold up no snapshot.
func (c *Controller) reload(ctx context.Context, read func() (string, error), with Companion) ([]string, error) {
	text, err := read()
	if err != nil {
		return nil, err
	}
	next, problems := c.proxy.Prepare(ctx, text)
	remarks := []string{}
	for _, p := range problems {
		if p.Severity == "error" {
			err = errors.Join(err, errors.New(p.String()))
		} else {
			remarks = append(remarks, p.String())
		}
	}
	if err != nil {
		return nil, err
	}
	finish, err := with(ctx, next)
	if err != nil {
		next.Discard()
		return nil, err
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	dropped := slices.DeleteFunc(slices.Clone(c.proxy.Tables()), func(t *proxy.Table) bool { return slices.Contains(next.Tables(), t) })
	if err := errors.Join(c.saveWholeLocked(ctx, dropped), c.writeSideEffectsLocked(ctx)); err != nil {
		next.Discard()
		finish(false)
		return nil, err
	}
	defer c.replica.holdLocked(ctx)()
	before := c.allSettings()
	next.Apply()
	finish(true)

	// The config is in force. What fails from here on shows in the storage's health.
	_ = c.saveWholeLocked(ctx, dropped) // what rules did to them meanwhile
	change := c.followSettings(before)
	if slices.ContainsFunc(next.Tables(), func(t *proxy.Table) bool { return c.dormant.hasTable(t.Name()) }) || len(dropped) > 0 {
		change.Entries, err = c.restoreEntries(ctx, func(e *store.Entry) bool {
			return c.dormant.take(e) || slices.ContainsFunc(dropped, func(t *proxy.Table) bool { return t.Name() == e.Table })
		})
		if c.tolerate(partBans, err) != nil {
			remarks = append(remarks, "saved bans could not be read, and wait for the next start: "+err.Error())
		}
	}
	_ = c.commitLocked(ctx, change)
	return remarks, nil
}

// saveWholeLocked writes all that the tables hold, since they are about to go.
func (c *Controller) saveWholeLocked(ctx context.Context, tables []*proxy.Table) error {
	for _, table := range tables {
		table.IncludeDrift(func() {}) // giving way would hold up the other tables' bans
		if _, err := c.writeRecordsLocked(ctx, table, table.Unsaved(math.MaxInt), table.UnsavedOffences(math.MaxInt), nil); err != nil {
			return err
		}
	}
	return nil
}

// followSettings returns the writes that bring the database in line with what a reload did to the settings.
func (c *Controller) followSettings(before map[string]setting) store.Change {
	change, after := store.Change{Expiries: map[string]time.Duration{}}, c.allSettings()
	for _, name := range slices.Sorted(maps.Keys(before)) {
		if was, is := before[name], after[name]; was.value != was.fileValue && (is.fileValue != was.fileValue || is.value != was.value) {
			change.Overrides = append(change.Overrides, c.retire(store.Override{Setting: name, Value: was.value, FileValue: was.fileValue}, is.fileValue))
		}
	}
	for _, table := range c.proxy.Tables() {
		now := expireSetting(table)
		if was, kept := before[now.name]; kept && was.value != now.value {
			change.Expiries[table.Name()] = table.Info().Timing.Expire
		}
	}
	return change
}
