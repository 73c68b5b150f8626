package main

import (
	"context"
	"fmt"
	"time"
)

// pairedCPU compares CPU per request. Each round loads both proxies at once on one core,
// so that whatever disturbs the one disturbs the other.
type pairedCPU struct {
	subject, baseline starter
	bans              bool // both get the same stream of bans and refusals
	readers, stalled  int  // subscribers to the subject's feed
	ratio             target
}

// usage is what one proxy did in one round.
type usage struct {
	cpu      time.Duration
	requests int
}

func (u usage) microsPerRequest() float64 { return u.cpu.Seconds() * 1e6 / float64(u.requests) }

type round struct{ subject, baseline usage }

func (c pairedCPU) measure(ctx context.Context, r *rig) ([]figure, error) {
	subject, err := c.subject(ctx, r, c.bans)
	if err != nil {
		return nil, err
	}
	baseline, err := c.baseline(ctx, r, c.bans)
	if err != nil {
		return nil, err
	}
	readers, err := c.subscribe(ctx, r, subject)
	if err != nil {
		return nil, err
	}
	if _, _, err := r.loadBoth(ctx, subject, baseline, warmUp); err != nil {
		return nil, err
	}

	rounds, caused, err := c.play(ctx, r, subject, baseline)
	if err != nil {
		return nil, err
	}
	for _, reader := range readers {
		if _, err := reader.delays(ctx, caused); err != nil {
			return nil, err
		}
	}

	cpu := c.summarize(rounds, subject.name, baseline.name)
	if c.bans {
		cpu.detail += fmt.Sprintf(", %d bans each", len(caused))
	}
	return []figure{cpu}, nil
}

func (c pairedCPU) subscribe(ctx context.Context, r *rig, p *proxy) (readers []*subscriber, err error) {
	for range c.stalled {
		if err := subscribeStalled(ctx, p); err != nil {
			return nil, err
		}
	}
	readers = make([]*subscriber, c.readers)
	for i := range readers {
		if readers[i], err = r.subscribe(ctx, p); err != nil {
			return nil, err
		}
	}
	return readers, nil
}

func (c pairedCPU) play(ctx context.Context, r *rig, subject, baseline *proxy) (rounds []round, caused banTimes, err error) {
	rounds = make([]round, r.rounds)
	playAll := func() (err error) {
		for i := 0; i < len(rounds) && err == nil; i++ {
			// One wrk starts a moment before the other, so they take turns.
			if u := &rounds[i]; i%2 == 0 {
				u.subject, u.baseline, err = r.loadBoth(ctx, subject, baseline, r.duration)
			} else {
				u.baseline, u.subject, err = r.loadBoth(ctx, baseline, subject, r.duration)
			}
		}
		return err
	}
	if c.bans {
		caused, err = r.withAbuse(ctx, []*proxy{subject, baseline}, playAll)
	} else {
		err = playAll()
	}
	return rounds, caused, err
}

func (r *rig) loadBoth(ctx context.Context, first, second *proxy, d time.Duration) (usage, usage, error) {
	proxies := [2]*proxy{first, second}
	var used [2]usage
	err := together(len(proxies), func(i int) error {
		before, err := cpuTime(proxies[i].pid)
		if err != nil {
			return err
		}
		requests, err := r.load(ctx, proxies[i], d)
		if err != nil {
			return err
		}
		after, err := cpuTime(proxies[i].pid)
		used[i] = usage{after - before, requests}
		return err
	})
	return used[0], used[1], err
}

// summarize returns the median of the rounds' ratios.
func (c pairedCPU) summarize(rounds []round, subjectName, baselineName string) figure {
	var subject, baseline, ratios []float64
	for _, u := range rounds {
		s, b := u.subject.microsPerRequest(), u.baseline.microsPerRequest()
		subject, baseline, ratios = append(subject, s), append(baseline, b), append(ratios, s/b)
	}
	return figure{
		what: "CPU ratio", value: median(ratios), interval: medianInterval(ratios), target: c.ratio,
		detail: fmt.Sprintf("%s %.2f / %s %.2f µs a request", subjectName, median(subject), baselineName, median(baseline)),
	}
}
