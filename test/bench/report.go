package main

import (
	"fmt"
	"io"
)

// target is an upper limit. The zero value is no target.
type target struct {
	relation string
	limit    float64
}

func atMost(limit float64) target { return target{"≤", limit} }
func under(limit float64) target  { return target{"<", limit} }

func (t target) isSet() bool { return t != target{} }

func (t target) allows(value float64) bool {
	return !t.isSet() || value < t.limit || value == t.limit && t.relation == "≤"
}

// figure is one line of the report. Its value decides the verdict.
type figure struct {
	what     string
	value    float64
	interval *interval // may be nil
	target   target
	detail   string
}

func (f figure) missed() bool { return !f.target.allows(f.value) }

func (f figure) verdict() string {
	if !f.target.isSet() {
		return "-"
	}
	verdict := "met"
	if f.missed() {
		verdict = "MISSED"
	}
	if f.interval != nil && f.target.allows(f.interval.low) != f.target.allows(f.interval.high) {
		verdict += " (unsure)"
	}
	return verdict
}

const reportLine = "%-17s %-15s %8s  %-13s %-7s %-16s %s\n"

func printHeading(w io.Writer) {
	fmt.Fprintf(w, reportLine, "COMPARISON", "FIGURE", "VALUE", "95% INTERVAL", "TARGET", "VERDICT", "FROM")
}

func (f figure) print(w io.Writer, comparison string) {
	spread, goal := "-", "-"
	if f.interval != nil {
		spread = fmt.Sprintf("%.3f–%.3f", f.interval.low, f.interval.high)
	}
	if f.target.isSet() {
		goal = fmt.Sprintf("%s %g", f.target.relation, f.target.limit)
	}
	fmt.Fprintf(w, reportLine, comparison, f.what, fmt.Sprintf("%#.4g", f.value), spread, goal, f.verdict(), f.detail)
}
