package proxy

import (
	"cmp"
	"net"
	"time"

	"stickler/proxy/internal/config"
	"stickler/proxy/internal/relay"
	"stickler/proxy/internal/upstream"
	"stickler/proxy/internal/watch"
)

const defaultConnectTimeout = 10 * time.Second

// Backend is a group of servers.
type Backend struct {
	Name    string
	Servers []Server
}

// Server is the state of one origin. Its health is that of the last connect.
type Server struct {
	// Address is host:port, as in the config.
	Name, Address string
	// Since is when it last went up or down, or the zero time before the first connect.
	Since time.Time
	// Err is why it is down, or nil.
	Err error
	// Active and Idle count connections to it.
	Active, Idle int
	// Responses counts its response heads, which took ResponseSeconds in all.
	Responses       uint64
	ResponseSeconds float64
	// ResponsesWithin counts those that took at most each of some durations.
	ResponsesWithin map[time.Duration]uint64
}

// Backends returns the backends that have servers, in the order of the config.
func (p *Proxy) Backends() (backends []Backend) {
	for _, b := range p.relay.Backends {
		backend := Backend{Name: b.Name}
		for _, s := range b.Servers {
			server := Server{Name: s.Name, Address: config.Address{Host: s.Host, Port: s.Port}.String()}
			server.Since, server.Err = s.Health()
			server.Active, server.Idle = s.Connections()
			server.Responses, server.ResponseSeconds, server.ResponsesWithin = s.Latency.Read()
			backend.Servers = append(backend.Servers, server)
		}
		if backend.Servers != nil {
			backends = append(backends, backend)
		}
	}
	return backends
}

func newBackend(s *config.Section, w *watch.Watch) *relay.Backend {
	backend := &upstream.Backend{Name: s.Name, ConnectTimeout: cmp.Or(s.Timeouts.Connect, defaultConnectTimeout)}
	for _, server := range s.Servers {
		backend.Servers = append(backend.Servers, upstream.NewServer(upstream.ServerConfig{
			Name: server.Name, Host: server.Host, Port: server.Port, Resolver: net.DefaultResolver,
			OnHealth: func(err error) { w.Offer(&watch.Health{Backend: s.Name, Server: server.Name, Err: err}) },
		}))
	}
	return &relay.Backend{Backend: backend, Settings: s.Settings}
}
