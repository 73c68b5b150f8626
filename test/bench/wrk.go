package main

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"time"
)

const connections = 64

// load runs wrk against a proxy, and returns how many requests were answered.
func (r *rig) load(ctx context.Context, p *proxy, d time.Duration) (requests int, err error) {
	ctx, cancel := context.WithTimeout(ctx, d+patience)
	defer cancel()
	output, err := r.pinned(ctx, r.loadCore, r.wrk,
		"-t1", "-c"+strconv.Itoa(connections), "-d"+strconv.Itoa(int(d.Seconds())), "http://"+p.address+"/").CombinedOutput()
	if err != nil {
		return 0, fmt.Errorf("run wrk against %s: %w: %s", p.name, err, output)
	}
	if requests, err = parseWrk(string(output)); err != nil {
		return 0, fmt.Errorf("load %s: %w", p.name, err)
	}
	return requests, nil
}

var (
	wrkRequests = regexp.MustCompile(`(?m)^\s*([1-9]\d*) requests in `)
	// wrk prints these lines only if a count is above zero.
	wrkFailure = regexp.MustCompile(`(?:Socket errors|Non-2xx or 3xx responses):.*`)
)

func parseWrk(output string) (requests int, err error) {
	if failures := wrkFailure.FindAllString(output, -1); failures != nil {
		return 0, fmt.Errorf("wrk reports %q", failures)
	}
	match := wrkRequests.FindStringSubmatch(output)
	if match == nil {
		return 0, fmt.Errorf("wrk reports no answered request: %s", output)
	}
	return strconv.Atoi(match[1])
}
