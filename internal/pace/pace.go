// Package pace lets long work give way to requests.
//
// Go asks the poller for news only when no goroutine can run, or after 10 ms. So on
// a busy processor, work that never blocks holds requests up for that long, and
// runtime.Gosched does not help. Waiting for a pipe does.
package pace

import (
	"os"
	"runtime"
	"time"
)

const shortestTurn = 50 * time.Microsecond

// Pacer divides one goroutine's work into turns. The zero value takes half of a busy processor.
type Pacer struct {
	// Behind is how many times longer than the work the others may run.
	Behind int
	// Patience, if set, is how long after the first Step the work stops giving way.
	Patience time.Duration

	start   time.Time
	turnEnd time.Duration // since start
}

// Background returns a Pacer for work that should not show in requests' latency.
func Background() Pacer { return Pacer{Behind: 16} }

// Step gives way if the turn is over. The caller holds no lock that a request needs.
func (p *Pacer) Step() {
	if p.start.IsZero() {
		p.start, p.turnEnd = time.Now(), shortestTurn
	}
	before := time.Since(p.start)
	if before < p.turnEnd || p.Patience != 0 && before > p.Patience {
		return
	}
	giveWay()
	after := time.Since(p.start)
	p.turnEnd = after + max(shortestTurn, (after-before)/time.Duration(max(p.Behind, 1)))
}

// The pipe is made at start, while there are descriptors to be had.
var (
	pipeOut, pipeIn, _ = os.Pipe()
	pipeInFD           = pipeIn.Fd()
	// queue lends it in order. Its own lock would starve a goroutine, which would then take a very long turn.
	queue = make(chan struct{}, 1)
)

// giveWay returns once the poller has been asked.
func giveWay() {
	queue <- struct{}{}
	defer func() { <-queue }()
	raw, err := pipeOut.SyscallConn()
	if err != nil {
		runtime.Gosched()
		return
	}
	sent := false
	_ = raw.Read(func(fd uintptr) (done bool) { // it fails only on a closed pipe
		if sent {
			takeToken(fd)
			return true
		}
		sent = putToken(pipeInFD)
		return !sent
	})
}
