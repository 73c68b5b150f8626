// Package cluster tests fleets of the built binary from outside, against real NATS servers.
package cluster

import (
	"flag"
	"testing"

	"stickler/test/internal/harness"
)

func TestMain(m *testing.M) {
	// These tests mostly wait for heartbeats and elections, so more of them fit
	// than there are processors. A -parallel on the command line still wins.
	if err := flag.Set("test.parallel", "8"); err != nil {
		panic(err)
	}
	harness.Main(m)
}

const (
	table     = "tables/Abuse"
	entries   = table + "/entries"
	threshold = "thresholds/proxy.is_abuse"
	client    = "127.0.0.1"
	neighbour = "127.0.0.2"
	stream    = "stickler-default"
	records   = "stickler.default.records"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
