// Package blocklist reads the files that lists and bans come in, and writes them.
package blocklist

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxSize is the largest file, in bytes.
const MaxSize = 256 << 20

// Entry is what a file says of one client or range.
type Entry struct {
	// Key is an address, a range or a string, not yet checked.
	Key, Reason string
	// These are zero if the file does not say.
	Since, End time.Time
	// Permanent is set if it says that there is no End.
	Permanent bool

	// The rest is for a table's entries. GPC0 is zero if the file does not say.
	GPC0            uint32
	Sliding, ByRule bool
}

// Options says how to read a file.
type Options struct {
	// Allow reads an allowlist, for which a file's bans are no entries.
	Allow bool
	// Strings reads keys that are not addresses.
	Strings bool
	// Now is what durations count from.
	Now time.Time
	// Progress, if set, is told now and then how many of how many lines are done.
	Progress func(done, total int)
	// Take is given each entry. It returns why that is skipped, in words
	// that do not depend on the entry, or else "".
	Take func(line int, e *Entry) (whyNot string)
}

// Skip is a line that gave no entry.
type Skip struct {
	Line         int
	Text, Reason string
}

// Report says what came of a file's lines. Comments, titles and blank lines are not counted.
type Report struct {
	Taken, Skipped int
	// Skips holds the first lines of each reason, so that no common one hides a rare one.
	Skips    []Skip
	ByReason map[string]int
}

const skipsPerReason = 100

// NotAnAddress is the usual reason to skip a line.
const NotAnAddress = "not an address or a CIDR range"

const timeIsUp = "its time is up"

type reader struct {
	Options
	Report
	lines, nextProgress int
	// jsonLayout is that of the last object, whose members had jsonNames.
	jsonNames  []string
	jsonLayout layout
}

var errHTML = errors.New("the file is an HTML page, as a server sends for an error or a login; check the address that it came from")

// Read reads a whole file before it takes any entry, so that a broken upload
// gives none. It fails for a file without entries.
func Read(file io.Reader, o Options) (Report, error) {
	limited := &io.LimitedReader{R: file, N: MaxSize + 1}
	var decoded strings.Builder
	if _, err := io.Copy(&decoded, transform.NewReader(limited, unicode.BOMOverride(unicode.UTF8.NewDecoder()))); err != nil {
		return Report{}, fmt.Errorf("the file did not arrive whole: %w", err)
	}
	text := decoded.String()
	if !strings.Contains(strings.TrimSpace(text), "\n") {
		text = strings.ReplaceAll(text, "\r", "\n")
	}
	r := reader{Options: o, Report: Report{ByReason: map[string]int{}}, lines: strings.Count(text, "\n") + 1}
	var err error
	switch {
	case limited.N == 0:
		err = fmt.Errorf("the file is over %d MiB; split it into several lists", MaxSize>>20)
	case jsonStart.MatchString(text):
		err = r.readJSON(text)
	case strings.HasPrefix(strings.TrimSpace(text), "<"):
		err = errHTML
	case strings.Contains(text, "\x00"):
		err = errors.New("the file holds NUL bytes, as an archive or a workbook does; unpack it, or save it as CSV")
	default:
		if head, found := r.findHeader(text); found {
			err = r.readCSV(head)
		} else {
			err = r.readLines(text)
		}
	}
	if err == nil && r.Taken == 0 {
		err = r.noEntries()
	}
	return r.Report, err
}

func (r *reader) noEntries() error {
	if r.Skipped == 0 {
		return errors.New("the file has no entries")
	}
	first := r.Skips[0]
	for _, s := range r.Skips {
		if r.ByReason[s.Reason] > r.ByReason[first.Reason] {
			first = s
		}
	}
	wayOut := ""
	if r.lines == 1 {
		wayOut = "; if curl sent it, use --data-binary, since -d drops the line ends"
	} else if first.Reason == NotAnAddress {
		wayOut = `; put the address first on each line, or in a column headed "address"`
	}
	return fmt.Errorf("the file has no entries (lines skipped: %d); see line %d, %q: %s%s", r.Skipped, first.Line, first.Text, first.Reason, wayOut)
}

// offer hands on the entry that a line's text gave, unless there is a reason not to.
func (r *reader) offer(line int, text string, e *Entry, whyNot string) {
	if r.Progress != nil && line >= r.nextProgress {
		r.nextProgress = line + 10_000
		r.Progress(line, r.lines)
	}
	if whyNot == "" && !e.End.IsZero() && !e.End.After(r.Now) {
		whyNot = timeIsUp
	}
	if whyNot == "" {
		e.Reason = shorten(e.Reason, MaxReason)
		whyNot = r.Take(line, e)
	}
	if whyNot == "" {
		r.Taken++
		return
	}
	r.Skipped++
	if r.ByReason[whyNot]++; r.ByReason[whyNot] <= skipsPerReason {
		r.Skips = append(r.Skips, Skip{line, shorten(text, 120), whyNot})
	}
}

// MaxReason is the longest reason, in characters.
const MaxReason = 500

// shorten returns the start of a text, as a copy that does not keep the file in memory.
func shorten(text string, characters int) string {
	for at := range text {
		if characters--; characters < 0 {
			return strings.Clone(text[:at])
		}
	}
	return strings.Clone(text)
}

// whyNotAction holds a file's word for what to do with a client against the kind of list.
func (r *reader) whyNotAction(action string) string {
	switch strings.ToLower(action) {
	case "":
		return ""
	case "ban", "deny", "block", "drop", "reject":
		if r.Allow {
			return "a ban, and this is an allowlist"
		}
		return ""
	case "allow", "accept", "whitelist":
		if r.Allow {
			return ""
		}
	}
	if r.Allow {
		return "does not allow"
	}
	return "not a ban"
}
