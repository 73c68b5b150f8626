package blocklist

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"stickler/api"
)

// column is what a CSV column, or a member of a JSON object, means.
type column int

const (
	keyColumn column = iota
	reasonColumn
	sinceColumn
	endColumn
	actionColumn
	typeColumn // an action, but only in CrowdSec's layout
	scopeColumn
	simulatedColumn
	gpc0Column
	slidingColumn
	sourceColumn

	numColumns
)

// columnNames holds each column's names. Of two in one file, the earlier counts.
var columnNames = [numColumns][]string{
	keyColumn:       {"prefix", "cidr", "ip", "ip_address", "ipaddress", "address", "network", "subnet", "range", "ip_range", "key", "value"},
	reasonColumn:    {"reason", "comment", "comments", "note", "notes", "description", "sblid", "scenario"},
	sinceColumn:     {"since"},
	endColumn:       {"expires_at", "expires", "expiry", "expiration", "until", "duration", "ttl"},
	actionColumn:    {"action"},
	typeColumn:      {"type"},
	scopeColumn:     {"scope"},
	simulatedColumn: {"simulated"},
	gpc0Column:      {"gpc0"},
	slidingColumn:   {"sliding"},
	sourceColumn:    {"source"},
}

// layout holds where each column is among some names, or -1.
type layout [numColumns]int

var nameSpelling = strings.NewReplacer(" ", "_", "-", "_")

func findColumns(names []string) (l layout) {
	usual := make([]string, len(names))
	for i, name := range names {
		usual[i] = nameSpelling.Replace(strings.ToLower(strings.TrimFunc(name, isBlank)))
	}
	for c, known := range columnNames {
		l[c] = -1
		for i := 0; i < len(known) && l[c] < 0; i++ {
			l[c] = slices.Index(usual, known[i])
		}
	}
	if at := l[keyColumn]; at < 0 || usual[at] != "value" { // elsewhere a type is a kind of address or of abuse
		l[typeColumn], l[scopeColumn] = -1, -1
	}
	return l
}

// row holds one entry's cells.
type row [numColumns]string

func (l *layout) row(cells []string) (r row) {
	for c, at := range l {
		if at >= 0 && at < len(cells) {
			r[c] = strings.TrimFunc(cells[at], isBlank)
		}
	}
	return r
}

const (
	notFlagged    = "gpc0 is 0"
	unreadableEnd = "its end is neither a duration like 4h nor a time like 2026-01-31T12:00:00Z"
)

func (r *reader) offerRow(line int, text string, cells *row) {
	e, whyNot := r.rowEntry(cells)
	r.offer(line, text, &e, whyNot)
}

func (r *reader) rowEntry(cells *row) (e Entry, whyNot string) {
	e = Entry{
		Key: cells[keyColumn], Reason: cells[reasonColumn], Since: parseTime(cells[sinceColumn]),
		Sliding: strings.EqualFold(cells[slidingColumn], "true"), ByRule: strings.EqualFold(cells[sourceColumn], "rule"),
	}
	scope := strings.ToLower(cells[scopeColumn])
	if before, after, found := strings.Cut(e.Key, ":"); found && !r.Strings && isScope(strings.ToLower(before)) {
		e.Key = after
	}
	if text := cells[gpc0Column]; text != "" {
		gpc0, _ := strconv.ParseUint(text, 10, 32)
		if e.GPC0 = uint32(gpc0); gpc0 == 0 {
			return e, notFlagged
		}
	}
	switch {
	case scope != "" && !isScope(scope) && !r.Strings:
		return e, NotAnAddress
	case strings.EqualFold(cells[simulatedColumn], "true"):
		return e, "only simulated"
	case !r.parseEnd(&e, cells[endColumn]):
		return e, unreadableEnd
	case cells[typeColumn] != "":
		return e, r.whyNotAction(cells[typeColumn])
	}
	return e, r.whyNotAction(cells[actionColumn])
}

func isScope(word string) bool { return word == "ip" || word == "range" }

func (r *reader) parseEnd(e *Entry, text string) (readable bool) {
	if text == "" {
		return true
	}
	if e.End = parseTime(text); !e.End.IsZero() {
		return true
	}
	text, past := strings.CutPrefix(strings.ToLower(text), "-")
	if e.Permanent = text == api.Never || text == api.Permanent; e.Permanent || text == "" {
		return true
	}
	length, err := api.ParseDuration(text)
	if e.End = r.Now; !past {
		e.End = r.Now.Add(length)
	}
	return err == nil
}

// parseTime takes the forms that leave no doubt which is the day, and a time without a zone as UTC.
func parseTime(text string) time.Time {
	if text == "" {
		return time.Time{}
	}
	text = strings.ReplaceAll(strings.Replace(strings.ToUpper(text), " ", "T", 1), "/", "-")
	for _, form := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if t, err := time.Parse(form, text); err == nil {
			return t.UTC().Truncate(time.Millisecond)
		}
	}
	return time.Time{}
}
