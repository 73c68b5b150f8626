package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"time"
)

// client is one keep-alive connection from a chosen loopback address.
type client struct {
	net.Conn
	replies *bufio.Reader
}

func dial(ctx context.Context, from netip.Addr, address string) (*client, error) {
	dialer := net.Dialer{Timeout: patience, LocalAddr: &net.TCPAddr{IP: from.AsSlice()}}
	conn, err := dialer.DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	conn.SetDeadline(time.Now().Add(patience))
	return &client{conn, bufio.NewReader(conn)}, nil
}

// expect makes a request. A 200 must also carry the origin's body.
func (c *client) expect(status int) error {
	if _, err := io.WriteString(c, "GET / HTTP/1.1\r\nHost: bench\r\n\r\n"); err != nil {
		return err
	}
	response, err := http.ReadResponse(c.replies, nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	if response.StatusCode != status || status == http.StatusOK && string(body) != originBody {
		return fmt.Errorf("got status %d and body %q, want status %d", response.StatusCode, body, status)
	}
	return nil
}

// probe makes one request from wrk's address, which must reach the origin.
func probe(ctx context.Context, address string) error {
	c, err := dial(ctx, netip.AddrFrom4([4]byte{127, 0, 0, 1}), address)
	if err != nil {
		return err
	}
	defer c.Close()
	return c.expect(http.StatusOK)
}
