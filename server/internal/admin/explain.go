package admin

import (
	"context"

	"stickler/api"
	"stickler/proxy"
	"stickler/server/internal/control"
	"stickler/store"
)

const explainedEvents = 50

func (a *routes) Explain(ctx context.Context, r ExplainRequestObject) (ExplainResponseObject, error) {
	key, err := a.Proxy.Key(r.Address)
	if err != nil {
		return nil, control.Errorf(control.Invalid, "address", "%v", err)
	}
	x := api.Explanation{Address: r.Address, Key: key, Reasons: []api.Reason{}, Entries: map[string]api.Entry{}, History: []api.Event{}}
	for _, table := range a.Proxy.Tables() {
		if e, _ := findEntry(table, r.Address); e != nil { // a string is no key of a table of addresses
			x.Entries[table.Name()] = entryModel(*e)
			if e.Banned {
				x.Reasons = append(x.Reasons, api.Reason{
					Source: e.Source, Reason: e.Reason, Table: new(table.Name()),
					Since: &e.Since, ExpiresAt: unlessZero(e.End), Sliding: &e.Sliding, Refused: &e.Refused,
				})
			}
		}
	}
	var blocks []proxy.Block
	if client, err := proxy.ParseRange(r.Address); err == nil {
		blocks = a.Proxy.Blocks(client.Addr())
	}
	for _, b := range blocks {
		if x.Entries[b.Table].Banned {
			continue // the rule enforces a ban that is listed already
		}
		source := "limit"
		if b.Table == "" {
			source = "config"
		}
		x.Reasons = append(x.Reasons, api.Reason{Source: source, Reason: b.Rule, Table: unlessZero(b.Table), Frontend: &b.Frontend, ExpiresAt: unlessZero(b.Until)})
	}
	x.Blocked = len(x.Reasons) > 0

	// The verdict comes from memory, and is needed most when the disk is failing.
	if history, err := a.Control.History(ctx, store.EventQuery{Key: key, Limit: explainedEvents}, ""); err != nil {
		x.HistoryError = new(err.Error())
	} else {
		x.History = history.Items
	}
	return Explain200JSONResponse(x), nil
}
