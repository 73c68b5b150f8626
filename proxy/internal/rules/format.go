package rules

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// format is text with samples in it: HAProxy's log-format.
type format []textGetter

// formatAliases are the short names of samples.
var formatAliases = map[string]string{
	"ci": "src", "cp": "src_port", "fp": "dst_port", "f": "fe_name", "Ts": "date",
	"HM": "method", "HP": "path", "HPO": "path", "HU": "url",
}

var formatPart = regexp.MustCompile(`^(?:[^%]+|%%|%\[[^\]]*\]|%[A-Za-z]+)`)

func literal(text string) format {
	value := []byte(text)
	return format{func(*Transaction) ([]byte, bool) { return value, true }}
}

func (c *sectionCompiler) compileFormat(text string, rule *Rule, when phase) (parts format, err error) {
	for text != "" {
		part := formatPart.FindString(text)
		word, known := formatAliases[strings.TrimPrefix(part, "%")]
		switch {
		case part == "%%":
			parts = append(parts, literal("%")...)
		case part != "" && part[0] != '%':
			parts = append(parts, literal(part)...)
		case known || strings.HasPrefix(part, "%["):
			if !known {
				word = part[2 : len(part)-1]
			}
			if when == onResponse && strings.HasPrefix(word, "hdr") { // it means the message at hand
				word = "res." + word
			}
			f, err := c.compileValue(word, rule, when)
			if err != nil {
				return nil, err
			}
			parts = append(parts, f.asText())
		default:
			return nil, fmt.Errorf("%.20q is not supported in a format; use %%[fetch], %%%% for a percent sign, or one of %%%s",
				text, strings.Join(slices.Sorted(maps.Keys(formatAliases)), " %"))
		}
		text = text[len(part):]
	}
	return parts, nil
}

// render returns the text in the transaction's scratch space. A missing sample is empty.
func (f format) render(t *Transaction) []byte {
	var few [8][]byte
	parts := few[:0]
	for _, get := range f {
		if text, ok := get(t); ok {
			parts = append(parts, text)
		}
	}
	return t.join(parts...)
}
