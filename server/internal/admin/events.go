package admin

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"stickler/api"
	"stickler/proxy"
	"stickler/server/internal/control"
	"stickler/store"
)

// parseTypes returns nil for every type.
func parseTypes(list *api.EventTypeList) (types []string, err error) {
	for name := range strings.FieldsFuncSeq(or(list, ""), func(r rune) bool { return r == ',' || r == ' ' }) {
		if !slices.Contains(api.EventTypes(), name) {
			return nil, control.Errorf(control.Invalid, "type", "there is no event type %q; use some of: %s", name, strings.Join(api.EventTypes(), ", "))
		}
		types = append(types, name)
	}
	return types, nil
}

func (a *routes) ListEvents(ctx context.Context, r ListEventsRequestObject) (_ ListEventsResponseObject, err error) {
	p := r.Params
	q := store.EventQuery{Table: or(p.Table, ""), Text: or(p.Q, ""), Audit: p.Audit, From: or(p.From, time.Time{}), To: or(p.To, time.Time{})}
	if q.Types, err = parseTypes(p.Type); err != nil {
		return nil, err
	}
	if q.Limit, err = pageLimit(p.Limit); err != nil {
		return nil, err
	}
	if p.Key != nil {
		if q.Keys, err = a.eventKeys(*p.Key); err != nil {
			return nil, control.Errorf(control.Invalid, "key", "%v", err)
		}
	}
	list, err := a.Control.History(ctx, q, or(p.Cursor, ""))
	return ListEvents200JSONResponse(list), err
}

// eventKeys returns the keys that events may know a client or a range by: a table's, and a list's.
func (a *routes) eventKeys(text string) ([]string, error) {
	key, err := a.Proxy.Key(text)
	if prefix, notARange := proxy.ParseRange(text); notARange == nil {
		return []string{cmp.Or(key, proxy.FormatRange(prefix)), proxy.FormatRange(prefix)}, nil
	}
	return []string{key}, err
}

func (a *routes) GetTraffic(context.Context, GetTrafficRequestObject) (GetTrafficResponseObject, error) {
	items := a.Reporter.Traffic()
	return GetTraffic200JSONResponse{Items: items, Total: len(items)}, nil
}
