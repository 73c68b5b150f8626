package proxy

import (
	"time"
)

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
		for _, s := range b.Servers() {
			server := Server{Name: s.Name, Address: s.Address.String()}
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
