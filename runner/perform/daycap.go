package perform

import (
	"context"
	"time"

	"chassis/domain"
	"chassis/domain/state"
	"chassis/storage"
)

// reserveRetry is the time between two looks of all that wait in this process together.
const reserveRetry = 100 * time.Millisecond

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
		_ = persist(ctx, func(ctx context.Context) error { return j.db.Unreserve(ctx, j.Claim, j.work.ID) })
	})
	shares := j.dayShares()
	for {
		var reached, reserved bool
		year, month, day := j.db.Now().Date()
		since := time.Date(year, month, day, 0, 0, 0, 0, time.Local)
		err := persist(ctx, func(ctx context.Context) error {
			return j.db.Reserve(ctx, j.Claim, j.work.ID, since, func(d storage.Day) (domain.Cap, bool) {
				reached = limit.Reached(d.Cost, d.Tokens)
				reserved = !reached && c.fit(j.work.Cap, limit, d, shares)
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
		case <-j.reserving:
		}
	}
}

// fit narrows a dispatch's own cap to the day's, and reports whether that much is unreserved.
// One whose own cap does not fit takes a share, or it would keep all the others waiting.
func (c *choice) fit(own, limit domain.Cap, d storage.Day, shares int64) bool {
	c.cap = own.Within(limit.Left(d.Cost, d.Tokens, 1))
	c.dayBound = c.cap != own
	c.dayShared = c.dayBound && shares > 1
	cost, tokens := d.Cost+d.Reserved.USD, d.Tokens+d.Reserved.Tokens
	free, least := limit.Left(cost, tokens, 1), c.cap
	if c.dayShared {
		c.cap = own.Within(limit.Left(d.Cost, d.Tokens, shares)).Within(free)
		least = own.Within(limit.Left(d.Cost, d.Tokens, 2*shares))
	}
	return !limit.Reached(cost, tokens) && least.Within(free) == least
}

// dayShares counts the run's dispatches that want to be under way now.
func (j *job) dayShares() int64 {
	if _, alone := j.session.alone.Load(j.Visit.ID); alone {
		return 1
	}
	shares := 1
	for _, v := range j.State.Visits {
		wants := v.Phase == state.Ready || v.Phase == state.Queued || v.Phase == state.Running
		if wants && v.ID != j.Visit.ID && v.Stage != "" && j.State.StageIn(j.Def.Profile, v.Track, v.Stage).Agent != nil {
			shares++
		}
	}
	return int64(min(shares, j.Def.Config.Parallel))
}

// overBudget says whose cap stopped a dispatch. One that met only its share of
// the day's troubles nobody: it starts again, with all that is left.
func (j *job) overBudget(c choice, f domain.Failure) error {
	if !c.dayBound || reached(j.work.Cap, j.report.Usage) {
		return &failure{f}
	}
	if c.dayShared {
		j.session.alone.Store(j.Visit.ID, true)
		return failed(domain.Interrupted, "It used its share of the day's cap, %s, and starts again with all that is left.", c.cap)
	}
	j.report.DayCap = true
	return &failure{f}
}

func reached(limit domain.Cap, usage domain.Usage) bool {
	var cost domain.Money
	if usage.Cost != nil {
		cost = *usage.Cost
	}
	return limit.Reached(cost, usage.Tokens())
}

// keepSpending makes sure that a dispatch counts towards the day, also when its
// run has been cancelled or taken over and so refused the report.
func (j *job) keepSpending(ctx context.Context) {
	if !j.work.Kind.IsDispatch() || j.launched.IsZero() {
		return
	}
	spend := storage.Spend{
		Repository: j.State.Repository, Provider: j.provider, Role: j.work.Role, Work: j.work.ID, At: j.db.Now(),
		Duration: time.Duration(j.report.DurationMS) * time.Millisecond, Usage: j.report.Usage,
	}
	// A wall clock can be set back.
	began := j.launched.Add(-time.Hour)
	if err := persist(ctx, func(ctx context.Context) error { return j.db.KeepSpend(ctx, j.State.Run, spend, began) }); err != nil {
		j.Log.Warn("a dispatch may be missing from the day's spending", "run", j.State.Run, "error", err)
	}
}
