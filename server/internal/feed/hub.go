// Package feed numbers events and hands them to subscribers.
//
// All subscribers read one ring of recent events, each at its own pace. So a
// publisher never waits for one, and resuming is just starting further back.
package feed

import (
	"cmp"
	"encoding/json"
	"sync"
	"time"

	"stickler/api"
)

const ringLength = 1 << 15

// Message is a published event, encoded once for everyone.
type Message struct {
	Seq              int64
	Time             time.Time
	Type, Table, Key string
	JSON             []byte
}

// Hub holds the latest events.
type Hub struct {
	// Node, if set before any use, is given to the events that name none.
	Node string

	mu          sync.Mutex
	first, next int64 // the seq of this process's first event, and of its next one
	ring        [ringLength]*Message
	published   chan struct{} // closed by the next event; nil while nobody waits
}

// NewHub returns a hub whose numbers follow those of earlier runs. Not every
// event is stored, so the clock is what keeps a number from being used twice;
// lastStored covers a clock that was set back.
func NewHub(lastStored int64) *Hub {
	first := max(time.Now().UnixMicro(), lastStored+1)
	return &Hub{first: first, next: first}
}

func encode(e *api.Event) *Message {
	e.Time = time.Now().UTC().Truncate(time.Millisecond)
	text, _ := json.Marshal(e) // an Event holds nothing that cannot be encoded
	return &Message{Seq: e.Seq, Time: e.Time, Type: e.Type, Table: e.Table, Key: e.Key, JSON: text}
}

// Publish gives e its seq and time, and sends it out.
func (h *Hub) Publish(e *api.Event) *Message {
	h.mu.Lock()
	defer h.mu.Unlock()
	e.Seq, e.Node = h.next, cmp.Or(e.Node, h.Node)
	m := encode(e)
	h.ring[h.next%ringLength] = m
	h.next++
	if h.published != nil {
		close(h.published)
		h.published = nil
	}
	return m
}

// Last returns the seq of the latest event.
func (h *Hub) Last() int64 {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.next - 1
}

// readBatch bounds how long a reader holds up publishers.
const readBatch = 256

// read returns the events after a seq, led by a gap if some are gone. If there
// are none yet, it returns a channel that the next one closes.
func (h *Hub) read(after int64) (messages []*Message, published <-chan struct{}) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if oldest := max(h.first, h.next-ringLength); after < oldest-1 || after >= h.next {
		gap := api.Event{Seq: oldest - 1, Type: api.EventGap}
		if after >= h.first-1 && after < h.next {
			gap.Count = uint64(gap.Seq - after)
		}
		messages, after = append(messages, encode(&gap)), gap.Seq
	}
	for seq := after + 1; seq < h.next && len(messages) < readBatch; seq++ {
		messages = append(messages, h.ring[seq%ringLength])
	}
	if messages != nil {
		return messages, nil
	}
	if h.published == nil {
		h.published = make(chan struct{})
	}
	return nil, h.published
}
