package rules

import (
	"bytes"
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"github.com/gaissmai/bart"

	"stickler/proxy/internal/stick"
)

// Trust says who may speak for a client. A nil Trust names nobody, and then a
// config's own accept-proxy and set-src believe anyone, as they do in HAProxy.
type Trust struct {
	proxies bart.Lite
	header  string // in lower case
}

// NewTrust believes header, or X-Forwarded-For, from these proxies only. It returns nil for none.
func NewTrust(proxies []netip.Prefix, header string) *Trust {
	if len(proxies) == 0 {
		return nil
	}
	trust := &Trust{header: strings.ToLower(cmp.Or(header, "X-Forwarded-For"))}
	for _, p := range proxies {
		trust.proxies.Insert(p)
	}
	return trust
}

func (trust *Trust) trusts(addr netip.Addr) bool { return trust != nil && trust.proxies.Contains(addr) }

func (trust *Trust) believes(addr netip.Addr) bool { return trust == nil || trust.trusts(addr) }

// Overlaps reports whether p holds a trusted address.
func (trust *Trust) Overlaps(p netip.Prefix) bool {
	return trust != nil && trust.proxies.OverlapsPrefix(p)
}

// Ranges returns the trusted proxies, or nil.
func (trust *Trust) Ranges() *bart.Lite {
	if trust == nil {
		return nil
	}
	return &trust.proxies
}

// Believes reports whether peer may name a client in a PROXY header.
func (f *Frontend) Believes(peer netip.Addr) bool { return f.trust.believes(peer) }

// findClient reads a trusted proxy's header from the right. Each proxy appends
// its own peer, so everything left of the first stranger is that stranger's word.
func (t *Transaction) findClient() {
	trust := t.front.trust
	t.shared, t.anonymous = true, true
	t.occurrences = t.occurrences[:0]
	// Quotes are not honoured here: a client could open one, and hide what a proxy appends.
	for _, line := range slices.Backward(t.request.AppendValues(t.occurrences, trust.header, false)) {
		for more := true; more; {
			comma := bytes.LastIndexByte(line, ',')
			hop := line[comma+1:]
			if line, more = line[:max(comma, 0)], comma >= 0; trust.header == "forwarded" {
				hop = forwardedFor(hop)
			}
			addr, valid := parseAddress(hop)
			if !valid {
				return
			}
			if !trust.trusts(addr) {
				t.anonymous = false
				t.setClient(addr)
				return
			}
		}
	}
}

// forwardedFor returns the "for" parameter of an element of RFC 7239's field.
func forwardedFor(element []byte) []byte {
	for pair := range bytes.SplitSeq(element, []byte(";")) {
		if name, value, _ := bytes.Cut(pair, []byte("=")); bytes.EqualFold(bytes.TrimSpace(name), []byte("for")) {
			return bytes.Trim(value, `" `)
		}
	}
	return nil
}

// parseAddress reads an address as proxies write them: perhaps in brackets, perhaps with a port.
func parseAddress(text []byte) (netip.Addr, bool) {
	text = bytes.TrimSpace(text)
	if inner, bracketed := bytes.CutPrefix(text, []byte("[")); bracketed {
		text, _, _ = bytes.Cut(inner, []byte("]"))
	} else if bytes.Count(text, []byte(":")) == 1 {
		text, _, _ = bytes.Cut(text, []byte(":"))
	}
	addr, err := netip.ParseAddr(string(text))
	return addr.Unmap().WithZone(""), err == nil
}

// maySetSource reports whether a set-src rule could name another client on this connection.
func (f *Frontend) maySetSource(t *Transaction) bool {
	return f.trust == nil && slices.ContainsFunc(f.sourceSetters, func(rule *Rule) bool { return rule.mayHold(t) })
}

// catchUp runs the connection rules for the client that a request has named.
func (t *Transaction) catchUp() (ended *Rule) {
	t.pending = false
	if ended = t.runConnectionRules(); ended == nil {
		t.countRequest()
	}
	return ended
}

func buildSetSource(c *sectionCompiler, rule *Rule, when phase, args []string) ([]string, error) {
	if len(args) == 0 {
		return nil, incomplete("set-src hdr(x-forwarded-for)")
	}
	f, err := c.compileValue(args[0], rule, when)
	if err != nil {
		return nil, err
	}
	address, err := f.asAddress()
	c.frontend.sourceSetters = append(c.frontend.sourceSetters, rule)
	trust := c.frontend.trust
	rule.effect = func(t *Transaction) {
		if addr, ok := address(t); ok && trust.believes(t.session.Source.Addr()) && !trust.trusts(addr) {
			t.shared, t.anonymous = true, false
			t.setClient(addr)
		}
	}
	return args[1:], err
}

// clientKey returns the key of the client's address in a table. A client that
// is not known has none.
func (t *Transaction) clientKey(table *stick.Table) (stick.Key, bool) {
	if table.Hashed() {
		return t.hash(t.keepAddress(t.Client)), !t.anonymous
	}
	return t.key, !t.anonymous
}
