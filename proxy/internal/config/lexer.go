package config

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Line is the words of one line, with quotes and escapes resolved.
type Line struct {
	Pos
	Words []string
	// Guessed marks a line that has had its error. Only the name that it declares counts.
	Guessed bool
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

// maxWords is HAProxy's limit on a line. With maxWordSize it bounds the work
// and the message that one line can cause.
const maxWords, maxWordSize = 64, 1024

// lex returns a line's words. With an error it still returns those that it can,
// since they may declare what later lines use.
func lex(line string) ([]string, error) {
	if strings.Contains(strings.TrimRight(line, "\r"), "\r") {
		return nil, errors.New(`a carriage return ("\r") stands inside the line; save the file with LF or CRLF line ends`)
	}
	words, err := splitWords(line)
	if i := slices.IndexFunc(words, func(word string) bool { return len(word) > maxWordSize }); i >= 0 {
		return words[:min(i, maxWords)], fmt.Errorf("the word that begins %.20q is longer than %d bytes; shorten it", words[i], maxWordSize)
	}
	if len(words) > maxWords {
		return words[:maxWords], fmt.Errorf(`%q is past the %d words that a line may hold; split a long list over "acl" lines of one name`, words[maxWords], maxWords)
	}
	return words, err
}

// splitWords follows section 2.2 of HAProxy's manual: a backslash escapes,
// double quotes still allow escapes, and single quotes allow nothing.
func splitWords(line string) (words []string, err error) {
	var word strings.Builder
	var quote byte
	inWord := false
	for i := 0; i < len(line) && (quote != 0 || line[i] != '#'); i++ {
		switch c := line[i]; {
		case quote == 0 && (c == ' ' || c == '\t' || c == '\r'):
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
				return words, err
			}
			word.WriteByte(c)
			i += n
		default:
			word.WriteByte(c)
		}
		inWord = true
	}
	if quote != 0 {
		rest := strings.TrimSpace(word.String())
		return append(words, strings.Fields(rest)...), fmt.Errorf("the quote %c at %.40q is never closed; close it", quote, rest)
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
		if n == 0 {
			return 0, 0, errors.New(`"\x00" cannot stand in a word; remove it`)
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
