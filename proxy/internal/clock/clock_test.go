package clock

import (
	"testing"
	"time"
)

// A step of the wall clock leaves the process with a start that was read from the clock as it used to be.
func TestStepOfTheWallClockMovesOnlyWallTimes(t *testing.T) {
	defer func(was int64) { startNanos = was }(startNanos)
	unstepped := startNanos
	for _, step := range []time.Duration{5 * time.Hour, -5 * time.Hour} {
		startNanos = unstepped - int64(step)
		now, wall := Now(), NewWall()
		if behind := time.Since(time.UnixMilli(int64(now))); (behind - step).Abs() > time.Minute {
			t.Errorf("after a step of %v, Now is %v behind the wall clock", step, behind)
		}
		if off := time.Since(wall.ToWall(now)); off.Abs() > time.Minute {
			t.Errorf("after a step of %v, the present converts to %v ago", step, off)
		}
		if back := wall.FromWall(wall.ToWall(now)); back != now {
			t.Errorf("after a step of %v, %d converts back to %d", step, now, back)
		}
	}
}
