package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"stickler/api"
	"stickler/proxy"
)

// maxPage is the most entries that the API gives at once.
const maxPage = 10_000

type bansCommand struct {
	Range       string `arg:"" optional:"" help:"Only within this address or CIDR range."`
	Sort        string `default:"-since" env:"-" help:"key, since, expires_at, last_seen or refused; after a minus, as in --sort=-refused, it descends."`
	Limit       uint   `short:"n" default:"100" env:"-" help:"The most to list; 0 is all."`
	tableFlag   `embed:""`
	remoteFlags `embed:""`
}

func (c *bansCommand) Run(ctx context.Context) error {
	r, err := c.connect()
	if err != nil {
		return err
	}
	table, err := c.table(ctx, r, enforcesBans)
	if err != nil {
		return err
	}
	list, err := r.entries(ctx, table.Name, api.ListEntriesParams{Flagged: new(true), Q: optional(c.Range), Sort: &c.Sort}, int(c.Limit))
	switch {
	case err != nil:
		return err
	case c.JSON:
		return printJSON(list)
	case list.Total == 0:
		note("No bans.")
		return nil
	}
	g := grid{{keyHeading(table), "SOURCE", "SINCE", "ENDS", "REFUSED", "REASON"}}
	for _, e := range list.Items {
		reason := value(e.Reason)
		if !e.Banned {
			reason = fmt.Sprintf("(flagged with gpc0 %d, not banned) %s", e.GPC0, reason)
		}
		g.add(e.Key, value(e.Source), ago(e.Since), ends(e.ExpiresAt), value(e.Refused), reason)
	}
	if g.print(); list.NextCursor != nil {
		note("%d of %d; --limit 0 lists all.", len(list.Items), list.Total)
	}
	return nil
}

func keysAreAddresses(table api.Table) bool { return strings.HasPrefix(table.Type, "ip") }

func keyHeading(table api.Table) string {
	if keysAreAddresses(table) {
		return "ADDRESS"
	}
	return "KEY"
}

// entries follows the pages up to limit entries, or to the end if that is zero.
func (r *remote) entries(ctx context.Context, table string, params api.ListEntriesParams, limit int) (api.EntryList, error) {
	all := api.EntryList{Items: []api.Entry{}}
	for more := true; more; more = all.NextCursor != nil && len(all.Items) != limit {
		if params.Limit, params.Cursor = new(maxPage), all.NextCursor; limit > 0 {
			*params.Limit = min(maxPage, limit-len(all.Items))
		}
		page, err := answer[api.EntryList](r.ListEntries(ctx, table, &params))
		if err != nil {
			return all, err
		}
		all = api.EntryList{Items: append(all.Items, page.Items...), Total: page.Total, NextCursor: page.NextCursor}
	}
	return all, nil
}

type volatileFlag struct {
	Volatile bool `env:"-" help:"If the server's disk is failing, apply the change anyway and save it later."`
}

func noteUnlessDurable(outcome api.Outcome) {
	if !outcome.Durable {
		note("The change is in force, but not yet on disk.")
	}
}

type banCommand struct {
	Addresses    []string `arg:"" name:"address" help:"The clients to ban, all or none. A table of strings takes the string, or its key."`
	For          string   `aliases:"ttl" env:"-" placeholder:"1h" help:"A duration, or \"permanent\" (default: the table's expiry, from the client's last attempt)."`
	Reason       string   `short:"r" env:"-" help:"Why, for whoever looks later."`
	volatileFlag `embed:""`
	tableFlag    `embed:""`
	remoteFlags  `embed:""`
}

func (c *banCommand) Run(ctx context.Context) error {
	r, err := c.connect()
	if err != nil {
		return err
	}
	table, err := c.table(ctx, r, enforcesBans)
	if err != nil {
		return err
	}
	if !enforcesBans(table) {
		return fmt.Errorf("no rule refuses clients by their gpc0 in table %q, so a ban would have no effect; add one like \"http-request deny if { src_get_gpc0(%[1]s) gt 0 }\"", table.Name)
	}
	var presets api.PresetList
	for _, address := range c.Addresses {
		presets.Items = append(presets.Items, api.KeyedPreset{Key: address, GPC0: table.BanAt, TTL: optional(c.For), Reason: optional(c.Reason)})
	}
	outcome, err := answer[api.Outcome](r.PresetEntries(ctx, table.Name, &api.PresetEntriesParams{Volatile: &c.Volatile}, presets))
	if err != nil {
		return err
	}
	defer noteUnlessDurable(outcome)
	if c.JSON {
		return printJSON(outcome)
	}
	length := "for " + c.For
	switch {
	case c.For == api.Permanent, c.For == "" && table.Expire == api.Never:
		length = "permanently"
	case c.For == "":
		length = fmt.Sprintf("until %s after the last attempt", table.Expire)
	}
	who := fmt.Sprintf("%d clients", outcome.Count)
	if len(c.Addresses) == 1 { // show the key, which an IPv6 address widens to
		entry, _ := answer[api.Entry](r.GetEntry(ctx, table.Name, c.Addresses[0]))
		who = cmp.Or(entry.Key, c.Addresses[0])
	}
	say("Banned %s %s.", who, length)
	return nil
}

type unbanCommand struct {
	Addresses    []string `arg:"" name:"address" help:"The clients, CIDR ranges or strings to clear from every table."`
	volatileFlag `embed:""`
	tableFlag    `embed:""`
	remoteFlags  `embed:""`
}

func (c *unbanCommand) Run(ctx context.Context) error {
	r, err := c.connect()
	if err != nil {
		return err
	}
	tables, err := c.tables(ctx, r)
	if err != nil {
		return err
	}
	takesStrings := slices.ContainsFunc(tables, func(table api.Table) bool { return !keysAreAddresses(table) })
	for _, address := range c.Addresses {
		if _, err := proxy.ParseRange(address); err != nil && !takesStrings {
			return err
		}
	}
	total := api.Outcome{Durable: true}
	for _, address := range c.Addresses {
		_, notAnAddress := proxy.ParseRange(address)
		isRange, flagged := notAnAddress == nil && strings.Contains(address, "/"), 0
		for _, table := range tables {
			if keysAreAddresses(table) && notAnAddress != nil {
				continue
			}
			n, outcome, err := c.clear(ctx, r, table.Name, address, isRange && keysAreAddresses(table))
			if err != nil {
				return err
			}
			flagged, total.Count, total.Durable = flagged+n, total.Count+outcome.Count, total.Durable && outcome.Durable
		}
		switch {
		case c.JSON:
		case flagged == 0:
			say("%s was not banned.", address)
		case isRange:
			say("Unbanned %d in %s.", flagged, address)
		default:
			say("Unbanned %s.", address)
		}
	}
	if noteUnlessDurable(total); c.JSON {
		return printJSON(total)
	}
	return nil
}

// clear also returns how many of the cleared entries were flagged.
func (c *unbanCommand) clear(ctx context.Context, r *remote, table, address string, isRange bool) (flagged int, outcome api.Outcome, err error) {
	params := api.ClearEntriesParams{Key: &[]string{address}, Volatile: &c.Volatile}
	if isRange {
		params.Key, params.Q = nil, &address
	}
	before, err := r.entries(ctx, table, api.ListEntriesParams{Flagged: new(true), Key: params.Key, Q: params.Q}, 1)
	if err == nil {
		outcome, err = answer[api.Outcome](r.ClearEntries(ctx, table, &params))
	}
	return before.Total, outcome, err
}
