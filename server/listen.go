package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/net/netutil"
)

// URLFile is the file in the data directory that holds a running server's admin URL.
// The server holds an exclusive flock on it; one without is left from a crash.
const URLFile = "admin.url"

// maxAdminConns keeps the admin plane within the descriptors that the proxy
// leaves it. More connections wait in the kernel.
const maxAdminConns = 400

func listenAdmin(ctx context.Context, o *Options) (listener net.Listener, url string, err error) {
	var secure *tls.Config
	if o.AdminCert != "" || o.AdminKey != "" {
		// One file may hold both.
		cert, err := tls.LoadX509KeyPair(cmp.Or(o.AdminCert, o.AdminKey), cmp.Or(o.AdminKey, o.AdminCert))
		if err != nil {
			return nil, "", fmt.Errorf("load the admin plane's certificate and key: %w", err)
		}
		secure = &tls.Config{Certificates: []tls.Certificate{cert}, MinVersion: tls.VersionTLS12}
	}
	if listener, err = new(net.ListenConfig).Listen(ctx, "tcp", cmp.Or(o.Admin, DefaultAdmin)); err != nil {
		return nil, "", fmt.Errorf("cannot open the admin address: %w; choose another with --admin", err)
	}
	tcp, _ := listener.Addr().(*net.TCPAddr)
	address := tcp.AddrPort()
	if !address.Addr().IsLoopback() && secure == nil {
		o.Log.Warn("the admin plane is open to the network without TLS, so its token travels in the clear", "address", address)
	}
	if address.Addr().Unmap().IsUnspecified() {
		address = netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), address.Port())
	}
	listener = netutil.LimitListener(listener, maxAdminConns)
	if secure != nil {
		return tls.NewListener(listener, secure), "https://" + address.String(), nil
	}
	return listener, "http://" + address.String(), nil
}

func newAdminServer(handler http.Handler, log *slog.Logger) *http.Server {
	return &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       5 * time.Minute,
		IdleTimeout:       2 * time.Minute,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
}

// advertise lets a CLI on this machine find the server, until withdraw is called.
func advertise(o *Options, url string) (withdraw func()) {
	path := filepath.Join(o.DataDir, URLFile)
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err == nil {
		err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX) // a CLI holds it only for a moment
	}
	if err == nil {
		_, err = file.WriteString(url + "\n")
	}
	if err != nil {
		o.Log.Warn("the CLI will need --admin to find this server", "error", err)
	}
	return func() { _, _ = os.Remove(path), file.Close() } // without its lock, the file is ignored
}
