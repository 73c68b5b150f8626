package stick

import "slices"

// Counter is a kind of data that a table can store for each key.
type Counter uint8

// The counters, in the order in which HAProxy prints them.
const (
	GPC0 Counter = iota
	ConnCount
	ConnRate
	RequestCount
	RequestRate

	NumCounters
)

var counterNames = [NumCounters]string{
	GPC0:         "gpc0",
	ConnCount:    "conn_cnt",
	ConnRate:     "conn_rate",
	RequestCount: "http_req_cnt",
	RequestRate:  "http_req_rate",
}

// CounterNames lists HAProxy's name for each Counter.
func CounterNames() []string { return slices.Clone(counterNames[:]) }

// CounterNamed finds a counter by HAProxy's name for it.
func CounterNamed(name string) (Counter, bool) {
	i := slices.Index(counterNames[:], name)
	return Counter(i), i >= 0
}

func (c Counter) String() string { return counterNames[c] }

// IsRate reports whether c counts events over a period.
func (c Counter) IsRate() bool { return rates.Has(c) }

// Counters is a set of counters.
type Counters uint16

// The counters that each kind of event raises.
const (
	Connection Counters = 1<<ConnCount | 1<<ConnRate
	Request    Counters = 1<<RequestCount | 1<<RequestRate
)

const rates Counters = 1<<ConnRate | 1<<RequestRate

// Has reports whether c is in the set.
func (s Counters) Has(c Counter) bool { return s&(1<<c) != 0 }

// With returns the set with c added.
func (s Counters) With(c Counter) Counters { return s | 1<<c }

// All iterates over the set in order.
func (s Counters) All(yield func(Counter) bool) {
	for c := range NumCounters {
		if s.Has(c) && !yield(c) {
			return
		}
	}
}
