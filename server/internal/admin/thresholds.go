package admin

import (
	"context"

	"stickler/api"
	"stickler/proxy"
)

func (a *routes) ListThresholds(context.Context, ListThresholdsRequestObject) (ListThresholdsResponseObject, error) {
	items := convert(a.Proxy.Thresholds(), thresholdModel)
	return ListThresholds200JSONResponse{Items: items, Total: len(items)}, nil
}

func (a *routes) GetThreshold(_ context.Context, r GetThresholdRequestObject) (GetThresholdResponseObject, error) {
	t, err := a.Control.Threshold(r.ID)
	if err != nil {
		return nil, err
	}
	return GetThreshold200JSONResponse{OneThresholdJSONResponse(thresholdModel(t))}, nil
}

func (a *routes) ChangeThreshold(ctx context.Context, r ChangeThresholdRequestObject) (ChangeThresholdResponseObject, error) {
	t, err := a.Control.ChangeThreshold(ctx, r.ID, r.Body)
	if err != nil {
		return nil, err
	}
	return ChangeThreshold200JSONResponse{OneThresholdJSONResponse(thresholdModel(t))}, nil
}

func (a *routes) ResetThreshold(ctx context.Context, r ResetThresholdRequestObject) (ResetThresholdResponseObject, error) {
	t, err := a.Control.ChangeThreshold(ctx, r.ID, nil)
	if err != nil {
		return nil, err
	}
	return ResetThreshold200JSONResponse{OneThresholdJSONResponse(thresholdModel(t))}, nil
}

func (a *routes) GetDistribution(_ context.Context, r GetDistributionRequestObject) (GetDistributionResponseObject, error) {
	t, err := a.Control.Threshold(r.ID)
	if err != nil {
		return nil, err
	}
	d := GetDistribution200JSONResponse{Value: t.Info().Value, Items: []api.Share{}}
	if r.Params.Value != nil {
		d.Value = int64(*r.Params.Value)
	}
	for _, share := range t.Distribution() {
		d.Items = append(d.Items, api.Share{Reading: share.Reading, Clients: share.Clients, Banned: share.Banned})
		if t.Holds(share.Reading, d.Value) {
			d.Caught += share.Clients
		}
	}
	d.Total = len(d.Items)
	return d, nil
}

func thresholdModel(t *proxy.Threshold) api.Threshold {
	info := t.Info()
	return api.Threshold{
		ID: info.ID, Fetch: info.Fetch, Operator: info.Operator, Value: info.Value, FileValue: info.FileValue,
		Counter: info.Counter, Table: unlessZero(info.Table), Position: info.Position,
		DryRun: info.DryRun || info.AllDryRun, WouldDeny: info.Spared,
	}
}
