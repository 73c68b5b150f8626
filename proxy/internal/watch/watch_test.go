package watch

import (
	"testing"

	"stickler/proxy/internal/rules"
	"stickler/proxy/internal/stick"
)

func TestTallyStaysTrueAndBoundedUnderManyClients(t *testing.T) {
	const clients = 50_000
	var tally Tally
	for n := range 2 * clients {
		tally.add(Client{Key: stick.Key{14: byte(n % clients >> 8), 15: byte(n % clients)}, Rejected: n%2 == 0}, &rules.Refusal{})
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
