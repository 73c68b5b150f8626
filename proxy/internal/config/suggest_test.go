package config

import "testing"

func TestSuggest(t *testing.T) {
	known := []string{"mode", "bind", "Abuse", "clear\x1b[2J"}
	for word, want := range map[string]string{
		"mdoe":    `did you mean "mode"?`,
		"bin":     `did you mean "bind"?`,
		"binds":   `did you mean "bind"?`,
		"ABUSE":   `did you mean "Abuse"?`,
		"retries": "remove it, or use one of: Abuse, bind, mode",
	} {
		if got := Suggest(word, known, "remove it"); got != want {
			t.Errorf("Suggest(%q) = %q, want %q", word, got, want)
		}
	}
}
