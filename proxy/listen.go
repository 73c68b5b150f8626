package proxy

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"syscall"

	"stickler/proxy/internal/config"
	"stickler/proxy/internal/relay"
	"stickler/proxy/internal/socket"
)

type listener struct {
	*socket.Listener
	front   *relay.Frontend
	address string
}

// Listener is an address that a frontend listens on.
type Listener struct {
	Frontend, Address string
}

// Listen opens every bind address, or none. Connections wait in the kernel
// until Serve.
func (p *Proxy) Listen(ctx context.Context) error {
	for _, s := range p.config.Sections {
		front := &relay.Frontend{Section: s, Rules: p.program.Frontends[s]}
		for _, bind := range s.Binds {
			l, err := listen(ctx, bind)
			if err != nil {
				p.Close()
				return fmt.Errorf("%s: cannot listen on %s: %w", bind.Where(), bind.String(), err)
			}
			l.front = front
			p.listeners = append(p.listeners, l)
		}
	}
	return nil
}

func listen(ctx context.Context, bind config.Bind) (listener, error) {
	network := "tcp"
	if addr, _ := netip.ParseAddr(bind.Host); addr.Is4() {
		network = "tcp4" // or 0.0.0.0 would take IPv6 too
	} else if bind.V6Only {
		network = "tcp6"
	}
	var lc net.ListenConfig
	lc.SetMultipathTCP(false) // Go's default for listeners; it costs CPU and hides socket options
	l, err := lc.Listen(ctx, network, bind.String())
	if cause, ok := errors.AsType[*os.SyscallError](err); ok {
		switch err = cause.Err; {
		case errors.Is(err, syscall.EADDRINUSE):
			err = fmt.Errorf("%w; stop the program that holds the port, or use another", err)
		case errors.Is(err, syscall.EACCES):
			err = fmt.Errorf("%w; a port below 1024 needs root or CAP_NET_BIND_SERVICE", err)
		}
	}
	if err != nil {
		return listener{}, err
	}
	tcp, _ := l.(*net.TCPListener)
	address := tcp.Addr().String()
	sock, err := socket.NewListener(tcp)
	return listener{Listener: sock, address: address}, err
}

// Listeners returns what Listen opened.
func (p *Proxy) Listeners() []Listener {
	listeners := make([]Listener, len(p.listeners))
	for i, l := range p.listeners {
		listeners[i] = Listener{l.front.Name, l.address}
	}
	return listeners
}

// Close closes the listeners. Serve does so itself.
func (p *Proxy) Close() {
	for _, l := range p.listeners {
		_ = l.Close() // nothing is lost with a listener, and it may be closed already
	}
}

// defaultMaxConn gives each client two descriptors, its own and one upstream,
// and leaves some for the database and the admin plane.
func defaultMaxConn() int {
	const reserved, most = 512, 1_000_000
	limit := syscall.Rlimit{Cur: 1024}
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) // it cannot fail for a valid resource
	return max((int(min(limit.Cur, 2*most+reserved))-reserved)/2, 16)
}
