package stick

import (
	"math/rand/v2"
	"testing"
)

// Small indexes make runs of cells that wrap around the end, and large ones make it grow.
func TestASlabFindsWhatItHoldsThroughInsertsAndDeletes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, keys := range []int{12, 20, 24, 3000} {
		s, held := newSlab(newLayout(Request|1<<GPC0)), map[Key]slot{}
		for range 50_000 {
			key := numberedKey(random.IntN(keys))
			switch i := s.lookup(key); {
			case i != held[key]:
				t.Fatalf("among %d keys, %v is in slot %d, but was put in %d", keys, key, i, held[key])
			case i == 0:
				i = s.insert(key)
				if *s.count(i, GPC0) != 0 || *s.count(i, RequestCount) != 0 || *s.rate(i, RequestRate) != (rate{}) {
					t.Fatalf("slot %d has its last owner's counters", i)
				}
				*s.count(i, GPC0), *s.count(i, RequestCount), *s.rate(i, RequestRate) = 1, 1, rate{1, 1, 1}
				held[key] = i
			case random.IntN(3) == 0:
				s.delete(i)
				delete(held, key)
			}
		}
		if s.index.used != len(held) || int(s.top) > keys {
			t.Errorf("%d cells and %d slots are used for %d of %d keys", s.index.used, s.top, len(held), keys)
		}
	}
}
