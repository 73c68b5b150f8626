package http1

import (
	"strings"
	"testing"
)

func TestIsValueAgreesWithTheTableForEveryPairOfBytes(t *testing.T) {
	for at := range 18 {
		for pair := range 1 << 16 {
			text := []byte("text/html; q=0.9, *")
			text[at], text[at+1] = byte(pair>>8), byte(pair)
			if got, want := isValue(text), allIn(text, valueChar); got != want {
				t.Fatalf("isValue(%q) = %t", text, got)
			}
		}
	}
}

func TestEqualFoldFoldsOnlyLetters(t *testing.T) {
	for c := range 256 {
		for _, lower := range "az-2`{~" {
			want := c < 0x80 && strings.EqualFold(string(rune(c)), string(lower))
			if got := equalFold([]byte{byte(c)}, string(lower)); got != want {
				t.Errorf("equalFold(%q, %q) = %t", byte(c), lower, got)
			}
		}
	}
}
