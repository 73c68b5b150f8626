package admin

import (
	"context"
	"slices"
	"strings"
	"time"

	"stickler/api"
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
		if q.Key, err = a.Proxy.Key(*p.Key); err != nil {
			return nil, control.Errorf(control.Invalid, "key", "%v", err)
		}
	}
	list, err := a.Control.History(ctx, q, or(p.Cursor, ""))
	return ListEvents200JSONResponse(list), err
}

func (a *routes) GetTraffic(context.Context, GetTrafficRequestObject) (GetTrafficResponseObject, error) {
	items := a.Reporter.Traffic()
	return GetTraffic200JSONResponse{Items: items, Total: len(items)}, nil
}
