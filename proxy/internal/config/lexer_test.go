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
		got, err := lexWords(line)
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("lex(%q) = %q, %v; want %q", line, got, err, want)
		}
		text := Line{Words: want}.Text()
		if again, err := lexWords(text); err != nil || !slices.Equal(again, want) {
			t.Errorf("%q is written as %s, which reads as %q, %v", want, text, again, err)
		}
	}
}

func lexWords(line string) ([]string, error) {
	var l lexer
	l.lookup = func(name string) (string, bool) {
		value, set := map[string]string{"PORT": "80", "LIST": "a b  c", "EMPTY": "", "ODD": `"#$PORT\n`}[name]
		return value, set
	}
	err := l.lex(line)
	return l.words, err
}

func TestVariablesExpandOnlyInDoubleQuotes(t *testing.T) {
	for line, want := range map[string][]string{
		`"$PORT" ":${PORT}0" "$PORT.x"`:      {"80", ":800", "80.x"},
		`$PORT '${PORT}' "\$PORT" end$`:      {"$PORT", "${PORT}", "$PORT", "end$"},
		`"${NONE-a b}" "${PORT-1}"`:          {"a b", "80"},
		`"x${EMPTY-1}" "x$NONE"`:             {"x", "x"},
		`"$LIST" "x${LIST[*]}y"`:             {"a b  c", "xa", "b", "cy"},
		`"${NONE[*]-a b}" "$PORT[*]" "$ODD"`: {"a", "b", "80[*]", `"#$PORT\n`},
	} {
		if got, err := lexWords(line); err != nil || !slices.Equal(got, want) {
			t.Errorf("lex(%q) = %q, %v; want %q", line, got, err, want)
		}
	}
	for _, line := range []string{`"a$"`, `"$1"`, `"${PORT"`, `"${PORT:-1}"`, `"${.OTHER}"`, `"${}"`} {
		if got, err := lexWords(line); err == nil {
			t.Errorf("lex(%q) = %q, want an error", line, got)
		}
	}
}
