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
	conn *conn
	bind *config.Bind
}

func (w *crew) assign(ctx context.Context, j job) {
	select {
	case w.jobs <- j:
	default:
		w.relay.running.Add(1)
		go w.work(ctx, j)
	}
}

func (w *crew) work(ctx context.Context, j job) {
	r := w.relay
	defer r.running.Done()
	for more := true; more; j, more = w.next() {
		j.conn.run(ctx, j.bind)
		r.mu.Lock()
		delete(r.conns, j.conn)
		r.mu.Unlock()
	}
}

func (w *crew) next() (j job, more bool) {
	defer w.spare.Add(-1)
	if w.spare.Add(1) <= maxSpare {
		j, more = <-w.jobs
	}
	return j, more
}
