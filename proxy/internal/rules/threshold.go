package rules

import (
	"crypto/sha256"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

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
	t.program.updateBanAt()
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
		base := c.section.Name + "." + aclName
		id := base
		for n := 2; slices.ContainsFunc(c.Thresholds, func(t *Threshold) bool { return t.ID == id }); n++ {
			id = base + "." + strconv.Itoa(n)
		}
		c.Thresholds = append(c.Thresholds, &Threshold{
			Pos: t.Pos, ID: id, Fetch: t.fetch.word, FileValue: comparison.limit.Load(),
			program: c.Program, counter: f, comparison: comparison,
		})
	}
}

// fingerprint names a rule by its words less its numbers, so that the name
// survives both a move within the file and a change of limit.
func fingerprint(words []string) string {
	words = slices.DeleteFunc(slices.Clone(words), func(word string) bool { return strings.Trim(word, "0123456789:") == "" })
	sum := sha256.Sum256([]byte(strings.Join(words, " ")))
	return fmt.Sprintf("%x", sum[:3])
}

// updateBanAt tells each table the lowest gpc0 that a rule refuses.
func (p *Program) updateBanAt() {
	banAt := map[*stick.Table]uint32{}
	for _, rule := range p.rules {
		for t, positive := range rule.tests {
			f := t.fetch.counter
			if rule.outcome != refuse || f == nil || f.counter != stick.GPC0 || f.change != nil {
				continue
			}
			for _, table := range f.tables {
				if lowest := t.lowestThatFlips(positive); lowest != 0 && table.Stores(stick.GPC0) && (banAt[table] == 0 || lowest < banAt[table]) {
					banAt[table] = lowest
				}
			}
		}
	}
	for _, table := range p.tables {
		table.SetBanAt(banAt[table])
	}
}

// lowestThatFlips returns the lowest sample for which the test gives want,
// provided that zero does not. Otherwise it returns zero.
func (t *test) lowestThatFlips(want bool) (lowest uint32) {
	if t.accepts(0) == want {
		return 0
	}
	for _, c := range t.comparisons {
		for _, sample := range [...]int64{c.low, c.limit.Load(), c.limit.Load() + 1} {
			if sample > 0 && sample <= math.MaxUint32 && t.accepts(sample) == want && (lowest == 0 || uint32(sample) < lowest) {
				lowest = uint32(sample)
			}
		}
	}
	return lowest
}
