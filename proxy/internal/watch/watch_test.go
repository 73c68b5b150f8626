package watch

import (
	"net/netip"
	"testing"

	"stickler/proxy/internal/stick"
)

func TestTallyStaysTrueAndBoundedUnderManyClients(t *testing.T) {
	const clients = 50_000
	var tally Tally
	for n := range 2 * clients {
		tally.Add(Client{Key: stick.Key{14: byte(n % clients >> 8), 15: byte(n % clients)}, Rejected: n%2 == 0}, Refusals{Count: 1})
	}
	named, denied, rejected := tally.Take()
	for client, r := range named {
		if client.Rejected {
			rejected += r.Count
		} else {
			denied += r.Count
		}
	}
	if len(named) != tallyShards*clientsPerShard || denied != clients || rejected != clients {
		t.Errorf("%d clients named, %d denied and %d rejected", len(named), denied, rejected)
	}
	if named, denied, rejected = tally.Take(); len(named) != 0 || denied+rejected != 0 {
		t.Error("Take left something behind")
	}
}

func TestAFullQueueCountsWhatItLoses(t *testing.T) {
	w := New()
	for range queueLength + 3 {
		w.Offer(&Health{})
	}
	if w.Lost() != 3 {
		t.Errorf("lost = %d, want 3", w.Lost())
	}
}

func TestAFunnelIsOnePrivateAddressWithNearlyAllTheTraffic(t *testing.T) {
	for _, c := range []struct {
		address          string
		requests, others uint64 // each so many requests come from elsewhere
		want             bool
	}{
		{"172.17.0.1", 600, 101, true},
		{"100.64.3.3", 600, 101, true},
		{"172.17.0.1", 100, 101, false},
		{"172.17.0.1", 600, 7, false},
		{"203.0.113.7", 600, 101, false},
	} {
		var crowd Crowd
		for n := range c.requests {
			client := netip.MustParseAddr(c.address)
			if n%c.others == 0 {
				client = netip.AddrFrom4([4]byte{10, 0, 0, byte(n)})
			}
			crowd.Note(n, client)
		}
		if addr, found := crowd.Funnel(); found != c.want || found && addr.String() != c.address {
			t.Errorf("%+v: got %v, %t", c, addr, found)
		}
	}
}
