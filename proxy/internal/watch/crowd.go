package watch

import (
	"net/netip"
	"sync"
)

const (
	// crowdStride keeps most requests off the lock.
	crowdStride  = 4
	crowdSamples = 128
	// nearlyAll leaves room for a few health checks and operators.
	nearlyAll = crowdSamples * 95 / 100
)

// Crowd samples who the recent clients were.
type Crowd struct {
	mu      sync.Mutex
	samples [crowdSamples]netip.Addr
	next    int
}

// Note is told of the nth request, or the nth rejected connection.
func (c *Crowd) Note(n uint64, client netip.Addr) {
	if n%crowdStride == 0 {
		c.mu.Lock()
		c.samples[c.next], c.next = client, (c.next+1)%crowdSamples
		c.mu.Unlock()
	}
}

// Funnel returns the private address that nearly all recent traffic came from,
// if there is one. It is most likely a balancer or a NAT, with a crowd behind it.
func (c *Crowd) Funnel() (addr netip.Addr, found bool) {
	c.mu.Lock()
	samples := c.samples
	c.mu.Unlock()
	lead := 0
	for _, sample := range samples { // a majority, if there is one, ends in the lead
		if lead == 0 {
			addr = sample
		}
		if lead--; sample == addr {
			lead += 2
		}
	}
	count := 0
	for _, sample := range samples {
		if sample == addr {
			count++
		}
	}
	return addr, count >= nearlyAll && (addr.IsPrivate() || addr.IsLoopback() || addr.IsLinkLocalUnicast() || sharedSpace.Contains(addr))
}

// sharedSpace is RFC 6598's, which carriers and container networks use.
var sharedSpace = netip.MustParsePrefix("100.64.0.0/10")
