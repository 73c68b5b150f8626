package stick

import (
	"net/netip"
	"strings"
	"testing"
)

func TestKeysNameOneClient(t *testing.T) {
	keying := Keying{IPv6Bits: 64}
	for text, want := range map[string]string{
		"203.0.113.7":          "203.0.113.7",
		"203.0.113.7/32":       "203.0.113.7",
		"::ffff:203.0.113.7":   "203.0.113.7",
		"2001:DB8:1:2:3:4:5:6": "2001:db8:1:2::/64",
		"2001:db8:1:2::/64":    "2001:db8:1:2::/64",
		"fe80::1%eth0":         "fe80::/64",
		"::1":                  "::1",
		"64:ff9b::cb00:7107":   "64:ff9b::cb00:7107",
	} {
		key, err := keying.Parse(text)
		if got := keying.Format(key); err != nil || got != want {
			t.Errorf("Parse(%q) = %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestMistypedKeysAreRefusedByName(t *testing.T) {
	for text, want := range map[string]string{
		"junk":           "not an IP address",
		"":               "not an IP address",
		"10.0.0.300":     "not an IP address",
		"010.0.0.1":      "not an IP address",
		"10.0.0.1:80":    "not an IP address",
		"10.1.0.0/24":    "is a range",
		"2001:db8::/48":  "is a range",
		"::ffff:0:0/104": "is a range",
	} {
		_, err := Keying{IPv6Bits: 64}.Parse(text)
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), text) {
			t.Errorf("Parse(%q) error = %v, want one that says %q", text, err, want)
		}
	}
}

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
