// Package accesslog writes one logfmt line for each request, without ever
// making a request wait for the writer.
package accesslog

import (
	"bytes"
	"io"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

const (
	maxPending    = 4 << 20 // bytes; lines past it are dropped and counted
	flushInterval = 50 * time.Millisecond
)

// Log buffers lines for a writer.
type Log struct {
	out     io.Writer
	dropped atomic.Uint64

	mu      sync.Mutex
	pending []byte
}

// New returns a Log, which writes nothing until Start.
func New(out io.Writer) *Log { return &Log{out: out} }

// Add queues a line, which has no line end.
func (l *Log) Add(line []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.pending)+len(line) >= maxPending {
		l.dropped.Add(1)
		return
	}
	l.pending = append(append(l.pending, line...), '\n')
}

// Dropped counts the lines lost to a writer that was too slow or failed.
func (l *Log) Dropped() uint64 { return l.dropped.Load() }

// Start writes lines until stop is called, and then the rest. stop does not
// wait long for that: a writer that is stuck must not hold up an exit.
func (l *Log) Start() (stop func()) {
	stopping, done := make(chan struct{}), make(chan struct{})
	go func() {
		l.run(stopping)
		close(done)
	}()
	return func() {
		close(stopping)
		select {
		case <-done:
		case <-time.After(time.Second):
		}
	}
}

func (l *Log) run(stopping <-chan struct{}) {
	ticker := time.NewTicker(flushInterval)
	defer ticker.Stop()
	var batch []byte
	for last := false; !last; {
		select {
		case <-ticker.C:
		case <-stopping:
			last = true
		}
		l.mu.Lock()
		batch, l.pending = l.pending, batch[:0]
		l.mu.Unlock()
		if len(batch) > 0 {
			n, _ := l.out.Write(batch)
			l.dropped.Add(uint64(bytes.Count(batch[n:], []byte("\n"))))
		}
	}
}

// AppendWord appends a field whose value needs no quotes.
func AppendWord(line []byte, name, value string) []byte {
	return append(appendName(line, name), value...)
}

// AppendNumber appends a numeric field.
func AppendNumber(line []byte, name string, value int64) []byte {
	return strconv.AppendInt(appendName(line, name), value, 10)
}

// AppendQuoted appends a field of text from outside. All but printable ASCII
// is escaped, so the text can neither forge a field nor act on a terminal.
func AppendQuoted[Text string | []byte](line []byte, name string, parts ...Text) []byte {
	const hex = "0123456789abcdef"
	line = append(appendName(line, name), '"')
	for _, part := range parts {
		for i := range len(part) {
			switch c := part[i]; {
			case c == '"' || c == '\\':
				line = append(line, '\\', c)
			case c < ' ' || c > '~':
				line = append(line, '\\', 'x', hex[c>>4], hex[c&15])
			default:
				line = append(line, c)
			}
		}
	}
	return append(line, '"')
}

func appendName(line []byte, name string) []byte {
	return append(append(append(line, ' '), name...), '=')
}
