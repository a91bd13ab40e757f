package runner

import (
	"cmp"
	"context"

	"chassis/domain/runlog"
	"chassis/domain/state"
)

// StopEverything turns the kill switch work off. With cancel it also cancels every open run, which ends the work under way.
func (r *Runner) StopEverything(ctx context.Context, by string, cancel bool) error {
	err := r.Switch(ctx, state.SwitchWork, true, by)
	if !cancel {
		return err
	}
	// A run that could not be told does not spare the others.
	return cmp.Or(err, r.tellOpenRuns(ctx, runlog.Event{Kind: runlog.CancelRequested, By: by}))
}
