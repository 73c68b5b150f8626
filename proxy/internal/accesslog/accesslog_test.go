package accesslog

import (
	"bytes"
	"errors"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestQuotedTextIsPrintableAndReadsBack(t *testing.T) {
	var every []byte
	for c := range 256 {
		every = append(every, byte(c))
	}
	line := string(AppendQuoted(nil, "a", every, []byte(`\" b="`)))
	if strings.ContainsFunc(line, func(c rune) bool { return c < ' ' || c > '~' }) {
		t.Errorf("%q is not all printable ASCII", line)
	}
	if got, err := strconv.Unquote(strings.TrimPrefix(line, " a=")); got != string(every)+`\" b="` {
		t.Errorf("%s reads back as %q (error %v)", line, got, err)
	}
}

type writerFunc func([]byte) (int, error)

func (w writerFunc) Write(p []byte) (int, error) { return w(p) }

func TestStopWritesWhatIsLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out bytes.Buffer
		log := New(&out)
		stop := log.Start()
		log.Add([]byte("one"))
		time.Sleep(flushInterval * 3 / 2)
		log.Add([]byte("two"))
		stop()
		if out.String() != "one\ntwo\n" {
			t.Errorf("wrote %q", out.String())
		}
	})
}

func TestStuckWriterCostsLinesPastTheLimitAndHoldsUpNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		unstuck, written := make(chan struct{}), 0
		log := New(writerFunc(func(p []byte) (int, error) {
			<-unstuck
			written += bytes.Count(p, []byte("\n"))
			return len(p), nil
		}))
		stop := log.Start()
		line := make([]byte, 1023)
		log.Add(line)
		time.Sleep(2 * flushInterval)
		const fitting = maxPending / 1024
		for range fitting + 7 {
			log.Add(line)
		}
		stop()
		close(unstuck)
		synctest.Wait()
		if written != 1+fitting || log.Dropped() != 7 {
			t.Errorf("wrote %d lines and dropped %d, want %d and 7", written, log.Dropped(), 1+fitting)
		}
	})
}

func TestFailedWriteCountsItsLines(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log := New(writerFunc(func([]byte) (int, error) { return len("one\ntw"), errors.New("disk full") }))
		for _, line := range []string{"one", "two", "three"} {
			log.Add([]byte(line))
		}
		log.Start()()
		if log.Dropped() != 2 {
			t.Errorf("dropped %d lines, want 2", log.Dropped())
		}
	})
}
