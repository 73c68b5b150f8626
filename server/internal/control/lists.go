package control

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"stickler/api"
	"stickler/proxy"
	"stickler/server/internal/cluster"
	"stickler/store"
)

const (
	maxLists       = 100
	maxListEntries = 5_000_000 // in all lists
	// flagList is the allowlist that --allow makes. It is not saved.
	flagList = "command-line"
	// listBatch is how many entries one transaction stages or removes.
	listBatch = 20_000
)

// list is a list as it stands. A change makes a new one.
type list struct {
	proxy.List
	saved store.List
	// These are for a subscription.
	nextFetch time.Time
	failure   error
}

// lists is changed under the Controller's mu.
type lists struct {
	byName      atomic.Pointer[map[string]list]
	lastVersion int64
	garbage     []int64 // versions that no list has
	lastVoid    int64   // versions up to this one were staged in a database that has been replaced
	nextSweep   time.Time
}

func (all *lists) get(name string) (list, bool) {
	l, found := (*all.byName.Load())[name]
	return l, found
}

func (all *lists) sorted() []list {
	return slices.SortedFunc(maps.Values(*all.byName.Load()), func(a, b list) int { return strings.Compare(a.Name(), b.Name()) })
}

// putListLocked puts a list in force or, if it has no version, out of it.
func (c *Controller) putListLocked(l list) {
	next := maps.Clone(*c.lists.byName.Load())
	if old := next[l.Name()].saved.Version; old != 0 && old != l.saved.Version {
		c.lists.garbage = append(c.lists.garbage, old)
	}
	if next[l.Name()] = l; l.saved.Version == 0 && l.Name() != flagList {
		delete(next, l.Name())
	}
	c.lists.byName.Store(&next)
	c.proxy.SetLists(c.Lists())
}

// Lists returns the lists in force, by name.
func (c *Controller) Lists() (all []proxy.List) {
	for _, l := range c.lists.sorted() {
		all = append(all, l.List)
	}
	return all
}

// List finds a list by name.
func (c *Controller) List(name string) (proxy.List, error) {
	l, err := c.findList(name)
	return l.List, err
}

func (c *Controller) findList(name string) (list, error) {
	l, found := c.lists.get(name)
	if found {
		return l, nil
	}
	names := strings.Join(slices.Sorted(maps.Keys(*c.lists.byName.Load())), ", ")
	return l, Errorf(NotFound, "name", "there is no list %q; the lists are: %s", name, cmp.Or(names, "none yet"))
}

func actionOf(l proxy.List) string {
	if l.Allows() {
		return api.ActionAllow
	}
	return api.ActionDeny
}

func (l *list) model() api.List {
	return api.List{
		Name: l.Name(), Action: actionOf(l.List), Entries: l.Len(), Refused: l.Refused(), UpdatedAt: l.saved.Updated,
		ReadOnly: l.checkWritable() != nil, Subscription: l.subscriptionModel(),
	}
}

// DescribeLists describes every list, by name.
func (c *Controller) DescribeLists() []api.List {
	models := []api.List{}
	for _, l := range c.lists.sorted() {
		models = append(models, l.model())
	}
	return models
}

// DescribeList describes one.
func (c *Controller) DescribeList(name string) (api.List, error) {
	l, err := c.findList(name)
	if err != nil {
		return api.List{}, err
	}
	return l.model(), nil
}

var listName = regexp.MustCompile(`^\w[\w.-]{0,63}$`)

var errFlagList = Errorf(Conflict, "name", "the list %q is what --allow gives; change that flag, or use another list", flagList)

// openList returns the named list, or else a new one that is not yet in force. action may be empty if there is one.
func (c *Controller) openList(name, action string) (list, error) {
	l, exists := c.lists.get(name)
	switch {
	case name == flagList:
		return l, errFlagList
	case action != "" && action != api.ActionDeny && action != api.ActionAllow:
		return l, Errorf(Invalid, "action", "there is no action %q; use deny or allow", action)
	case exists && action != "" && action != actionOf(l.List):
		return l, Errorf(Conflict, "action", "the action of list %q is %s, not %s; use another name, or delete the list first", name, actionOf(l.List), action)
	case exists:
		return l, nil
	case !listName.MatchString(name):
		return l, Errorf(Invalid, "name", "%q is no name for a list; use up to 64 letters, digits and _ . -", name)
	case name == api.DefaultAllowList && action == api.ActionDeny, name == api.DefaultDenyList && action == api.ActionAllow:
		return l, Errorf(Conflict, "action", "the action of a list named %q cannot be %s; use the other action, or another name", name, action)
	case action == "":
		return l, Errorf(Invalid, "action", "there is no list %q yet; add ?action=deny or ?action=allow to create it", name)
	case len(*c.lists.byName.Load()) >= maxLists:
		return l, Errorf(Conflict, "name", "there are %d lists, which is the most; delete one", maxLists)
	}
	allow := action == api.ActionAllow
	return list{List: proxy.NewList(name, allow), saved: store.List{Name: name, Allow: allow}}, nil
}

func (l *list) checkWritable() error {
	switch {
	case l.Name() == flagList:
		return errFlagList
	case l.saved.Subscription.URL != "":
		return Errorf(Conflict, "name", "list %q is subscribed to a URL, whose next fetch would undo this; unsubscribe it, or use another list", l.Name())
	}
	return nil
}

// roomFor returns how many entries a list may have, beside the others.
func (c *Controller) roomFor(name string) int {
	room := maxListEntries
	for other, l := range *c.lists.byName.Load() {
		if other != name {
			room -= l.Len()
		}
	}
	return room
}

var errListsFull = Errorf(Conflict, "", "the lists would have more than %d entries in all; delete some, or use wider ranges", maxListEntries)

func (c *Controller) newVersionLocked() int64 {
	c.lists.lastVersion++
	return c.lists.lastVersion
}

// saveListLocked commits a list together with a change of its entries, puts it in force and announces it.
func (c *Controller) saveListLocked(ctx context.Context, l list, change store.Change, events ...api.Event) error {
	change.Lists = []store.List{l.saved}
	marks := func() []cluster.Record { return c.replica.listMarks(&l, &change) }
	return c.changeLocked(ctx, change, marks, events, func() { c.putListLocked(l) })
}

func (l *list) event(format string, args ...any) api.Event {
	return api.Event{Type: api.EventListChange, List: l.Name(), Count: uint64(l.Len()), Reason: fmt.Sprintf(format, args...)}
}

// DeleteList removes a list, if there is one.
func (c *Controller) DeleteList(ctx context.Context, name string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	l, found := c.lists.get(name)
	if name == flagList && found {
		return errFlagList
	} else if !found {
		return nil
	}
	l.saved.Version = 0
	return c.saveListLocked(ctx, l, store.Change{}, l.event("deleted"))
}

func listRows(version int64, entries []proxy.ListEntry) []store.ListEntry {
	rows := make([]store.ListEntry, len(entries))
	for i, e := range entries {
		rows[i] = store.ListEntry{Version: version, Prefix: proxy.FormatRange(e.Prefix), Reason: e.Reason, Since: e.Since, End: e.End}
	}
	return rows
}

// restoreLists puts the saved lists in force, and one of the ranges that are always allowed.
func (c *Controller) restoreLists(ctx context.Context, allowed []netip.Prefix) error {
	saved, err := c.db.Lists(ctx)
	if c.tolerate(partLists, err) != nil {
		return err
	}
	if c.lists.garbage, err = c.db.ListVersions(ctx); err != nil && c.db.Damage() == nil {
		return err
	}
	c.lists.lastVersion = slices.Max(append([]int64{0}, c.lists.garbage...))
	for _, s := range saved {
		start, builder := time.Now(), proxy.NewList(s.Name, s.Allow).Rebuild()
		err := c.db.ListEntries(ctx, s.Version, func(e store.ListEntry) error {
			prefix, err := proxy.ParseRange(e.Prefix)
			if err == nil {
				builder.Add(proxy.ListEntry{Prefix: prefix, Reason: e.Reason, Since: e.Since, End: e.End})
			}
			return err
		})
		if c.tolerate("list "+s.Name, err) != nil {
			return err
		} else if err != nil { // a subscription then fetches it again
			s.Subscription.ETag, s.Subscription.LastModified, s.Subscription.Fetched = "", "", time.UnixMilli(0)
		}
		c.lists.lastVersion = max(c.lists.lastVersion, s.Version)
		c.lists.garbage = slices.DeleteFunc(c.lists.garbage, func(version int64) bool { return version == s.Version })
		c.putListLocked(list{List: builder.List(), saved: s, nextFetch: s.Subscription.Fetched.Add(s.Subscription.Interval)})
		c.log.Info("list restored", "list", s.Name, "count", builder.List().Len(), "took", time.Since(start).Round(time.Millisecond))
	}
	if len(allowed) > 0 {
		builder, now := proxy.NewList(flagList, true).Rebuild(), present()
		for _, prefix := range allowed {
			builder.Add(proxy.ListEntry{Prefix: prefix, Reason: "--allow", Since: now})
		}
		c.putListLocked(list{List: builder.List(), saved: store.List{Updated: now}})
	}
	return nil
}

// collectGarbage removes one batch of entries that no list has, and reports whether it left more.
func (c *Controller) collectGarbage(ctx context.Context) (more bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.lists.garbage) == 0 {
		return false
	}
	done, err := c.db.DropListEntries(ctx, c.lists.garbage[0], listBatch)
	if done && err == nil {
		c.lists.garbage = c.lists.garbage[1:]
	}
	return err == nil && len(c.lists.garbage) > 0
}
