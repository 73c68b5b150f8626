package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"stickler/api"
)

type whyCommand struct {
	Address     string `arg:"" help:"The client."`
	ExitCode    bool   `env:"-" help:"Exit with 5 if the client is blocked."`
	remoteFlags `embed:""`
}

func (c *whyCommand) Run(ctx context.Context) error {
	r, err := c.connect()
	if err != nil {
		return err
	}
	x, err := answer[api.Explanation](r.Explain(ctx, c.Address))
	if err != nil {
		return err
	}
	if c.JSON {
		err = printJSON(x)
	} else {
		printExplanation(x)
	}
	if err == nil && c.ExitCode && x.Blocked {
		err = failure{code: exitAttention}
	}
	return err
}

func printExplanation(x api.Explanation) {
	if x.Blocked {
		say("%s is blocked.", x.Key)
	} else {
		say("%s is not blocked.", x.Key)
	}
	for _, r := range x.Reasons {
		by := map[string]string{
			"rule": "a ban made by a rule", "admin": "a ban set by an operator", "limit": "a counter over its limit", "config": "a rule in the config",
		}
		g := grid{{"By", cmp.Or(by[r.Source], r.Source)}, {"Reason", cmp.Or(r.Reason, "none given")}}
		if r.Table != nil {
			g.add("Table", *r.Table)
		}
		if r.Since != nil {
			g.add("Since", fmt.Sprintf("%s (%s), with %d refusals", r.Since.Local().Format(time.DateTime), ago(r.Since), value(r.Refused)))
		}
		until := ends(r.ExpiresAt)
		if r.ExpiresAt != nil && value(r.Sliding) {
			until += ", if it keeps away"
		}
		g.add("Ends", until)
		g.printApart()
	}

	counters := grid{{"TABLE", "GPC0", "REQUEST RATE", "LAST SEEN"}}
	for _, table := range slices.Sorted(maps.Keys(x.Entries)) {
		e, rate := x.Entries[table], "-"
		if e.HTTPReqRate != nil {
			rate = fmt.Sprint(*e.HTTPReqRate)
		}
		counters.add(table, e.GPC0, rate, ago(&e.LastSeen))
	}
	counters.printApart()

	history := grid{{"TIME", "EVENT", ""}}
	for _, e := range x.History {
		history.add(e.Time.Local().Format(time.DateTime), e.Type, describe(e))
	}
	if history.printApart(); x.HistoryError != nil {
		note("%s", *x.HistoryError)
	}
}
