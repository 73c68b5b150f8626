package relay

import (
	"context"
	"sync/atomic"

	"stickler/proxy/internal/config"
)

// maxSpare bounds the goroutines that wait for a listener's next connection.
const maxSpare = 128

// crew is the goroutines that serve one listener's connections. One that has finished
// takes the next, because growing a new one's stack is a twentieth of a short connection's cost.
type crew struct {
	relay *Relay
	jobs  chan job // closed with the listener
	spare atomic.Int32
}

type job struct {
	ctx  context.Context // the connection's own
	conn *conn
	bind *config.Bind
}

func (w *crew) assign(j job) {
	select {
	case w.jobs <- j:
	default:
		w.relay.running.Add(1)
		go w.work(j)
	}
}

func (w *crew) work(j job) {
	defer w.relay.running.Done()
	for more := true; more; j, more = w.next() {
		j.conn.run(j.ctx, j.bind)
	}
}

func (w *crew) next() (j job, more bool) {
	defer w.spare.Add(-1)
	if w.spare.Add(1) <= maxSpare {
		j, more = <-w.jobs
	}
	return j, more
}
