package main

import (
	"io"
	"log/slog"
	"net"
	"os"
	"time"
)

// notifyReady tells systemd, if that waits for it, that the start is complete. See sd_notify(3).
func notifyReady(log *slog.Logger) {
	path := os.Getenv("NOTIFY_SOCKET")
	if path == "" {
		return
	}
	conn, err := net.DialUnix("unixgram", nil, &net.UnixAddr{Name: path})
	if err == nil {
		defer conn.Close()                                         //nolint:errcheck // a datagram has left by then
		_ = conn.SetWriteDeadline(time.Now().Add(5 * time.Second)) // the write reports any trouble
		_, err = io.WriteString(conn, "READY=1")
	}
	if err != nil {
		log.Warn("cannot tell systemd that Stickler is ready", "error", err)
	}
}
