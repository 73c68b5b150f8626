package rules

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"stickler/proxy/internal/config"
	"stickler/proxy/internal/stick"
)

// Threshold is a comparison of a table counter with a number, which can change
// while the rules run.
type Threshold struct {
	config.Pos
	ID        string
	Fetch     string
	FileValue int64

	program    *Program
	counter    *counterFetch
	comparison *comparison
	spared     *atomic.Uint64
	dryRun     atomic.Bool
}

// Operator returns eq, ge, gt, le or lt.
func (t *Threshold) Operator() string { return operatorNames[t.comparison.operator] }

// Counter returns the counter that is compared.
func (t *Threshold) Counter() stick.Counter { return t.counter.counter }

// Table returns the table that is read, or nil if it depends on the request.
func (t *Threshold) Table() *stick.Table {
	if len(t.counter.tables) != 1 {
		return nil
	}
	return t.counter.tables[0]
}

// Tables returns every table that the threshold may read.
func (t *Threshold) Tables() []*stick.Table { return t.counter.tables }

// Holds reports whether a reading would meet the threshold if its number were value.
func (t *Threshold) Holds(reading, value int64) bool {
	c := comparison{operator: t.comparison.operator}
	c.limit.Store(value)
	return c.holds(reading)
}

// Value returns the number in force.
func (t *Threshold) Value() int64 { return t.comparison.limit.Load() }

// Set changes the number, from the next evaluation on. Calls must not overlap.
func (t *Threshold) Set(value int64) {
	t.comparison.limit.Store(value)
	t.program.update()
}

// DryRun returns what SetDryRun set, and whether the Setting holds the threshold in dry run anyway.
func (t *Threshold) DryRun() (own, all bool) { return t.dryRun.Load(), t.program.dryRun }

// SetDryRun starts or ends a dry run. Calls must not overlap with each other or with Set.
func (t *Threshold) SetDryRun(dry bool) {
	t.dryRun.Store(dry)
	t.program.update()
}

// Spared counts the requests and connections that its dry run has let off.
func (t *Threshold) Spared() uint64 { return t.spared.Load() }

// Succeed carries over what was set at runtime from the same threshold of an
// earlier config, but for a value that the file has overtaken. It comes before Activate.
func (t *Threshold) Succeed(old *Threshold) {
	t.spared = old.spared
	if t.SetDryRun(old.dryRun.Load()); old.FileValue == t.FileValue {
		t.Set(old.Value())
	}
}

// addThresholds makes t's comparisons adjustable, unless its fetch has a side effect.
func (c *sectionCompiler) addThresholds(t *test, aclName string) {
	f := t.fetch.counter
	if f == nil || f.change != nil {
		return
	}
	if aclName == "" {
		aclName = f.counter.String() + "-" + fingerprint(c.line.Words)
	}
	for _, comparison := range t.comparisons {
		if comparison.operator == between {
			continue
		}
		comparison.threshold = &Threshold{
			Pos: t.Pos, ID: c.newID(c.section.Name + "." + aclName), Fetch: t.fetch.word, FileValue: comparison.limit.Load(),
			program: c.Program, counter: f, comparison: comparison, spared: &atomic.Uint64{},
		}
		c.Thresholds = append(c.Thresholds, comparison.threshold)
	}
}

// newID returns base or, if that is taken, base.2, base.3 and so on.
func (c *compiler) newID(base string) string {
	id := base
	for c.ids[id] > 0 {
		c.ids[base]++
		id = base + "." + strconv.Itoa(c.ids[base])
	}
	c.ids[id] = 1
	return id
}

// fingerprint names a rule by its words less its numbers, so that the name
// survives both a move within the file and a change of limit.
func fingerprint(words []string) string {
	words = slices.DeleteFunc(slices.Clone(words), func(word string) bool { return strings.Trim(word, "0123456789:") == "" })
	sum := sha256.Sum256([]byte(strings.Join(words, " ")))
	return fmt.Sprintf("%x", sum[:3])
}
