package clock

import (
	"testing"
	"time"
)

// StepWall makes the wall clock seem to have been set forward by d, until the test ends.
// A step leaves the process with a start that was read from the clock as it used to be.
func StepWall(t *testing.T, d time.Duration) {
	startNanos -= int64(d)
	t.Cleanup(func() { startNanos += int64(d) })
}
