package auth

import (
	"fmt"
	"net/netip"
	"testing"
)

func visit(d *Door, network string) (v, yielder *visitor) {
	v = &visitor{door: d, network: netip.MustParsePrefix(network)}
	return v, d.enter(v)
}

const here, there = "192.0.2.1/32", "2001:db8::/64"

func TestTheOldestOfTheBusiestNetworkGivesWay(t *testing.T) {
	d := NewDoor(nil, 3)
	visit(d, here)
	oldest, _ := visit(d, there)
	next, _ := visit(d, there)
	for range 10 {
		newest, yielder := visit(d, there)
		if yielder != oldest {
			t.Fatalf("a connection from %v gave way, and not the oldest from %v", yielder.network, there)
		}
		oldest, next = next, newest
	}
}

func TestABrowserOutlastsIdleConnectionsFromManyNetworks(t *testing.T) {
	const browser = 6
	for _, limit := range []int{16, 400} {
		d := NewDoor(nil, limit)
		for i := range limit {
			visit(d, fmt.Sprintf("2001:db8:0:%x::/64", i))
		}
		for i := range browser {
			if v, yielder := visit(d, here); yielder.network == v.network {
				t.Fatalf("with %d places, the browser's connection %d cost it an earlier one", limit, i+1)
			}
		}
	}
}

func TestOnlyTheAdminTokenCanShieldEveryPlace(t *testing.T) {
	for role, wantRoom := range map[Role]bool{Admin: false, Reader: true} {
		d := NewDoor(nil, 4)
		for range 2 { // the second round needs what the first has given back
			var ends []func()
			for range 4 {
				v, _ := visit(d, here)
				ends = append(ends, Shield(WithConn(t.Context(), v), role))
			}
			v, yielder := visit(d, here)
			if room := yielder != v; room != wantRoom || yielder.shielded {
				t.Errorf("beside calls as %q: room is %t, and the yielder's shield %t", role, room, yielder.shielded)
			}
			if !d.open[0].shielded {
				t.Errorf("the first call as %q has no shield", role)
			}
			for _, end := range ends {
				end()
			}
			d.open = nil
		}
	}
}

func TestAConnectionIsNewAgainAfterItsCall(t *testing.T) {
	d := NewDoor(nil, 2)
	caller, _ := visit(d, here)
	stranger, _ := visit(d, here)
	Shield(WithConn(t.Context(), caller), Admin)()
	for _, want := range []*visitor{stranger, caller} {
		if _, yielder := visit(d, here); yielder != want {
			t.Fatal("the wrong connection gave way")
		}
	}
}
