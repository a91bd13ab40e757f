package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"chassis/runner/perform"
	"chassis/storage"
)

// Pruning is what was deleted, or would be. Its JSON is a promise.
type Pruning struct {
	DryRun bool `json:"dry_run"`
	// Transcripts and CachedResults were in the database.
	Transcripts   storage.Freed `json:"transcripts"`
	CachedResults storage.Freed `json:"cached_results"`
	// Checkouts and Conversations were folders on this node.
	Checkouts     storage.Freed `json:"checkouts"`
	Conversations storage.Freed `json:"conversations"`
}

// Prune applies a retention to the database and to this node's disk.
func (r *Runner) Prune(ctx context.Context, keep storage.Retention, dryRun bool) (Pruning, error) {
	p := Pruning{DryRun: dryRun}
	err := errors.Join(r.pruneDatabase(ctx, keep, &p), r.pruneDisk(ctx, keep, &p))
	return p, err
}

func (r *Runner) pruneDatabase(ctx context.Context, keep storage.Retention, p *Pruning) (err error) {
	if keep.Transcripts == storage.Forever {
		return nil
	}
	if p.Transcripts, err = r.db.PruneTranscripts(ctx, keep.Transcripts, p.DryRun); err != nil {
		return err
	}
	p.CachedResults, err = r.db.PruneCache(ctx, keep.Transcripts, p.DryRun)
	return err
}

// pruneDisk goes on past a folder that cannot be removed, and returns the first such failure.
func (r *Runner) pruneDisk(ctx context.Context, keep storage.Retention, p *Pruning) (failed error) {
	pruner := perform.Pruner{Performer: r.performer, DryRun: p.DryRun}
	if !p.DryRun {
		r.performer.Tidy()
	}
	if keep.Transcripts != storage.Forever {
		idle, err := r.db.IdleConversations(ctx, keep.Transcripts)
		if err != nil {
			return err
		}
		for _, key := range idle {
			failed = cmp.Or(failed, pruner.PruneConversation(key, &p.Conversations))
		}
	}
	for after := ""; keep.Checkouts != storage.Forever; {
		ids, err := r.db.ClosedRuns(ctx, keep.Checkouts, after)
		if len(ids) == 0 {
			return cmp.Or(err, failed)
		}
		for _, after = range ids {
			if !r.performer.HasFiles(after) {
				continue
			}
			run, err := r.Load(ctx, after)
			if err == nil {
				err = pruner.PruneRun(ctx, run.State.Start, keep.Checkouts, &p.Checkouts)
			}
			if err != nil && failed == nil {
				failed = fmt.Errorf("prune the folders of %s: %w", after, err)
			}
		}
	}
	return failed
}

// retaining returns a chore's work, which applies one half of the installation's retention.
func (r *Runner) retaining(half func(context.Context, storage.Retention, *Pruning) error) func(context.Context) error {
	return func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, choreTimeout)
		defer cancel()
		keep, err := r.db.Retention(ctx)
		if err != nil {
			return err
		}
		return half(ctx, keep, new(Pruning))
	}
}
