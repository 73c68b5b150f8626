package descriptors

import "testing"

func TestDivide(t *testing.T) {
	for _, want := range []Budget{{64, 16, 16}, {256, 64, 16}, {512, 128, 144}, {1024, 256, 400}, {65536, 32512, 400}} {
		if got := divide(want.Limit); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}
