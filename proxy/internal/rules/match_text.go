package rules

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// textMatchers returns the ways to match text. Exact patterns are looked up;
// the others are tried in turn.
func textMatchers() map[string]func(*test, *patterns) error {
	return map[string]func(*test, *patterns) error{
		"str": matchExact,
		"reg": matchExpressions,
		"beg": matchEach(bytes.HasPrefix),
		"end": matchEach(bytes.HasSuffix),
		"sub": matchEach(bytes.Contains),
		"dir": matchEach(delimited("/?")),
		"dom": matchEach(delimited("/?.:")),
	}
}

func (t *test) matchText(p *patterns, accepts func([]byte) bool) {
	get, lower := t.fetch.asText(), p.ignoreCase
	t.matches = func(tx *Transaction) bool {
		used := len(tx.scratch)
		text, ok := get(tx)
		if lower {
			text = shiftLetters(tx.keep(text), 'A')
		}
		ok = ok && accepts(text)
		tx.scratch = tx.scratch[:used]
		return ok
	}
}

func (p *patterns) eachText(add func([]byte)) error {
	p.isText = true
	return p.each(func(pattern string) error {
		text := []byte(pattern)
		if p.ignoreCase {
			shiftLetters(text, 'A')
		}
		add(text)
		return nil
	})
}

func matchExact(t *test, p *patterns) error {
	set := map[string]bool{}
	t.matchText(p, func(text []byte) bool { return set[string(text)] })
	return p.eachText(func(pattern []byte) { set[string(pattern)] = true })
}

func matchEach(matches func(text, pattern []byte) bool) func(*test, *patterns) error {
	return func(t *test, p *patterns) error {
		var list [][]byte
		t.matchText(p, func(text []byte) bool {
			return slices.ContainsFunc(list, func(pattern []byte) bool { return matches(text, pattern) })
		})
		return p.eachText(func(pattern []byte) { list = append(list, pattern) })
	}
}

// delimited matches a pattern that has a delimiter, or the text's end, on each side.
func delimited(delimiters string) func(text, pattern []byte) bool {
	return func(text, pattern []byte) bool {
		pattern = bytes.Trim(pattern, delimiters)
		bounds := func(i int) bool { return i < 0 || i >= len(text) || strings.IndexByte(delimiters, text[i]) >= 0 }
		for i := 0; len(pattern) > 0 && i+len(pattern) <= len(text); i++ {
			if bounds(i-1) && bounds(i+len(pattern)) && bytes.HasPrefix(text[i:], pattern) {
				return true
			}
		}
		return false
	}
}

func matchExpressions(t *test, p *patterns) error {
	var list []*regexp.Regexp
	t.matchText(&patterns{}, func(text []byte) bool {
		return slices.ContainsFunc(list, func(re *regexp.Regexp) bool { return re.Match(text) })
	})
	p.isText = true
	return p.each(func(pattern string) error {
		flags := ""
		if p.ignoreCase {
			flags = "(?i)"
		}
		re, err := regexp.Compile(flags + pattern)
		if err != nil {
			return fmt.Errorf("%q is not supported (%q); write it in RE2's syntax, which has no look-around or back-references", pattern, err.Error())
		}
		list = append(list, re)
		return nil
	})
}
