package proxy

import "stickler/proxy/internal/rules"

// Threshold is a rule's comparison of a table counter with a number.
type Threshold struct{ threshold *rules.Threshold }

// ThresholdInfo describes a Threshold.
type ThresholdInfo struct {
	// ID is <section>.<acl>.
	ID string
	// Fetch is the sample fetch as written, and Operator one of eq, ge, gt, le and lt.
	Fetch, Operator  string
	Value, FileValue int64
	// Counter is what Fetch reads. Table is where, or empty if that depends on the request.
	Counter, Table string
	// Position is the file and line.
	Position string
}

// Info describes the threshold as it is now.
func (t *Threshold) Info() ThresholdInfo {
	info := ThresholdInfo{
		ID: t.threshold.ID, Fetch: t.threshold.Fetch, Operator: t.threshold.Operator(),
		Value: t.threshold.Value(), FileValue: t.threshold.FileValue,
		Counter: t.threshold.Counter().String(), Position: t.threshold.Where(),
	}
	if table := t.threshold.Table(); table != nil {
		info.Table = table.Config().Name
	}
	return info
}

// Set changes the number for the very next request. Calls on one Proxy's
// thresholds must not overlap.
func (t *Threshold) Set(value int64) { t.threshold.Set(value) }
