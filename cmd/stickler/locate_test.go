package main

import (
	"errors"
	"testing"
)

func TestNamedDataDirNeverStandsForAnotherServer(t *testing.T) {
	t.Setenv("STICKLER_TOKEN", "shared by several servers")
	base, _, err := locate("", t.TempDir())
	if f, _ := errors.AsType[failure](err); f.code != exitUnreachable {
		t.Errorf("a directory without a server gave %q and %v, want it unreachable", base, err)
	}
}
