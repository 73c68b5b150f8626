package admin

import (
	"context"
	"math"
	"time"

	"stickler/api"
	"stickler/proxy"
)

func (a *routes) ListBackends(context.Context, ListBackendsRequestObject) (ListBackendsResponseObject, error) {
	items := convert(a.Proxy.Backends(), func(b proxy.Backend) api.Backend {
		return api.Backend{Name: b.Name, Servers: convert(b.Servers, originModel)}
	})
	return ListBackends200JSONResponse{Items: items, Total: len(items)}, nil
}

func originModel(s proxy.Server) api.Origin {
	model := api.Origin{Name: s.Name, Address: s.Address, State: "unknown", Active: s.Active, Idle: s.Idle, Responses: s.Responses}
	if !s.Since.IsZero() {
		model.State, model.Since = "up", new(s.Since.UTC().Truncate(time.Millisecond))
	}
	if s.Err != nil {
		model.State, model.Error = "down", new(s.Err.Error())
	}
	if s.Responses > 0 {
		model.MeanLatencyMs = new(math.Round(1e6*s.ResponseSeconds/float64(s.Responses)) / 1e3)
	}
	return model
}
