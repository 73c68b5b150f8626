//go:build compatible

package main

import (
	"testing"

	"stickler/test/compatible"
)

func TestTheCommandLineKeepsItsPromises(t *testing.T) {
	compatible.Check(t, "cli.txt", compatible.CLI(newParser(t.Context()).Model))
}
