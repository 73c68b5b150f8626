package blocklist

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"stickler/api"
)

// jsonStart matches up to the first value, past the comments that people put above it.
var jsonStart = regexp.MustCompile(`^(\s*(?:(?:#|//).*\n\s*)*)(?:\{|\[\s*[{"\]])`)

// readJSON reads an array of objects or strings, or objects one after another.
func (r *reader) readJSON(text string) (err error) {
	comments := jsonStart.FindStringSubmatch(text)[1]
	text = text[len(comments):]
	decoder := json.NewDecoder(strings.NewReader(text))
	line, counted, depth := 1+strings.Count(comments, "\n"), 0, 0
	for err == nil {
		rest := strings.TrimLeft(text[decoder.InputOffset():], ", \t\r\n")
		start := len(text) - len(rest)
		line, counted = line+strings.Count(text[counted:start], "\n"), start
		switch {
		case rest == "" && depth == 0:
			return nil
		case rest == "":
			err = io.ErrUnexpectedEOF
		case rest[0] == '[' && depth == 0, rest[0] == ']' && depth == 1:
			_, err = decoder.Token()
			depth = 1 - depth
		default:
			var item json.RawMessage
			if err = decoder.Decode(&item); err == nil {
				r.readItem(line, item)
			}
		}
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("the JSON breaks off at line %d; fetch the whole file again", line)
	}
	return fmt.Errorf("the file is not JSON from line %d on: %w", line, err)
}

func (r *reader) readItem(line int, item []byte) {
	cells, metadata := r.jsonRow(item)
	if !metadata {
		r.offerRow(line, string(item), &cells)
	}
}

// jsonRow also recognises the line that ends Spamhaus's files.
func (r *reader) jsonRow(item []byte) (cells row, metadata bool) {
	var members map[string]any
	if json.Unmarshal(item, &members) != nil {
		_ = json.Unmarshal(item, &cells[keyColumn]) // anything but a string leaves no key
		return cells, false
	}
	names := slices.Sorted(maps.Keys(members))
	if !slices.Equal(names, r.jsonNames) {
		r.jsonNames, r.jsonLayout = names, findColumns(names)
	}
	for c, at := range r.jsonLayout {
		if at < 0 || len(names) == 0 {
			continue
		}
		switch value := members[names[at]].(type) {
		case string:
			cells[c] = value
		case float64:
			cells[c] = fmt.Sprintf("%.0f", value)
		case bool:
			cells[c] = fmt.Sprint(value)
		case nil:
			if column(c) == endColumn {
				cells[c] = api.Never
			}
		}
	}
	cells[keyColumn] = strings.TrimSpace(cells[keyColumn])
	return cells, members["type"] == "metadata"
}
