package runner

import (
	"testing"
	"time"
)

func TestOwnersGetTimeToRenewAfterAnAbsence(t *testing.T) {
	g, start := grace{lease: 10 * time.Second}, time.Unix(1000, 0)
	for _, step := range []struct {
		second         int
		reached, holds bool
	}{
		{0, false, false}, {0, true, false}, {1, true, false},
		// It holds from the moment of waking, before the database has answered.
		{60, false, true}, {61, true, true}, {65, true, true}, {66, true, false},
	} {
		now := start.Add(time.Duration(step.second) * time.Second)
		if step.reached {
			g.reached(now)
		}
		if g.holds(now) != step.holds {
			t.Errorf("at second %d, holds is not %v", step.second, step.holds)
		}
	}
}
