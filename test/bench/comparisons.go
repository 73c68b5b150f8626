package main

import "context"

type comparison struct {
	name   string
	method method
}

// method is a way to measure. With an error, it returns the figures that are still sound.
type method interface {
	measure(context.Context, *rig) ([]figure, error)
}

func comparisons() []comparison {
	return []comparison{
		{"control", pairedCPU{subject: startHAProxy, baseline: startHAProxy}},
		{"proxied", pairedCPU{subject: startStickler, baseline: startHAProxy, ratio: atMost(1.1)}},
		{"allocations", allocations{perRequest: under(0.01)}},
		{"subscribers", pairedCPU{subject: startStickler, baseline: startStickler, bans: true, readers: 9, stalled: 1, ratio: atMost(1.05)}},
		{"ban-latency", banLatency{p99Millis: atMost(100)}},
		{"import", listImport{seconds: under(10)}},
		{"lists", pairedCPU{subject: startSticklerWithList, baseline: startStickler, ratio: atMost(1.05)}},
	}
}
