package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"stickler/api"
	"stickler/proxy"
)

type volatileFlag struct {
	Volatile bool `env:"-" help:"If the server's disk is failing, apply a table's change anyway and save it later."`
}

func noteCaveats(outcome api.Outcome) {
	if !outcome.Durable {
		note("The change is in force, but not yet on disk.")
	}
	for _, warning := range outcome.Warnings {
		note("Warning: %s.", warning)
	}
}

type banCommand struct {
	Addresses    []string `arg:"" name:"address" help:"The clients or CIDR ranges to ban, all or none. A table of strings takes the string, or its key."`
	For          string   `aliases:"ttl" env:"-" placeholder:"1h" help:"A duration, or \"permanent\" (default: the table's ban policy, or permanent on a list)."`
	Reason       string   `short:"r" env:"-" help:"Why, for whoever looks later."`
	List         string   `short:"l" env:"-" xor:"place" placeholder:"NAME" help:"The deny list to put them on (default: a table, or denylist for what no table can ban)."`
	Table        string   `short:"t" xor:"place" placeholder:"NAME" help:"The table, if there are several."`
	volatileFlag `embed:""`
	remoteFlags  `embed:""`
}

func isClient(text string) bool {
	prefix, _ := proxy.ParseRange(text)
	return prefix.IsSingleIP()
}

func isWideRange(text string) bool {
	prefix, err := proxy.ParseRange(text)
	return err == nil && !prefix.IsSingleIP()
}

func (c *banCommand) Run(ctx context.Context) error {
	r, err := c.connect()
	if err != nil {
		return err
	}
	tables, err := r.allTables(ctx)
	if err != nil {
		return err
	}
	addresses := slices.ContainsFunc(c.Addresses, isClient)
	suits := func(table api.Table) bool { return enforcesBans(table) && (keysAreAddresses(table) || !addresses) }
	if c.List != "" || c.Table == "" && (slices.ContainsFunc(c.Addresses, isWideRange) || !slices.ContainsFunc(tables, suits)) {
		return listing{cmp.Or(c.List, api.DefaultDenyList), api.ActionDeny, c.For, c.Reason}.add(ctx, r, c.Addresses, c.JSON)
	}
	var table api.Table
	if c.Table != "" {
		table, err = answer[api.Table](r.GetTable(ctx, c.Table))
	} else {
		table, err = pickTable(tables, suits)
	}
	if err != nil {
		return err
	}
	if !enforcesBans(table) {
		return fmt.Errorf("no rule refuses clients by their gpc0 in table %q, so a ban there would have no effect; leave out --table to use a deny list", table.Name)
	}
	return c.preset(ctx, r, table)
}

func (c *banCommand) preset(ctx context.Context, r *remote, table api.Table) error {
	var presets api.PresetList
	for _, address := range c.Addresses {
		presets.Items = append(presets.Items, api.KeyedPreset{Key: address, GPC0: table.BanAt, TTL: optional(c.For), Reason: optional(c.Reason)})
	}
	outcome, err := answer[api.Outcome](r.PresetEntries(ctx, table.Name, &api.PresetEntriesParams{Volatile: &c.Volatile}, presets))
	if err != nil {
		return err
	}
	defer noteCaveats(outcome)
	if c.JSON {
		return printJSON(outcome)
	}
	length := cmp.Or(c.For, table.BanPolicy.Duration, table.Expire)
	howLong := forLength(length)
	if c.For == "" && table.BanPolicy.Mode == api.ModeSliding && howLong != forLength(api.Permanent) {
		howLong = fmt.Sprintf("until %s after the last attempt", length)
	}
	who := fmt.Sprintf("%d clients", outcome.Count)
	if len(c.Addresses) == 1 { // show the key, which an IPv6 address widens to
		entry, _ := answer[api.Entry](r.GetEntry(ctx, table.Name, c.Addresses[0]))
		who = cmp.Or(entry.Key, c.Addresses[0])
	}
	say("Banned %s %s.", who, howLong)
	return nil
}

func forLength(length string) string {
	if length == "" || length == api.Permanent || length == api.Never {
		return "permanently"
	}
	return "for " + length
}

// listing is how to put ranges on a list.
type listing struct{ list, action, length, reason string }

func (l listing) add(ctx context.Context, r *remote, ranges []string, asJSON bool) error {
	var body api.Listings
	for _, text := range ranges {
		body.Items = append(body.Items, api.KeyedListing{Prefix: text, TTL: optional(l.length), Reason: optional(l.reason)})
	}
	outcome, err := answer[api.Outcome](r.AddListEntries(ctx, l.list, &api.AddListEntriesParams{Action: &l.action}, body))
	if err != nil {
		return err
	}
	defer noteCaveats(outcome)
	if asJSON {
		return printJSON(outcome)
	}
	who := fmt.Sprintf("%d entries", outcome.Count)
	if prefix, _ := proxy.ParseRange(ranges[0]); len(ranges) == 1 {
		who = proxy.FormatRange(prefix)
	}
	say("%s %s %s, on list %s.", map[string]string{api.ActionDeny: "Banned", api.ActionAllow: "Allowed"}[l.action], who, forLength(l.length), l.list)
	return nil
}
