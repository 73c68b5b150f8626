package relay

import (
	"cmp"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"stickler/proxy/internal/clock"
	"stickler/proxy/internal/http1"
	"stickler/proxy/internal/socket"
)

// tunnel copies bytes both ways after a 101, until both sides have closed, one
// fails, or neither has sent anything for the timeout.
type tunnel struct {
	timeout time.Duration
	active  atomic.Int64 // a clock.Time
}

func (c *conn) tunnel(x *exchange) {
	req := c.req
	req.log.status = x.head.Status
	x.out = append(x.head.AppendForward(x.out[:0], http1.NoBody), "\r\n"...)
	if !c.send(x.out) {
		return
	}
	client, server := c.front.Timeouts.Client, req.backend.Timeouts.Server
	t := tunnel{timeout: cmp.Or(req.backend.Timeouts.Tunnel, min(client, server), client, server)}
	var wg sync.WaitGroup
	wg.Go(func() { t.copy(x.origin.Conn, c.sock, &req.stream) })
	req.log.bytes += t.copy(c.sock, x.origin.Conn, &x.stream)
	wg.Wait()
}

// copy starts with what s already holds, and returns how much it wrote.
func (t *tunnel) copy(to, from *socket.Conn, s *stream) (written int64) {
	var err error
	for data := s.unread(); err == nil; {
		t.active.Store(int64(clock.Now()))
		if err = to.Write(data, t.timeout); err == nil {
			written += int64(len(data))
			data, err = t.read(from, s.buf)
		} else if !socket.IsTimeout(err) {
			return written // that side has gone; the other copy passes on its last words and ends
		}
	}
	if errors.Is(err, io.EOF) && !from.Reads.Interrupted() {
		to.CloseWrite()
	} else {
		to.Shutdown()
		from.Shutdown()
	}
	return written
}

func (t *tunnel) read(from *socket.Conn, buf []byte) ([]byte, error) {
	for timeout := t.timeout; ; {
		n, err := from.Read(buf, timeout)
		timeout = t.timeout - clock.Now().Sub(clock.Time(t.active.Load()))
		if !socket.IsTimeout(err) || from.Reads.Interrupted() || timeout <= 0 {
			return buf[:n], err
		}
	}
}
