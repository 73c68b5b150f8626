package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/gorilla/websocket"

	"stickler/api"
)

// silenceLimit is three of the server's ping intervals.
const silenceLimit = 45 * time.Second

type watchCommand struct {
	Range       string   `arg:"" optional:"" help:"Only this address or CIDR range."`
	Type        []string `env:"-" placeholder:"ban" help:"Only these types of event (default: all but traffic)."`
	tableFlag   `embed:""`
	remoteFlags `embed:""`
}

// Run follows the feed until it is interrupted. Once connected, it outlasts
// restarts of the server and resumes where it left off.
func (c *watchCommand) Run(ctx context.Context) error {
	r, err := c.connect()
	if err != nil {
		return err
	}
	if c.Type == nil {
		c.Type = slices.DeleteFunc(api.EventTypes(), func(name string) bool { return name == api.EventTraffic })
	}
	// Traffic events are always asked for, since they keep the place to resume from current.
	params := api.GetFeedParams{Type: new(strings.Join(c.Type, ",") + "," + api.EventTraffic), Table: optional(c.Table), Key: optional(c.Range)}
	for connected := false; ; {
		conn, err := r.dialFeed(ctx, &params)
		if err == nil {
			connected = true
			note("Watching %s.", r.url)
			err = c.follow(ctx, conn, &params)
			if ctx.Err() == nil {
				note("The feed is down (%v); trying again.", err)
			}
		} else if f, _ := errors.AsType[failure](err); ctx.Err() == nil && (!connected || f.code != exitUnreachable) {
			return err
		}
		if !rest(ctx, time.Second) {
			return nil
		}
	}
}

func (r *remote) dialFeed(ctx context.Context, params *api.GetFeedParams) (*websocket.Conn, error) {
	request, err := api.NewGetFeedRequest(r.Server, params)
	if err != nil {
		return nil, err
	}
	dialer := websocket.Dialer{TLSClientConfig: r.tls, HandshakeTimeout: 10 * time.Second}
	conn, response, err := dialer.DialContext(ctx, "ws"+strings.TrimPrefix(request.URL.String(), "http"), r.header) //nolint:bodyclose // the library's need no closing
	switch {
	case errors.Is(err, websocket.ErrBadHandshake) && response.StatusCode == http.StatusServiceUnavailable:
		return nil, failure{exitUnreachable, refusal(response)} // shutting down or full, and so worth another try
	case errors.Is(err, websocket.ErrBadHandshake):
		return nil, refusal(response)
	case err != nil:
		return nil, unreachable(err)
	}
	return conn, nil
}

func (c *watchCommand) follow(ctx context.Context, conn *websocket.Conn, params *api.GetFeedParams) error {
	defer conn.Close() //nolint:errcheck // only read
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	for {
		_ = conn.SetReadDeadline(time.Now().Add(silenceLimit)) // a closed connection fails the read
		_, text, err := conn.ReadMessage()
		var e api.Event
		if err == nil {
			err = json.Unmarshal(text, &e)
		}
		if err != nil {
			return err
		}
		switch params.Since = &e.Seq; {
		case e.Type == api.EventTraffic && !slices.Contains(c.Type, e.Type):
		case c.JSON:
			say("%s", text)
		default:
			say("%s  %-9s  %-15s  %s", e.Time.Local().Format(time.TimeOnly), e.Type, subject(e), describe(e))
		}
	}
}

func subject(e api.Event) string {
	switch {
	case e.Key != "":
		return e.Key
	case e.Setting != "":
		return strings.TrimSpace(e.Table + " " + e.Setting)
	case e.Server != "":
		return e.Backend + "/" + e.Server
	case e.Type == api.EventCluster:
		return map[bool]string{true: "healthy", false: "unhealthy"}[value(e.Healthy)]
	case e.Type == api.EventListChange, e.Type == api.EventSuperseded && e.Count == 0:
		return e.List
	case e.Type == api.EventDeny || e.Type == api.EventReject || e.Type == api.EventWouldDeny:
		return "other clients"
	case e.Table != "":
		return fmt.Sprintf("%d clients", e.Count)
	case e.List != "":
		return fmt.Sprintf("%d ranges", e.Count)
	}
	return "-"
}

// describe gives what an event adds to its type and subject.
func describe(e api.Event) string {
	var parts []string
	add := func(applies bool, format string, args ...any) {
		if applies {
			parts = append(parts, fmt.Sprintf(format, args...))
		}
	}
	is := func(types ...string) bool { return slices.Contains(types, e.Type) }
	add(e.List != "" && !is(api.EventListChange), "list %s", e.List)
	add(is(api.EventWouldDeny) && e.Setting != "", "%s", e.Setting)
	add(e.Counter != "", "%s %d against %d", e.Counter, value(e.Rate), value(e.Threshold))
	add(e.Client != "", "from %s", e.Client)
	add(e.Method != "", "%s %s%s", e.Method, e.Host, e.Path)
	add(e.UserAgent != "", "%q", e.UserAgent)
	add(is(api.EventBan, api.EventAllow) && e.ExpiresAt != nil, "for %s", span(value(e.ExpiresAt).Sub(e.Time)))
	add(is(api.EventBan) && e.ExpiresAt == nil, "permanent")
	add(e.Offence > 0, "offence %d", e.Offence)
	add(is(api.EventWouldDeny), "refusals held back: %d", e.Count)
	add(is(api.EventPreset), "gpc0 %d", e.GPC0)
	add(is(api.EventDeny), "requests: %d", e.Count)
	add(is(api.EventReject), "connections: %d", e.Count)
	add(e.Since != nil, "began %s ago", span(e.Time.Sub(value(e.Since))))
	add(e.Since != nil && e.List == "", "refusals: %d", e.Count)
	add(e.Old != "", "%s to %s", e.Old, cmp.Or(e.New, "nothing"))
	add(is(api.EventReload), "%s", map[bool]string{true: "done", false: "refused"}[value(e.Healthy)])
	add(is(api.EventBackend), "%s", map[bool]string{true: "up", false: "down"}[value(e.Healthy)])
	add(is(api.EventTraffic), "%d passed, %d denied, %d rejected, %d banned", value(e.Passed), value(e.Denied), value(e.Rejected), value(e.Banned))
	add(is(api.EventGap), "%s events were missed", cmp.Or(strings.TrimLeft(fmt.Sprint(e.Count), "0"), "some"))
	add(is(api.EventSuperseded), "lost to a change on node %s", e.Node)
	add(e.Node != "" && !is(api.EventSuperseded), "on node %s", e.Node)
	add(e.Actor != "", "by %s", e.Actor)
	add(e.Reason != "" && e.Counter == "", "%s", e.Reason)
	return strings.Join(parts, ", ")
}
