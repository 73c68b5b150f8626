package main

import (
	"context"
	"fmt"

	"stickler/api"
)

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
