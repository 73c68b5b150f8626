package stick

import (
	"net/netip"
	"testing"
)

func TestOnlyAKeyOfAllOfItsRangeIsExact(t *testing.T) {
	for _, c := range []struct {
		key  string
		bits int
		want bool
	}{
		{"192.0.2.1", 64, true},
		{"2001:db8::", 64, true},
		{"2001:db8::1", 128, true},
		{"::1", 64, true},
		{"2001:db8::1", 64, false}, // counted apart while it was allowed
		{"::", 64, false},          // which holds ::1
		{"64::", 16, false},        // which holds NAT64's clients
	} {
		if p, exact := (Keying{IPv6Bits: c.bits}).Exactly(netip.MustParseAddr(c.key).As16()); exact != c.want {
			t.Errorf("the key %s among /%ds gives %s and %t", c.key, c.bits, p, exact)
		}
	}
}
