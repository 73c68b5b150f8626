package main

import (
	"context"
	"fmt"
	"net/http"
	"net/netip"
	"os"
	"time"

	"stickler/api"
	"stickler/test/internal/natstest"
)

const fleetSize = 3

// fleet starts three Sticklers on one core. The first stands for them all.
func fleet(s site, name string, flags func(node int) []string) starter {
	return func(ctx context.Context, r *rig) (first *proxy, err error) {
		var all []*proxy
		for node := range fleetSize {
			s.flags = flags(node)
			p, err := stickler(s)(ctx, r)
			if err != nil {
				return nil, err
			}
			all = append(all, p)
		}
		all[0].name, all[0].others = name, all[1:]
		return all[0], nil
	}
}

func (p *proxy) nodes() []*proxy { return append([]*proxy{p}, p.others...) }

func alone(s site) starter { return fleet(s, "alone", func(int) []string { return nil }) }

// clustered joins a fleet through three NATS servers, which share the load's core.
func clustered(s site) starter {
	return func(ctx context.Context, r *rig) (*proxy, error) {
		dir, err := os.MkdirTemp(r.dir, "nats")
		if err != nil {
			return nil, err
		}
		servers, err := natstest.Start(dir, natstest.Options{Servers: 3, Prefix: []string{r.taskset, "-c", r.loadCores}})
		if err != nil {
			return nil, err
		}
		r.running.Go(func() {
			<-ctx.Done()
			servers.Close()
		})
		p, err := fleet(s, "clustered", func(node int) []string {
			return []string{"--cluster", servers.URL(), "--node", fmt.Sprint("node", node)}
		})(ctx, r)
		if err != nil {
			return nil, err
		}
		p.nats = servers
		return p, eventually(ctx, func() error {
			_, err := p.traffic(ctx)
			return err
		})
	}
}

// onEveryNode loads all of a fleet, so that each node receives the counts of the others.
func onEveryNode(load workload) workload {
	return func(ctx context.Context, r *rig, p *proxy, d time.Duration) (sum work, err error) {
		each := make([]work, fleetSize)
		err = together(fleetSize, func(i int) (err error) {
			each[i], err = load(ctx, r, p.nodes()[i], d)
			return err
		})
		for _, w := range each {
			sum.Requests += w.Requests
		}
		return sum, err
	}
}

// clusterTraffic is what the nodes of a cluster have sent in all, and what that has cost.
type clusterTraffic struct {
	records, counts, bytes float64
	nodesCPU, natsCPU      time.Duration
	at                     time.Time
}

// traffic fails unless every node is live and hears the others.
func (p *proxy) traffic(ctx context.Context) (t clusterTraffic, err error) {
	for _, node := range p.nodes() {
		status, err := ask[api.Status](ctx, node, http.MethodGet, "/status", nil)
		if err != nil {
			return t, err
		}
		c := status.Cluster
		if c.State != api.NodeLive || len(c.Nodes) != fleetSize {
			return t, fmt.Errorf("%s is %s and knows %d nodes: %v", c.Node, c.State, len(c.Nodes), status.Warnings)
		}
		t.records, t.counts, t.bytes = t.records+float64(c.Totals.RecordsSent), t.counts+float64(c.Totals.CountsSent), t.bytes+float64(c.Totals.BytesSent)
	}
	for _, server := range p.nats.Servers {
		used, err := cpuTime(server.PID())
		if t.natsCPU += used; err != nil {
			return t, err
		}
	}
	used, err := account(p)
	t.nodesCPU, t.at = used.cpu, time.Now()
	return t, err
}

// trafficDuring reports what each node sends while work runs.
func (p *proxy) trafficDuring(ctx context.Context, what string, work func() error) (figure, error) {
	before, err := p.traffic(ctx)
	if err == nil {
		err = work()
	}
	if err != nil {
		return figure{}, err
	}
	after, err := p.traffic(ctx)
	nodeSeconds := fleetSize * after.at.Sub(before.at).Seconds()
	return figure{what: what, value: (after.bytes - before.bytes) / 1e3 / nodeSeconds, detail: fmt.Sprintf(
		"a node sends %.0f counts and %.1f records a second, and takes %.2f%% of a core; NATS takes %.2f%% for each node",
		(after.counts-before.counts)/nodeSeconds, (after.records-before.records)/nodeSeconds,
		100*(after.nodesCPU-before.nodesCPU).Seconds()/nodeSeconds, 100*(after.natsCPU-before.natsCPU).Seconds()/nodeSeconds,
	)}, err
}

// inCluster compares three nodes of a cluster with three that are alone.
type inCluster struct {
	site  site
	load  workload
	ratio target
}

func (c inCluster) measure(ctx context.Context, r *rig) (figures []figure, err error) {
	v := versus{subject: clustered(c.site), baseline: alone(c.site), load: onEveryNode(c.load), readings: []reading{cpuPerRequest(c.ratio)}}
	subject, baseline, err := v.start(ctx, r)
	if err != nil {
		return nil, err
	}
	traffic, err := subject.trafficDuring(ctx, "kB/s sent", func() (err error) {
		figures, err = v.play(ctx, r, subject, baseline)
		return err
	})
	if err != nil {
		return nil, err
	}
	return append(figures, traffic), nil
}

// clusterLatency times bans while every node is loaded, from the sending of the request that causes one
// until the last node has announced it. A node announces a ban once that is in force, which is checked afterwards.
type clusterLatency struct{ p99Millis target }

func (c clusterLatency) measure(ctx context.Context, r *rig) ([]figure, error) {
	p, err := clustered(site{bans: true})(ctx, r)
	if err != nil {
		return nil, err
	}
	length, readers := time.Duration(r.rounds)*r.duration, make([]*subscriber, fleetSize)
	idle, err := p.trafficDuring(ctx, "idle kB/s sent", func() error {
		pause(ctx, length/2)
		return nil
	})
	for i := 0; err == nil && i < fleetSize; i++ {
		readers[i], err = r.subscribe(ctx, p.nodes()[i])
	}
	if err != nil {
		return nil, err
	}
	var load work
	var caused banTimes
	busy, err := p.trafficDuring(ctx, "kB/s sent", func() (err error) {
		caused, err = withAbuse(ctx, []*proxy{p}, func() (err error) {
			load, err = onEveryNode(keepAlive)(ctx, r, p, length)
			return err
		})
		return err
	})
	if err != nil {
		return nil, err
	}
	var slowest []float64
	for key, sent := range caused {
		slowest = append(slowest, 0)
		for i, reader := range readers {
			delay, err := reader.delays(ctx, banTimes{key: sent})
			if err == nil {
				err = expectRejection(ctx, netip.MustParseAddr(key), p.nodes()[i].address)
			}
			if err != nil {
				return nil, err
			}
			slowest[len(slowest)-1] = max(slowest[len(slowest)-1], delay[0])
		}
	}
	return []figure{{
		what: "p99 ms", value: percentile(slowest, 99), target: c.p99Millis,
		detail: fmt.Sprintf("p50 %.1f ms, %d bans, under %.0f requests a second", median(slowest), len(slowest), load.Requests/length.Seconds()),
	}, busy, idle}, nil
}

// clusterCatchUp times a new node from its start until it has every ban, with no other node running.
type clusterCatchUp struct{ bans uint32 }

func (c clusterCatchUp) measure(ctx context.Context, r *rig) ([]figure, error) {
	p, err := clustered(site{})(ctx, r)
	if err != nil {
		return nil, err
	}
	hasAll := func(node *proxy) error {
		return eventually(ctx, func() error {
			table, err := node.table(ctx)
			if err == nil && table.Banned != int(c.bans) {
				err = fmt.Errorf("a node has %d of %d bans", table.Banned, c.bans)
			}
			return err
		})
	}
	before, err := p.traffic(ctx)
	if err == nil {
		err = p.presetAll(ctx, callers{firstNamed, c.bans}, "1h")
	}
	if err == nil {
		err = together(fleetSize, func(i int) error { return hasAll(p.nodes()[i]) })
	}
	if err != nil {
		return nil, err
	}
	after, err := p.traffic(ctx)
	if err != nil {
		return nil, err
	}
	for _, node := range p.nodes() {
		node.stop()
	}
	start := time.Now()
	fresh, err := stickler(site{flags: []string{"--cluster", p.nats.URL(), "--node", "fresh"}})(ctx, r)
	if err == nil {
		err = hasAll(fresh)
	}
	if err != nil {
		return nil, err
	}
	return []figure{{what: "seconds", value: time.Since(start).Seconds(), detail: fmt.Sprintf("%d bans of %.0f bytes each, which reached three nodes in %.1f s",
		c.bans, (after.bytes-before.bytes)/(after.records-before.records), after.at.Sub(before.at).Seconds())}}, nil
}
