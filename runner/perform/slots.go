package perform

import (
	"context"
	"math/rand/v2"
	"path/filepath"
	"time"

	"chassis/domain"
	"chassis/runner/turn"
)

const slotRetry = 200 * time.Millisecond

// takeProviderSlot waits for one of the places that all nodes together have at a
// provider. The home's own places come first, so that few waiters ask the database.
func (j *job) takeProviderSlot(ctx context.Context, c choice) error {
	local, err := turn.Slot(ctx, filepath.Join(j.Home, "slots", "provider-"+c.key()), c.Parallel)
	j.atEnd(local.Release)
	if err != nil || c.Parallel == 0 {
		return err
	}
	j.atEnd(func() {
		// A place also lapses with the run's claim.
		_ = persist(ctx, func(ctx context.Context) error { return j.db.FreeSlot(ctx, j.Claim, j.work.ID) })
	})
	for {
		taken, err := j.db.TakeSlot(ctx, j.Claim, j.work.ID, c.key(), c.Parallel)
		if taken || err != nil && !domain.IsRefusal(err, domain.Unavailable) {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(slotRetry/2 + rand.N(slotRetry)):
		}
	}
}
