package main

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"stickler/server"
)

func TestNamedDataDirNeverStandsForAnotherServer(t *testing.T) {
	t.Setenv("STICKLER_TOKEN", "shared by several servers")
	base, _, err := locate("", t.TempDir())
	if f, _ := errors.AsType[failure](err); f.code != exitUnreachable {
		t.Errorf("a directory without a server gave %q and %v, want it unreachable", base, err)
	}
}

func TestLocalServerWithTLSKeepsTheGivenName(t *testing.T) {
	t.Setenv("STICKLER_TOKEN", "any")
	dir := t.TempDir()
	file, err := os.Create(filepath.Join(dir, server.URLFile))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	_, err = file.WriteString("https://127.0.0.1:9180\n")
	if err = errors.Join(err, syscall.Flock(int(file.Fd()), syscall.LOCK_EX)); err != nil {
		t.Fatal(err)
	}
	if base, _, err := locate("localhost:9180", dir); base != "https://localhost:9180" {
		t.Errorf("the URL = %q, %v; want https://localhost:9180", base, err)
	}
}
