package runner

import (
	"context"
	"slices"

	"chassis/domain"
	"chassis/domain/state"
	"chassis/runner/perform"
	"chassis/storage"
)

// drivingNeed stands for whatever kept this process from driving a run.
func drivingNeed(run string) perform.Need { return perform.Need{Name: "run " + run} }

// lackFor returns what keeps this node from doing anything for a run as it stands, or nil.
func (r *Runner) lackFor(run Run) *lack {
	s := run.State
	// Only a server checks in the background.
	if need := r.performer.RepositoryNeed(s.Repository); !need.Slow || r.serving.Load() {
		if found := r.lacks.of(need); found != nil {
			return found
		}
	}
	effects := s.Effects()
	if len(effects.Begin) > 0 || !effects.WakeAt.IsZero() && !effects.WakeAt.After(r.db.Now()) {
		return nil
	}
	var found *lack
	for _, work := range slices.Concat(effects.Perform, effects.Running) {
		if found = r.lackForWork(run, s.VisitOf(work)); found == nil {
			break
		}
	}
	return found
}

func (r *Runner) lackForWork(run Run, v *state.Visit) *lack {
	if found := r.lacks.known(r.performer.Session(run.State.Start).CommitsNeed().Name); found != nil {
		return found
	}
	for _, need := range r.performer.WorkNeeds(run.Definition, run.State, v) {
		if found := r.lacks.of(need); found != nil {
			return found
		}
	}
	return nil
}

// routed says that the driver leaves to other nodes what this one lacks something for. A command tries, and fails.
func (d *driver) routed() bool { return d.serving.Load() && !d.stay }

// mayLaunch reports whether queued work is for this node.
func (d *driver) mayLaunch(v *state.Visit) bool {
	return !d.routed() || !d.Draining() && d.lackForWork(d.run, v) == nil
}

// hasCommits fetches what work starts from. If that fails, the work stays queued and no attempt is spent.
func (d *driver) hasCommits(ctx context.Context) bool {
	if !d.routed() {
		return true
	}
	need := d.session.CommitsNeed()
	err := need.Check(ctx)
	if err != nil && ctx.Err() == nil {
		d.lacks.note(need, err)
	}
	return err == nil
}

// take drives a run that needs an owner, or else declines it. It reports whether this node has it now.
func (r *Runner) take(ctx context.Context, id string) (bool, error) {
	if d := r.driverOf(id); d != nil {
		d.poke()
		return false, nil
	}
	run, found := Run{}, r.lacks.known(drivingNeed(id).Name)
	if found == nil {
		var err error
		switch run, err = r.Load(ctx, id); {
		case ctx.Err() != nil || domain.IsRefusal(err, domain.Unavailable):
			return false, err
		case domain.IsRefusal(err, domain.NotFound) || err == nil && run.State.Closed():
			return false, nil
		case err != nil:
			r.log.Error("the run cannot be driven", "run", id, "error", err)
			found = r.lacks.note(drivingNeed(id), err)
		default:
			found = r.lackFor(run)
		}
	}
	if found != nil {
		return false, r.decline(ctx, id, run, found)
	}
	acquired, ok, err := r.db.Acquire(ctx, id, r.node, r.lease)
	if ok {
		r.adopt(ctx, acquired, false, run)
	}
	return ok, err
}

// decline has the other nodes look at a run. This one does so again when the run changes or the need is met.
func (r *Runner) decline(ctx context.Context, id string, run Run, found *lack) error {
	if found.err == nil {
		return nil // the end of the check brings a sweep
	}
	d := storage.Decline{Run: id, Node: r.node, Need: found.need.Name, Cause: r.performer.Cause(found.err)}
	if run.State != nil {
		d.Seq = run.State.Seq
	} else if row, err := r.db.Run(ctx, id); err != nil {
		return err
	} else {
		d.Seq = row.Seq
	}
	return r.db.Decline(ctx, d)
}

// mayCarry reports whether Carry is to claim a run, and not only follow it.
func (r *Runner) mayCarry(ctx context.Context, run Run) (bool, error) {
	switch {
	case r.role == domain.WebNode || r.Draining():
		return false, nil
	case r.driverOf(run.State.Run) != nil:
		return true, nil
	}
	found := r.lackFor(run)
	if found == nil || r.serving.Load() {
		return found == nil, nil
	}
	s, stranded, err := r.db.Stranded(ctx, run.State.Run)
	switch {
	case !stranded:
		return false, err
	case len(s.Declines) == 0 || run.State.Ending != nil:
		// With no server to wait for, or only the close left, it is tried here.
		return true, nil
	}
	return false, domain.Refuse(domain.Conflict, "No node can take the run %s, and neither can this machine. %s", run.State.Run, r.performer.Cause(found.err)).
		Then("The run has lost nothing, and goes on when a node can take it.")
}

// leavesToOthers reports whether this node cannot reach a registered repository, which another node may.
func (r *Runner) leavesToOthers(ctx context.Context, name string) bool {
	peers, _ := r.db.Peers(ctx, r.node, nil) // without the database nothing is recorded anyway
	repository, err := r.db.Repository(ctx, name)
	return len(peers) > 0 && err == nil && r.performer.RepositoryNeed(repository.Location).Check(ctx) != nil
}
