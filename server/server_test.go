package server

import (
	"context"
	"log/slog"
	"testing"

	"stickler/proxy"
)

func TestShutdownDuringTheStartIsNoError(t *testing.T) {
	p, problems := proxy.New(proxy.Options{Config: "frontend proxy\n mode http\n bind 127.0.0.1:0\n http-request deny\n"})
	if p == nil {
		t.Fatal(problems)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := Run(ctx, Options{Proxy: p, DataDir: t.TempDir(), Admin: "127.0.0.1:0", Log: slog.New(slog.DiscardHandler)}); err != nil {
		t.Error(err)
	}
}
