package rules

import (
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"stickler/proxy/internal/config"
	"stickler/proxy/internal/stick"
)

// compileTest compiles a fetch and its patterns. name is the ACL's, or empty
// for an inline one.
func (c *sectionCompiler) compileTest(pos config.Pos, name string, words []string) (*test, error) {
	f, err := c.compileFetch(words[0])
	if err != nil {
		return nil, err
	}
	patterns, err := withoutFlags(words[1:])
	t := &test{Pos: pos, fetch: f, matches: f.boolean}
	switch {
	case err != nil:
	case f.boolean != nil && len(patterns) > 0:
		err = fmt.Errorf("%q takes no value; remove %q", f.word, patterns[0])
	case f.address != nil:
		err = t.matchAddresses(patterns)
	case f.integer != nil:
		err = t.matchIntegers(patterns)
	}
	if err != nil {
		return nil, err
	}
	c.tests = append(c.tests, t)
	c.addThresholds(t, name)
	return t, nil
}

func withoutFlags(words []string) ([]string, error) {
	for len(words) > 0 && len(words[0]) == 2 && words[0][0] == '-' && words[0][1] > '9' {
		if words[0] != "-n" { // which forbids DNS in patterns, as Stickler always does
			return nil, fmt.Errorf("the ACL flag %q is not supported; remove it", words[0])
		}
		words = words[1:]
	}
	if len(words) > 0 && words[0] == "--" { // the end of the flags
		words = words[1:]
	}
	return words, nil
}

func (t *test) matchAddresses(patterns []string) error {
	if len(patterns) == 0 {
		return fmt.Errorf("%q has nothing to match; add an address or a range", t.fetch.word)
	}
	ranges := make([]netip.Prefix, len(patterns))
	for i, pattern := range patterns {
		var err error
		if ranges[i], err = stick.ParseRange(pattern); err != nil {
			return err
		}
	}
	t.matches = func(s *Session) bool {
		addr, ok := t.fetch.address(s)
		return ok && slices.ContainsFunc(ranges, func(p netip.Prefix) bool { return p.Contains(addr) })
	}
	return nil
}

type operator uint8

const (
	eq operator = iota
	ge
	gt
	le
	lt
	between // from low up to the limit
)

var operatorNames = []string{eq: "eq", ge: "ge", gt: "gt", le: "le", lt: "lt"}

// comparison holds a sample against a number, which a Threshold may change.
type comparison struct {
	operator operator
	low      int64
	limit    atomic.Int64
}

func (c *comparison) holds(sample int64) bool {
	switch limit := c.limit.Load(); c.operator {
	case ge:
		return sample >= limit
	case gt:
		return sample > limit
	case le:
		return sample <= limit
	case lt:
		return sample < limit
	case between:
		return c.low <= sample && sample <= limit
	default:
		return sample == limit
	}
}

func (t *test) matchIntegers(patterns []string) error {
	op, last := eq, t.fetch.word
	for _, last = range patterns {
		if i := slices.Index(operatorNames, last); i >= 0 {
			op = operator(i) // for all the numbers after it
			continue
		}
		c, err := parseComparison(op, last)
		if err != nil {
			return err
		}
		t.comparisons = append(t.comparisons, c)
	}
	if len(t.comparisons) == 0 || slices.Contains(operatorNames, last) {
		return fmt.Errorf("%q has no number after it; write a comparison like \"gt 10\"", last)
	}
	t.matches = func(s *Session) bool {
		sample, ok := t.fetch.integer(s)
		if !ok {
			return false
		}
		s.readings.add(t, sample)
		return t.accepts(sample)
	}
	return nil
}

func (t *test) accepts(sample int64) bool {
	for _, c := range t.comparisons {
		if c.holds(sample) {
			return true
		}
	}
	return false
}

// parseComparison reads a number or, without an operator, a range: 1:5, 1: or :5.
func parseComparison(op operator, word string) (*comparison, error) {
	c := &comparison{operator: op}
	limit := word
	var lowErr error
	if low, high, isRange := strings.Cut(word, ":"); isRange && op == eq {
		switch {
		case high == "":
			c.operator, limit = ge, low
		case low == "":
			c.operator, limit = le, high
		default:
			c.operator, limit = between, high
			c.low, lowErr = strconv.ParseInt(low, 10, 62)
		}
	}
	n, err := strconv.ParseInt(limit, 10, 62)
	if err != nil || lowErr != nil {
		return nil, fmt.Errorf("%q is neither a whole number nor one of %s; write a comparison like \"gt 10\"", word, strings.Join(operatorNames, ", "))
	}
	if c.operator == between && c.low > n {
		return nil, fmt.Errorf("the range %q is empty; write it as \"%d:%d\"", word, n, c.low)
	}
	c.limit.Store(n)
	return c, nil
}
