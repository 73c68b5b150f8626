//go:build haproxy

package parity

import (
	"net/http"
	"testing"
	"time"

	"stickler/test/internal/harness"
)

const (
	period = 6 * time.Second
	// A client sends one burst in its first period, and one in its second.
	firstBurst, secondBurst = 40, 20
	// clockSlack allows for the proxies' rounding of the time.
	clockSlack = 20 * time.Millisecond
)

// expectedRate is the rate at a time since the first request, once both bursts
// are over. It never rises.
func expectedRate(age time.Duration) int {
	switch {
	case age < 2*period:
		return secondBurst + int(firstBurst*(2*period-age)/period)
	case age < 3*period:
		return int(secondBurst * (3*period - age) / period)
	}
	return 0
}

// interval holds a moment that a test can only bracket.
type interval struct{ earliest, latest time.Time }

func timed(action func()) interval {
	earliest := time.Now().Add(-clockSlack)
	action()
	return interval{earliest, time.Now().Add(clockSlack)}
}

// Each reading is held to the values that are possible between the times taken
// around it. A slow machine thus widens the bounds instead of failing the test.
func TestRateDecaysAlike(t *testing.T) {
	t.Parallel()
	proxies := startBoth(t, harness.Recipe{Origins: twoOrigins, Threshold: 1000, Period: period.String()}.Config())
	began := map[*proxy]interval{}
	for _, p := range proxies {
		began[p] = timed(func() { burst(p, 1) })
		burst(p, firstBurst-1)
		needWithin(t, began[p], period)
	}
	for _, p := range proxies {
		time.Sleep(time.Until(began[p].latest.Add(period)))
		burst(p, secondBurst)
		needWithin(t, began[p], 2*period)
	}

	for over := false; !over; time.Sleep(period / 30) {
		over = true
		for _, p := range proxies {
			var rate int
			read := timed(func() { rate = p.rate("Abuse", alice) })
			youngest, oldest := read.earliest.Sub(began[p].latest), read.latest.Sub(began[p].earliest)
			if least, most := expectedRate(oldest), expectedRate(youngest); rate < least || rate > most {
				t.Errorf("%s reads %d after %v to %v, want %d to %d", p.name, rate, youngest, oldest, least, most)
			}
			over = over && youngest > 3*period
		}
	}
}

func burst(p *proxy, requests int) {
	p.t.Helper()
	conn := p.Dial(alice)
	defer conn.Close()
	for range requests {
		if reply := conn.Get(); reply.Status != http.StatusOK {
			p.t.Fatalf("%s gave %s, want 200", p.name, reply)
		}
	}
}

func needWithin(t *testing.T, began interval, limit time.Duration) {
	t.Helper()
	if took := time.Since(began.earliest); took > limit {
		t.Skipf("the machine stalled: a burst ended after %v, outside its period", took)
	}
}
