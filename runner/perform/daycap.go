package perform

import (
	"context"
	"time"

	"chassis/domain"
	"chassis/storage"
)

const reserveRetry = 250 * time.Millisecond

// reserve sets aside, from what is left of the day's cap, the most that the
// dispatch may spend. While other dispatches hold too much of it, it waits.
func (j *job) reserve(ctx context.Context, c *choice) error {
	c.cap = j.work.Cap
	limit := j.Def.Config.Spend.Day.Times(1 + j.State.Authority.DayRaises)
	if limit == (domain.Cap{}) {
		return nil
	}
	j.atEnd(func() {
		// A reservation also lapses with the run's claim.
		_ = persist(ctx, func(ctx context.Context) error { return j.db.Unreserve(ctx, j.State.Run, j.work.ID) })
	})
	for {
		var reached, reserved bool
		year, month, day := time.Now().Date()
		since := time.Date(year, month, day, 0, 0, 0, 0, time.Local)
		err := persist(ctx, func(ctx context.Context) error {
			return j.db.Reserve(ctx, j.State.Run, j.work.ID, since, func(d storage.Day) (domain.Cap, bool) {
				c.cap = j.work.Cap.Within(limit.Left(d.Cost, d.Tokens, 1))
				c.dayBound = c.cap != j.work.Cap
				reached = limit.Reached(d.Cost, d.Tokens)
				cost, tokens := d.Cost+d.Reserved.USD, d.Tokens+d.Reserved.Tokens
				reserved = !reached && !limit.Reached(cost, tokens) && c.cap.Within(limit.Left(cost, tokens, 1)) == c.cap
				return c.cap, reserved
			})
		})
		if err != nil || reserved {
			return err
		}
		if reached {
			j.report.DayCap = true
			return failed(domain.OverBudget, "Today's dispatches on this repository have reached the cap of %s.", limit)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(reserveRetry):
		}
	}
}
