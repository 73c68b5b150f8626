package main

import "testing"

func TestGarbageFollowsWhatMustBeScanned(t *testing.T) {
	const mb = 1 << 20
	for _, c := range []struct {
		live, scanned uint64
		want          int
	}{
		{0, 0, 100},
		{5 * mb, 2 * mb, 100},
		{300 * mb, 290 * mb, 100}, // a large list
		{80 * mb, 3 * mb, 20},     // a large table
		{8000 * mb, 3 * mb, 10},
	} {
		if got := garbagePercent(c.live, c.scanned); got != c.want {
			t.Errorf("%d MB live and %d MB scanned allow %d%%, want %d%%", c.live/mb, c.scanned/mb, got, c.want)
		}
	}
}
