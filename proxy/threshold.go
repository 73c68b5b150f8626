package proxy

import (
	"maps"
	"slices"

	"stickler/proxy/internal/clock"
	"stickler/proxy/internal/rules"
	"stickler/proxy/internal/stick"
)

// Threshold is a rule's comparison of a table counter with a number.
type Threshold struct {
	threshold *rules.Threshold
	proxy     *Proxy
}

// ThresholdInfo describes a Threshold.
type ThresholdInfo struct {
	// ID is <section>.<acl>, or <section>.<counter>-<hash> for a test without a name.
	// One that is taken gets .2, .3 and so on.
	ID string
	// Fetch is the sample fetch as written, and Operator one of eq, ge, gt, le and lt.
	Fetch, Operator string
	// Value is in force, and FileValue is the config's.
	Value, FileValue int64
	// Counter is what Fetch reads. Table is where, or empty if that depends on the request.
	Counter, Table string
	// Position is the line's place, as file:line.
	Position string
	// DryRun is what SetDryRun set. AllDryRun is whether Options hold the threshold in dry run anyway.
	DryRun, AllDryRun bool
	// Spared counts the requests and connections that its dry run has let off.
	Spared uint64
}

// Info describes the threshold as it is now.
func (t *Threshold) Info() ThresholdInfo {
	own, all := t.threshold.DryRun()
	return ThresholdInfo{
		DryRun: own, AllDryRun: all, Spared: t.threshold.Spared(),
		ID: t.threshold.ID, Fetch: t.threshold.Fetch, Operator: t.threshold.Operator(),
		Value: t.threshold.Value(), FileValue: t.threshold.FileValue,
		Counter: t.threshold.Counter().String(), Table: tableName(t.threshold.Table()), Position: t.threshold.Where(),
	}
}

// Set changes the number for the very next request. Calls on one Proxy's
// thresholds must not overlap.
func (t *Threshold) Set(value int64) { t.threshold.Set(value) }

// SetDryRun starts or ends a dry run, in which rules neither refuse nor flag a
// client because of the threshold. Calls must not overlap with each other or with Set.
func (t *Threshold) SetDryRun(dry bool) { t.threshold.SetDryRun(dry) }

// Holds reports whether a reading would meet the threshold if its number were value.
func (t *Threshold) Holds(reading uint32, value int64) bool {
	return t.threshold.Holds(int64(reading), value)
}

// Bucket counts the clients whose counter has one reading.
type Bucket struct {
	Reading uint32
	// Clients leaves out the Banned ones.
	Clients, Banned int
}

// Distribution returns how the threshold's counter reads across the present
// clients that no allowlist holds, lowest reading first. It gives way to requests.
func (t *Threshold) Distribution() []Bucket {
	buckets, now := map[uint32]*Bucket{}, clock.Now()
	lists, keying := &t.proxy.lists, t.proxy.keying
	allowlists, _ := lists.InForce()
	for _, table := range t.threshold.Tables() {
		mayAllow := !table.Hashed() && len(allowlists) > 0
		table.Search(stick.Search{Column: stick.Column(t.threshold.Counter()), Wants: func(g *stick.Glance) bool {
			if mayAllow && lists.Allows(keying.Prefix(g.Key), now) {
				return false
			}
			bucket := buckets[uint32(g.Value)]
			if bucket == nil {
				bucket = &Bucket{Reading: uint32(g.Value)}
				buckets[bucket.Reading] = bucket
			}
			if table.Bans(g.GPC0, g.Source) {
				bucket.Banned++
			} else {
				bucket.Clients++
			}
			return false
		}}, now)
	}
	var sorted []Bucket
	for _, reading := range slices.Sorted(maps.Keys(buckets)) {
		sorted = append(sorted, *buckets[reading])
	}
	return sorted
}
