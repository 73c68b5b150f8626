package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"stickler/api"
)

type topCommand struct {
	By          string `env:"-" placeholder:"COUNTER" help:"The counter to rank by (default: http_req_rate, or else the table's first other than gpc0)."`
	Limit       uint   `short:"n" default:"20" env:"-" help:"The most to list; 0 is all."`
	tableFlag   `embed:""`
	remoteFlags `embed:""`
}

func (c *topCommand) Run(ctx context.Context) error {
	r, err := c.connect()
	if err != nil {
		return err
	}
	counter := cmp.Or(c.By, "http_req_rate")
	stores := func(table api.Table) bool { return slices.Contains(table.Stores, counter) }
	table, err := c.table(ctx, r, stores)
	if err != nil {
		return err
	}
	if others := slices.DeleteFunc(slices.Clone(table.Stores), func(name string) bool { return name == "gpc0" || name == "gpt0" }); c.By == "" && !stores(table) && len(others) > 0 {
		counter = others[0]
	}
	if !stores(table) {
		return fmt.Errorf("table %q does not store %q; use --by with one of: %s", table.Name, counter, strings.Join(table.Stores, ", "))
	}
	list, err := r.entries(ctx, table.Name, api.ListEntriesParams{Sort: new("-" + counter)}, int(c.Limit))
	switch {
	case err != nil:
		return err
	case c.JSON:
		return printJSON(list)
	case list.Total == 0:
		note("No clients yet.")
		return nil
	}
	thresholds, err := answer[api.ThresholdList](r.ListThresholds(ctx))
	if err != nil {
		return err
	}
	limit := lowestLimit(thresholds.Items, table.Name, counter)
	g := grid{{keyHeading(table), strings.TrimSuffix(strings.ToUpper(counter)+"/"+table.Periods[counter], "/"), "OF LIMIT", "LAST SEEN", "STATE"}}
	for _, e := range list.Items {
		state, n := "", reading(e, counter)
		if e.Allowed {
			state = "allowed"
		} else if e.Banned {
			state = "banned, ends " + ends(e.ExpiresAt)
		}
		g.add(e.Key, n, bar(n, limit), ago(&e.LastSeen), state)
	}
	g.print()
	return nil
}

// reading finds a counter by its name on the wire.
func reading(e api.Entry, counter string) (n int64) {
	var fields map[string]json.RawMessage
	text, _ := json.Marshal(e)
	_ = json.Unmarshal(text, &fields)
	_ = json.Unmarshal(fields[counter], &n)
	return n
}

// lowestLimit returns the lowest reading that meets an upper limit on the counter, or zero.
func lowestLimit(thresholds []api.Threshold, table, counter string) (lowest int64) {
	for _, t := range thresholds {
		margin, isUpper := map[string]int64{"ge": 0, "gt": 1}[t.Operator]
		if isUpper && t.Counter == counter && value(t.Table) == table && (lowest == 0 || t.Value+margin < lowest) {
			lowest = t.Value + margin
		}
	}
	return lowest
}

func bar(n, limit int64) string {
	const width = 10
	if limit <= 0 {
		return "-"
	}
	full := int(min(n*width/limit, width))
	return fmt.Sprintf("%s%s %d%%", strings.Repeat("█", full), strings.Repeat("·", width-full), 100*n/limit)
}
