package stick

import (
	"net/netip"

	"stickler/proxy/internal/clock"
)

// AddRefusals notes refusals that were made elsewhere. They are no attempts: no end slides, and no rate rises.
func (t *Table) AddRefusals(key Key, n uint64, now clock.Time) {
	s := t.lock(key)
	defer s.mu.Unlock()
	if i := s.find(key, now); i != 0 && s.flag(i) != nil {
		f := s.flag(i)
		f.refused += n
		f.drifted = true
	}
}

// Exactly returns the range of the addresses whose Key is key, if they make up
// one. They do not for an address that was counted apart from its network, nor
// for a network with loopback or NAT64 addresses in it.
func (k Keying) Exactly(key Key) (p netip.Prefix, exact bool) {
	p = k.Prefix(key)
	return p, k.Key(p.Addr()) == key && (p.IsSingleIP() || !p.Contains(netip.IPv6Loopback()) && !p.Overlaps(nat64))
}
