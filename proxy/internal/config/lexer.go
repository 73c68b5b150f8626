package config

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// Line is the words of one line, with quotes and escapes resolved.
type Line struct {
	Pos
	Words []string
}

// Text writes the line's words back as a line.
func (l Line) Text() string {
	words := make([]string, len(l.Words))
	for i, word := range l.Words {
		if words[i] = strconv.Quote(word); word != "" && words[i] == `"`+word+`"` && !strings.ContainsAny(word, " #'") {
			words[i] = word
		}
	}
	return strings.Join(words, " ")
}

// splitWords follows section 2.2 of HAProxy's manual: a backslash escapes,
// double quotes still allow escapes, and single quotes allow nothing.
func splitWords(line string) (words []string, err error) {
	var word strings.Builder
	var quote byte
	inWord := false
	for i := 0; i < len(line) && (quote != 0 || line[i] != '#'); i++ {
		switch c := line[i]; {
		case quote == 0 && (c == ' ' || c == '\t' || c == '\r' || c == '\n'):
			if inWord {
				words = append(words, word.String())
			}
			word.Reset()
			inWord = false
			continue
		case quote != 0 && c == quote:
			quote = 0
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		case c == '\\' && quote != '\'':
			c, n, err := unescape(line[i+1:])
			if err != nil {
				return nil, err
			}
			word.WriteByte(c)
			i += n
		default:
			word.WriteByte(c)
		}
		inWord = true
	}
	if quote != 0 {
		return nil, fmt.Errorf("the quote %c before %q is never closed; close it", quote, strings.TrimSpace(word.String()))
	}
	if inWord {
		words = append(words, word.String())
	}
	return words, nil
}

// unescape reads what follows a backslash. An unknown escape leaves the
// backslash standing, as regular expressions need.
func unescape(rest string) (c byte, length int, err error) {
	const escapes, meanings = " \t#\\'\"$nrt", " \t#\\'\"$\n\r\t"
	if strings.HasPrefix(rest, "x") {
		n, err := strconv.ParseUint(rest[1:min(3, len(rest))], 16, 8)
		if err != nil || len(rest) < 3 {
			return 0, 0, errors.New(`"\x" needs two hexadecimal digits; write "\\x" for a backslash`)
		}
		return byte(n), 3, nil
	}
	if rest != "" {
		if i := strings.IndexByte(escapes, rest[0]); i >= 0 {
			return meanings[i], 1, nil
		}
	}
	return '\\', 0, nil
}
