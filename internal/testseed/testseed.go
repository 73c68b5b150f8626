// Package testseed makes the tests that use rapid draw the same cases in every run.
package testseed

import (
	"flag"
	"testing"
)

// Main is a TestMain that fixes rapid's seed. Pass -rapid.seed to explore with another.
func Main(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}
