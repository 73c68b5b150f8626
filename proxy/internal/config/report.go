package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Pos is a place in a file. Line is zero for the file as a whole.
type Pos struct {
	File string
	Line int
}

// Where writes the position as compilers do.
func (p Pos) Where() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d", p.File, p.Line)
}

// Severity says what a Problem means for the file.
type Severity string

// Only an Error keeps a file from loading.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
	Notice  Severity = "notice"
)

// Problem is something to tell the file's author.
type Problem struct {
	Pos
	Severity Severity
	Message  string
}

// Report gathers problems, so that one run shows them all.
type Report struct{ problems []Problem }

// Addf adds a problem, unless it is there already. Words from the file go
// through %q, so that they cannot act on a terminal.
func (r *Report) Addf(severity Severity, pos Pos, format string, args ...any) {
	p := Problem{pos, severity, fmt.Sprintf(format, args...)}
	if !slices.Contains(r.problems, p) && len(r.problems) < maxProblems {
		r.problems = append(r.problems, p)
	} else if severity == Error && !r.Failed() {
		r.problems = append(r.problems, p)
	}
}

// maxProblems spares whoever names a file that is no config at all.
const maxProblems = 200

// Fail adds err as an error, unless it is nil.
func (r *Report) Fail(pos Pos, err error) {
	if err != nil {
		r.Addf(Error, pos, "%v", err)
	}
}

// Failed reports whether there is an error.
func (r *Report) Failed() bool {
	return slices.ContainsFunc(r.problems, func(p Problem) bool { return p.Severity == Error })
}

// Problems returns the problems in the order of the file.
func (r *Report) Problems() []Problem {
	slices.SortStableFunc(r.problems, func(a, b Problem) int { return cmp.Compare(a.Line, b.Line) })
	return r.problems
}

// Suggest returns a way out for a word that is not one of the known ones: the
// one that was probably meant, a short list, or else the fallback.
func Suggest(word string, known []string, fallback string) string {
	known = slices.Compact(slices.Sorted(slices.Values(known)))
	best, bestDistance := "", min(len(word)/3, 2)+1
	for _, candidate := range known {
		if d := editDistance(strings.ToLower(word), strings.ToLower(candidate)); d < bestDistance {
			best, bestDistance = candidate, d
		}
	}
	switch {
	case best != "":
		return fmt.Sprintf("did you mean %q?", best)
	case len(known) > 0 && len(known) <= 8:
		return fallback + ", or use one of: " + strings.Join(known, ", ")
	}
	return fallback
}

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			row[j+1], diagonal = min(diagonal, row[j]+1, row[j+1]+1), row[j+1]
		}
	}
	return row[len(b)]
}
