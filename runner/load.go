package runner

import (
	"context"
	"encoding/json"
	"fmt"

	"chassis/domain"
	"chassis/domain/reducer"
	"chassis/domain/runlog"
	"chassis/domain/state"
)

// Load returns a run as of its last entry: its checkpoint, with the entries after it replayed.
func (r *Runner) Load(ctx context.Context, id string) (Run, error) {
	_, stored, err := r.db.Checkpoint(ctx, id)
	if err != nil {
		return Run{}, err
	}
	run := Run{State: &state.State{}}
	if err := json.Unmarshal(stored, run.State); err != nil {
		return Run{}, domain.Refuse(domain.Broken, "The stored state of %s is not readable: %v.", id, err).Then("chassis verify %s says more.", id)
	}
	if run.State.Rules > reducer.Rules {
		return Run{}, domain.Refuse(domain.Conflict, "The run %s was started by a newer release of Chassis.", id).Then("Use that release.")
	}
	if run.Definition, err = r.definition(ctx, run.State.Start); err != nil {
		return Run{}, err
	}
	run, _, err = r.catchUp(ctx, run)
	return run, err
}

// catchUp applies the entries that were committed since a run was read, and returns them too.
func (r *Runner) catchUp(ctx context.Context, run Run) (Run, []runlog.Sealed, error) {
	if run.State.Closed() {
		return run, nil, nil
	}
	rows, err := r.db.Entries(ctx, run.State.Run, run.State.Seq, 0)
	if err != nil {
		return run, nil, err
	}
	replay := reducer.NewReplay(run.Definition, run.State, nil)
	entries := make([]runlog.Sealed, len(rows))
	for i, row := range rows {
		if entries[i], err = replay.Open(row.Body, row.Hash); err == nil {
			err = replay.Next(entries[i])
		}
		if err != nil {
			return run, nil, err
		}
	}
	if !replay.Whole() {
		return run, nil, domain.Refuse(domain.Broken, "The log of %s ends in the middle of a step.", run.State.Run)
	}
	return Run{Definition: run.Definition, State: replay.State()}, entries, nil
}

type definitionKey [3]domain.Digest

const maxDefinitions = 32

// definition reads what was frozen into a run. Only evidence is read, never a file.
func (r *Runner) definition(ctx context.Context, start runlog.Start) (*reducer.Definition, error) {
	key := definitionKey{start.Source, start.Config, start.Inputs}
	r.mu.Lock()
	def := r.definitions[key]
	r.mu.Unlock()
	if def != nil {
		return def, nil
	}
	def, err := reducer.Thaw(start, r.evidence.In(ctx).Content)
	if err != nil {
		return nil, fmt.Errorf("open the run %s: %w", start.Run, err)
	}
	r.rememberDefinition(start, def)
	return def, nil
}

func (r *Runner) rememberDefinition(start runlog.Start, def *reducer.Definition) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.definitions) >= maxDefinitions {
		clear(r.definitions)
	}
	r.definitions[definitionKey{start.Source, start.Config, start.Inputs}] = def
}
