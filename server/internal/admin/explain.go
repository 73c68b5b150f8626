package admin

import (
	"context"
	"fmt"
	"net/netip"

	"stickler/api"
	"stickler/proxy"
	"stickler/server/internal/control"
	"stickler/store"
)

const explainedEvents = 50

func (a *routes) Explain(ctx context.Context, r ExplainRequestObject) (ExplainResponseObject, error) {
	key, err := a.Proxy.Key(r.Address)
	client, notAnAddress := proxy.ParseRange(r.Address)
	if err != nil && notAnAddress == nil {
		err = fmt.Errorf(`%q is a range; name one client in it, or search a list, as with "stickler lists show %s %s"`, r.Address, api.DefaultDenyList, client)
	}
	if err != nil {
		return nil, control.Errorf(control.Invalid, "address", "%v", err)
	}
	x := api.Explanation{
		Address: r.Address, Key: key, Reasons: []api.Reason{}, AllowedBy: []api.Reason{}, Overruled: []api.Reason{},
		Offences: map[string]uint32{}, Entries: map[string]api.Entry{}, History: []api.Event{},
	}
	a.explainTables(&x)
	if notAnAddress == nil {
		a.explainLists(&x, client)
		a.explainRules(&x, client.Addr())
	}
	x.Blocked = len(x.Reasons) > 0

	keys, _ := a.eventKeys(r.Address) // it has a key
	for _, reasons := range [][]api.Reason{x.Reasons, x.AllowedBy, x.Overruled} {
		for _, reason := range reasons {
			keys = append(keys, or(reason.Prefix, key))
		}
	}
	// The verdict comes from memory, and is needed most when the disk is failing.
	if history, err := a.Control.History(ctx, store.EventQuery{Keys: keys, Limit: explainedEvents}, ""); err != nil {
		x.HistoryError = new(err.Error())
	} else {
		x.History = history.Items
	}
	return Explain200JSONResponse(x), nil
}

func (a *routes) explainTables(x *api.Explanation) {
	for _, table := range a.Proxy.Tables() {
		if n := table.Offences(x.Address); n > 0 {
			x.Offences[table.Name()] = n
		}
		key, err := table.Key(x.Address)
		if err != nil { // a string is no key of a table of addresses
			continue
		}
		if own, _ := findEntry(table, x.Address); own != nil {
			x.Entries[table.Name()] = entryModel(*own)
		}
		if e, _ := findEntry(table, key); e != nil && e.Banned { // for an allowed IPv6 address, that is its network's
			x.Reasons = append(x.Reasons, api.Reason{
				Source: e.Source, Reason: e.Reason, Table: new(table.Name()),
				Since: &e.Since, ExpiresAt: unlessZero(e.End), Sliding: &e.Sliding, Refused: &e.Refused,
			})
		}
	}
}

func (a *routes) explainLists(x *api.Explanation, client netip.Prefix) {
	for _, l := range a.Control.Lists() {
		into := &x.Reasons
		if l.Allows() {
			into = &x.AllowedBy
		}
		for _, e := range l.Around(client) {
			*into = append(*into, api.Reason{
				Source: api.SourceList, Reason: e.Reason, List: new(l.Name()), Prefix: new(proxy.FormatRange(e.Prefix)),
				Since: &e.Since, ExpiresAt: unlessZero(e.End),
			})
		}
	}
	if len(x.AllowedBy) > 0 || client.IsSingleIP() && a.Proxy.Trusts(client) {
		x.Reasons, x.Overruled = x.Overruled, x.Reasons
	}
}

func (a *routes) explainRules(x *api.Explanation, client netip.Addr) {
	for _, b := range a.Proxy.Blocks(client) {
		if x.Entries[b.Table].Banned {
			continue // the rule enforces a ban that is listed already
		}
		source := "limit"
		if b.Table == "" {
			source = "config"
		}
		x.Reasons = append(x.Reasons, api.Reason{Source: source, Reason: b.Rule, Table: unlessZero(b.Table), Frontend: &b.Frontend, ExpiresAt: unlessZero(b.Until)})
	}
}
