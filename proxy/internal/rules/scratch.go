package rules

import (
	"net/netip"

	"stickler/proxy/internal/stick"
)

// Rules build their texts in the Transaction's scratch space, so that they allocate
// nothing. What these methods return is valid until the Transaction is used again.

// maxKeptScratch is the most scratch space that outlasts a request.
const maxKeptScratch = 64 << 10

func (t *Transaction) keep(text []byte) []byte {
	t.scratch = append(t.scratch, text...)
	return t.scratch[len(t.scratch)-len(text):]
}

func (t *Transaction) keepString(text string) []byte {
	t.scratch = append(t.scratch, text...)
	return t.scratch[len(t.scratch)-len(text):]
}

func (t *Transaction) keepAddress(addr netip.Addr) []byte {
	start := len(t.scratch)
	t.scratch = addr.AppendTo(t.scratch)
	return t.scratch[start:]
}

func (t *Transaction) join(parts ...[]byte) []byte {
	start := len(t.scratch)
	for _, part := range parts {
		t.scratch = append(t.scratch, part...)
	}
	return t.scratch[start:]
}

func (t *Transaction) hash(value []byte) (key stick.Key) {
	key, t.scratch = t.front.keying.Hash(value, t.scratch)
	return key
}
