package runner

import "time"

// grace keeps a process from taking runs just after its machine has slept or the
// database has been away. Owners that are alive have then lapsed through no
// fault of theirs, and get the time to renew.
type grace struct {
	lease time.Duration
	// Neither has a monotonic reading, since that clock stands still during sleep.
	last, until time.Time
}

// reached notes that the database has answered.
func (g *grace) reached(now time.Time) {
	if g.absent(now) {
		g.until = now.Round(0).Add(g.lease / 2)
	}
	g.last = now.Round(0)
}

// holds reports whether claims are to be left alone.
func (g *grace) holds(now time.Time) bool { return g.absent(now) || now.Before(g.until) }

func (g *grace) absent(now time.Time) bool {
	return !g.last.IsZero() && now.Sub(g.last) > g.lease/2+sweepInterval
}
