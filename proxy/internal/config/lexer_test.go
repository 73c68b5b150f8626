package config

import (
	"slices"
	"testing"
)

func TestWordsFollowQuotesEscapesAndComments(t *testing.T) {
	for line, want := range map[string][]string{
		"":                      nil,
		"  # only a comment":    nil,
		"\ta \t b\r":            {"a", "b"},
		"a#b c":                 {"a"},
		`a # it's "not closed`:  {"a"},
		`a\#b "c#d" 'e#f'`:      {"a#b", "c#d", "e#f"},
		`a\ b`:                  {"a b"},
		`a"b c"'d e'f`:          {"ab cd ef"},
		`"" ''`:                 {"", ""},
		`"it's" 'say "hi"'`:     {"it's", `say "hi"`},
		`"a\"b\\" \'`:           {`a"b\`, "'"},
		`'a\n\' "\n\r\t\$"`:     {`a\n\`, "\n\r\t$"},
		`\x41\x7a1`:             {"Az1"},
		`\d+\. trailing\`:       {`\d+\.`, `trailing\`},
		"caf\u00e9 # caf\xe9 !": {"caf\u00e9"},
	} {
		got, err := lex(line)
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("lex(%q) = %q, %v; want %q", line, got, err, want)
		}
		text := Line{Words: want}.Text()
		if again, err := lex(text); err != nil || !slices.Equal(again, want) {
			t.Errorf("%q is written as %s, which reads as %q, %v", want, text, again, err)
		}
	}
}
