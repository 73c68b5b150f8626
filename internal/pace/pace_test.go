package pace

import (
	"io"
	"os"
	"runtime"
	"sync/atomic"
	"testing"
	"time"
)

// stepsUntilRead counts the turns that a busy goroutine takes, on one processor, before one that waits for input gets it.
func stepsUntilRead(t *testing.T, p *Pacer, limit int) (steps int) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	out, in, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer out.Close()
	var read atomic.Bool
	go func() {
		_, _ = io.ReadAll(out)
		read.Store(true)
	}()
	time.Sleep(time.Millisecond) // it is now waiting
	in.Close()
	for ; !read.Load() && steps < limit; steps++ {
		for start := time.Now(); time.Since(start) <= shortestTurn; {
			continue
		}
		p.Step()
	}
	return steps
}

func TestAGoroutineWithInputRunsWithinAFewTurns(t *testing.T) {
	// Without giving way it would take the scheduler's 10 ms, or 200 turns.
	if steps := stepsUntilRead(t, &Pacer{Behind: 1 << 20}, 1000); steps > 10 {
		t.Errorf("it ran after %d turns", steps)
	}
}

func TestWorkThatHasLostPatienceKeepsItsTurn(t *testing.T) {
	p := Pacer{Patience: time.Nanosecond}
	stepsUntilRead(t, &p, 5)
	if p.turnEnd != shortestTurn {
		t.Errorf("it gave way, and has a turn until %v", p.turnEnd)
	}
}

func TestAsideLendsASecondProcessorOnlyToOne(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for before, want := range map[int]int{1: 2, 3: 3} {
		runtime.GOMAXPROCS(before)
		var during int
		Aside(func() { during = runtime.GOMAXPROCS(0) })
		if after := runtime.GOMAXPROCS(0); during != want || after != before {
			t.Errorf("%d processors became %d, and then %d", before, during, after)
		}
	}
}
