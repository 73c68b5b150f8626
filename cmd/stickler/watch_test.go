package main

import (
	"context"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/gorilla/websocket"
)

func TestWatchTriesAgainWhileTheFeedIsUnavailable(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	var calls atomic.Int32
	admin := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch calls.Add(1) {
		case 1:
			if conn, err := new(websocket.Upgrader).Upgrade(w, r, nil); err == nil {
				conn.Close()
			}
		case 2:
			http.Error(w, `{"detail": "no more feeds can be opened now"}`, http.StatusServiceUnavailable)
		default:
			interrupt()
		}
	}))
	defer admin.Close()
	t.Setenv("STICKLER_TOKEN", "any")
	watch := watchCommand{remoteFlags: remoteFlags{Admin: admin.URL, DataDir: t.TempDir()}}
	if err := watch.Run(ctx); err != nil {
		t.Errorf("watch gave up: %v", err)
	}
}
