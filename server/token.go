package server

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
)

// loadToken returns the token in a file, which it creates or fills if need be.
func loadToken(path string) (string, error) {
	saved, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("read the token: %w", err)
	}
	token := strings.TrimSpace(string(saved))
	if token == "" { // also what a crash during the write below leaves
		token = rand.Text()
		if err := os.WriteFile(path, []byte(token+"\n"), 0o600); err != nil {
			return "", fmt.Errorf("save a new token: %w", err)
		}
	}
	return token, nil
}
