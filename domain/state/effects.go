package state

import "time"

// Effects is what a state asks of the run's owner. It describes a level and not
// an edge, so a new owner learns from the state alone what to do, and doing it
// twice is recognisable by the visit's or the work's id. Work that is in neither
// Perform nor Running is no longer wanted, and must be stopped.
type Effects struct {
	// Begin lists the visits to send stage_started for.
	Begin []int
	// Perform lists the work to start, and Running the work that has started.
	Perform []int
	Running []int
	// WakeAt is when to send time_passed. It is zero when nothing waits for a time.
	WakeAt time.Time
}

// Busy reports whether the run needs its owner now.
func (e Effects) Busy() bool { return len(e.Begin)+len(e.Perform)+len(e.Running) > 0 }

// Effects returns what the state asks for.
func (s *State) Effects() Effects {
	var e Effects
	wake := func(at time.Time) {
		if !at.IsZero() && (e.WakeAt.IsZero() || at.Before(e.WakeAt)) {
			e.WakeAt = at
		}
	}
	for _, v := range s.Visits {
		switch {
		case v.Phase == Running:
			e.Running = append(e.Running, v.Work.ID)
		case v.Phase == Asking:
			wake(s.Fork(v.Fork).ExpiresAt)
		case v.Phase == Held:
			wake(v.Hold.RetryAt)
		case s.Paused:
		case v.Phase == Ready:
			e.Begin = append(e.Begin, v.ID)
		case v.Phase == Queued && s.Blocker(v.Work) == "":
			e.Perform = append(e.Perform, v.Work.ID)
		}
	}
	return e
}
