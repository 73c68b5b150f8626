package natstest

import (
	"fmt"
	"math/rand/v2"
	"net"
)

// The system hands out ports above this range, so no outgoing connection and
// no listener on port 0 can take a server's port while the server is down.
const firstPort, portCount = 20000, 12000

// port is a TCP port on loopback. Holding the UDP port of the same number keeps
// other users of this package off it, in any process.
type port struct {
	address string
	claim   net.PacketConn
}

func claimPort() (p port, err error) {
	for range 100 {
		p.address = fmt.Sprint("127.0.0.1:", firstPort+rand.N(portCount))
		if p.claim, err = net.ListenPacket("udp", p.address); err != nil {
			continue
		}
		var listener net.Listener
		if listener, err = net.Listen("tcp", p.address); err == nil {
			return p, listener.Close()
		}
		p.release()
	}
	return port{}, fmt.Errorf("find a free port: %w", err)
}

func (p port) release() { p.claim.Close() }
