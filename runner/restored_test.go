package runner

import (
	"testing"
	"time"

	"chassis/domain/state"
	"chassis/storage"
)

func TestTheReleaseOfARestoreDropsTheFiringsThatFellDueMeanwhile(t *testing.T) {
	t.Parallel()
	w := newWorld(t, scheduledProfile)
	_, r, _ := w.scheduled("0 2 * * *")
	holdUntilDue := func(by string) time.Time {
		w.must(r.db.SetSwitch(w.ctx, state.SwitchWork, true, by))
		due := r.db.Now().Add(-time.Minute)
		w.must(r.db.PauseSchedule(w.ctx, "nightly", "lead"))
		w.must(r.db.ResumeSchedule(w.ctx, "nightly", due))
		w.must(r.Switch(w.ctx, state.SwitchWork, false, "lead"))
		return due
	}
	due := holdUntilDue(storage.Restorer)
	s := w.fired(due, "", r)
	w.equal("whether the schedule goes on", s.NextAt.After(due), true)

	// A person's use of the switch drops nothing.
	w.fired(holdUntilDue("lead"), "started", r)
}
