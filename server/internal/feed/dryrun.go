package feed

import (
	"time"

	"stickler/api"
)

const (
	// newcomers is how many clients a second enter the history as ones that a dry run has let off.
	newcomers = 100
	// maxRemembered bounds those of one hour.
	maxRemembered = 20_000
)

type sparedClient struct{ threshold, key string }

// reportSpared publishes whom dry runs have let off. Each client's first time in an hour is kept in the history.
func (r *Reporter) reportSpared() {
	if time.Since(r.rememberedSince) > time.Hour {
		r.remembered, r.rememberedSince = map[sparedClient]bool{}, time.Now()
	}
	list, unnamed := r.Proxy.TakeSpared()
	room := min(newcomers, maxRemembered-len(r.remembered))
	for i, s := range list {
		event := api.Event{
			Type: api.EventWouldDeny, Table: s.Table, Key: s.Key, Count: s.Count,
			Rule: s.Rule, Setting: s.ID, Counter: s.Counter, Rate: &s.Reading, Threshold: &s.Value,
		}
		switch client := (sparedClient{s.ID, s.Key}); {
		case room > 0 && !r.remembered[client]:
			r.remembered[client], room = true, room-1
			r.Record(event)
		case i < namedClients:
			r.Hub.Publish(&event)
		default:
			unnamed += s.Count
		}
	}
	if unnamed > 0 {
		r.Hub.Publish(&api.Event{Type: api.EventWouldDeny, Count: unnamed})
	}
}
