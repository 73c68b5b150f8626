package blocklist

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
)

// maxTitleRows is how many lines may stand above a header, comments aside.
const maxTitleRows = 20

// header is a CSV file from the line that names its columns.
type header struct {
	layout
	text      string
	line      int
	width     int
	separator rune
}

func newCSVReader(text string, separator rune) *csv.Reader {
	r := csv.NewReader(strings.NewReader(text))
	r.Comma, r.Comment, r.FieldsPerRecord, r.TrimLeadingSpace, r.ReuseRecord = separator, '#', -1, separator != '\t', true
	return r
}

// findHeader looks above the first entry for a line that names a column of addresses.
func (r *reader) findHeader(text string) (h header, found bool) {
	titles := 0
	for line := range strings.Lines(text) {
		if h.line++; isRange(firstWord(line)) || titles > maxTitleRows {
			break
		}
		for _, h.separator = range ",;\t|" {
			cells, _ := newCSVReader(line, h.separator).Read() // a line that is no CSV is no header
			alone := len(cells) == 1 && strings.ContainsAny(line, ",;\t|")
			if h.layout, h.width, h.text = findColumns(cells), len(cells), text; h.layout[keyColumn] >= 0 && !alone {
				return h, true
			}
		}
		if text = text[len(line):]; !isComment(line) && strings.TrimSpace(line) != "" {
			titles++
		}
	}
	return h, false
}

func (r *reader) readCSV(h header) error {
	rows := newCSVReader(h.text, h.separator)
	for first := true; ; first = false {
		start := rows.InputOffset()
		cells, err := rows.Read()
		text := strings.TrimSpace(h.text[start:rows.InputOffset()])
		if fault, ok := errors.AsType[*csv.ParseError](err); ok && fault.StartLine == fault.Line {
			r.offer(h.line+fault.Line-1, text, &Entry{}, `a quote is misplaced; put the whole cell in quotes, and double those inside it`)
			continue
		} else if ok {
			return fmt.Errorf("a quote on line %d is never closed, and hides the lines after it; close it", h.line+fault.StartLine-1)
		} else if errors.Is(err, io.EOF) {
			return nil
		}
		for len(cells) > 0 && strings.TrimFunc(cells[len(cells)-1], isBlank) == "" {
			cells = cells[:len(cells)-1]
		}
		if first || len(cells) == 0 {
			continue
		}
		line, _ := rows.FieldPos(0)
		if last := h.width - 1; len(cells) > h.width && h.layout[reasonColumn] == last {
			cells = append(slices.Clip(cells[:last]), strings.Join(cells[last:], string(h.separator)))
		} else if len(cells) > h.width {
			r.offer(h.line+line-1, text, &Entry{}, "more cells than the header has; put a cell with the separator in quotes")
			continue
		}
		fields := h.row(cells)
		fields[keyColumn], fields[reasonColumn] = unguard(fields[keyColumn]), unguard(fields[reasonColumn])
		r.offerRow(h.line+line-1, text, &fields)
	}
}

// A spreadsheet runs a cell that starts with one of = + - @, and may start a
// cell after any separator, whatever the quotes say. An apostrophe makes it text.
var (
	formulaStart = regexp.MustCompile(`(^|[;\t\r\n])([ "]*['=+\-@])`)
	guardedStart = regexp.MustCompile(`(^|[;\t\r\n])'([ "]*['=+\-@])`)
)

func guard(cell string) string {
	if !strings.ContainsAny(cell, "'=+-@") {
		return cell
	}
	return formulaStart.ReplaceAllString(cell, "$1'$2")
}

func unguard(cell string) string {
	if !strings.Contains(cell, "'") {
		return cell
	}
	return guardedStart.ReplaceAllString(cell, "$1$2")
}
