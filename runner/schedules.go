package runner

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"chassis/domain"
	"chassis/domain/expr"
	"chassis/domain/profile"
	"chassis/domain/schedule"
	"chassis/runner/timetable"
	"chassis/storage"
)

const (
	// lateness is how long after its time a firing may still start.
	lateness = time.Hour
	// firingTimeout leaves room for a node's first fetch of a large repository.
	firingTimeout = 30 * time.Minute
	maxReason     = 1000
)

// NewSchedule asks for a schedule. Run is what each firing asks for, and its ID is not used.
type NewSchedule struct {
	Name, Cron, Zone string
	Run              Registered
}

// AddSchedule makes a schedule, if its run could start now.
func (r *Runner) AddSchedule(ctx context.Context, req NewSchedule) (none schedule.Schedule, err error) {
	s := schedule.Schedule{
		Name: req.Name, Cron: strings.Join(strings.Fields(req.Cron), " "), Zone: strings.TrimSpace(req.Zone), CreatedBy: req.Run.By,
		Repository: req.Run.Repository, Profile: req.Run.Profile, Ref: req.Run.Ref, Provider: req.Run.Provider,
	}
	if err := schedule.CheckName(s.Name); err != nil {
		return none, err
	}
	times, err := timetable.Parse(s.Cron, s.Zone)
	if err != nil {
		return none, err
	}
	p, err := r.planRegistered(ctx, req.Run)
	if err != nil {
		return none, err
	}
	if p.def.Profile.FromOrigin && s.Ref != "" {
		return none, domain.Refuse(domain.Invalid, "The profile %s starts from the default branch of origin.", s.Profile).Then("Leave out the ref.")
	}
	if err := r.preflight(p); err != nil {
		return none, err
	}
	if err := p.checkRemoteCommands(); err != nil {
		return none, err
	}
	given := map[string]any{}
	for name := range req.Run.Inputs {
		given[name] = p.def.Inputs[name]
	}
	if s.Inputs, err = json.Marshal(given); err != nil {
		return none, err
	}
	s.NextAt = times.Next(r.db.Now())
	if err := r.db.AddSchedule(ctx, s); err != nil {
		return none, err
	}
	return r.db.Schedule(ctx, s.Name)
}

// ResumeSchedule lets a paused schedule fire again. What passed meanwhile is not made up.
func (r *Runner) ResumeSchedule(ctx context.Context, name string) error {
	s, err := r.db.Schedule(ctx, name)
	if err != nil {
		return err
	}
	times, err := timetable.Parse(s.Cron, s.Zone)
	if err != nil {
		return err
	}
	return r.db.ResumeSchedule(ctx, name, times.Next(r.db.Now()))
}

// FireSchedule starts a schedule's run now, paused or not, and leaves it to a server.
func (r *Runner) FireSchedule(ctx context.Context, name, by string) (Run, error) {
	s, err := r.db.Schedule(ctx, name)
	if err != nil {
		return Run{}, err
	}
	f := s.Firing(r.db.Now(), by)
	run, startErr := r.startFiring(ctx, s, f)
	if err := r.db.RecordFiring(ctx, name, r.settled(f, startErr), time.Time{}); err != nil {
		r.log.Warn("a firing was not recorded", "schedule", name, "error", err)
	}
	return run, startErr
}

// fireDue is the chore. Any number of nodes may do it at once, or die in it:
// a schedule moves on only after its run exists, and a firing's run has one id.
// A repository's firings go one at a time, so a remote that stalls holds up no other's.
func (r *Runner) fireDue(ctx context.Context, now time.Time) error {
	began := time.Now()
	due, err := r.db.DueSchedules(ctx, now)
	if err != nil {
		return err
	}
	var firing errgroup.Group
	for _, d := range due {
		if _, busy := r.firingOn.LoadOrStore(d.Repository, true); busy {
			continue
		}
		firing.Go(func() (err error) {
			defer r.firingOn.Delete(d.Repository)
			for _, name := range d.Schedules {
				err = errors.Join(err, r.fire(ctx, name, now.Add(time.Since(began).Truncate(time.Minute))))
			}
			return err
		})
	}
	return firing.Wait()
}

func (r *Runner) fire(ctx context.Context, name string, now time.Time) error {
	s, err := r.db.Schedule(ctx, name)
	if domain.IsRefusal(err, domain.NotFound) {
		return nil
	} else if err != nil || s.PausedBy != "" || s.NextAt.After(now) {
		return err
	}
	times, err := timetable.Parse(s.Cron, s.Zone)
	if err != nil {
		return err
	}
	// The stored time counts as a firing, whatever this node's zone rules make of it.
	at := s.NextAt
	if latest := times.Latest(now.Add(-lateness), now); latest.After(at) {
		if err := r.miss(ctx, s, latest); err != nil {
			return err
		}
		at = latest
	} else if now.Sub(at) > lateness {
		return r.miss(ctx, s, times.Next(now))
	}
	f, next := s.Firing(at, ""), times.Next(now)
	_, err = r.startFiring(ctx, s, f)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if mayPass(err) || err != nil && r.leavesToOthers(ctx, s.Repository) {
		next = time.Time{}
	}
	return r.db.RecordFiring(ctx, name, r.settled(f, err), next)
}

// mayPass reports whether a firing that ended so is tried again.
func mayPass(err error) bool {
	refusal, refused := errors.AsType[*domain.Refusal](err)
	return err != nil && (!refused || refusal.Code == domain.Unavailable)
}

// miss gives up the schedule's next firing, and all others before next.
func (r *Runner) miss(ctx context.Context, s schedule.Schedule, next time.Time) error {
	f := s.Firing(s.NextAt, "")
	switch started, err := r.db.HasFired(ctx, s.Name, f.ID); {
	case started:
		f.Outcome = schedule.Started
	case err == nil || domain.IsRefusal(err, domain.Conflict):
		f.Outcome = schedule.Missed
		f.Reason = "No server saw it in time. The schedule went on from " + next.UTC().Format("2006-01-02 15:04 MST") + "."
	default:
		return err
	}
	return r.db.RecordFiring(ctx, s.Name, f, next)
}

func (r *Runner) startFiring(ctx context.Context, s schedule.Schedule, f schedule.Firing) (Run, error) {
	ctx, cancel := context.WithTimeout(ctx, firingTimeout)
	defer cancel()
	if started, err := r.db.HasFired(ctx, s.Name, f.ID); err != nil {
		return Run{}, err
	} else if started {
		return r.Load(ctx, f.ID)
	}
	// This spares the fetch. It is the database that keeps two runs from being open.
	if err := r.db.CheckOverlap(ctx, s.Name, f.ID); err != nil {
		return Run{}, err
	}
	stored, err := expr.DecodeJSON(s.Inputs)
	if err != nil {
		return Run{}, err
	}
	values, _ := stored.(map[string]any)
	inputs := map[string]profile.Given{}
	for name, value := range values {
		inputs[name] = profile.Given{Value: value, Typed: true}
	}
	p, err := r.planRegistered(ctx, Registered{
		Repository: s.Repository, Profile: s.Profile, Ref: s.Ref, ID: f.ID, Provider: s.Provider, By: s.Starter(f), Inputs: inputs,
	})
	if err == nil {
		err = p.checkRemoteCommands()
	}
	if err != nil {
		return Run{}, err
	}
	p.schedule = s.Name
	run, attached, err := r.Start(ctx, p)
	if attached {
		_, err = r.db.HasFired(ctx, s.Name, f.ID)
	}
	return run, err
}

// settled gives a firing the outcome of starting its run.
func (r *Runner) settled(f schedule.Firing, err error) schedule.Firing {
	if err == nil {
		f.Outcome = schedule.Started
		return f
	}
	f.Outcome, f.Reason = schedule.Refused, domain.Clip(domain.OneLine(string(r.performer.Redact([]byte(err.Error())))), maxReason)
	if errors.Is(err, storage.ErrOverlap) || errors.Is(err, storage.ErrExclusive) {
		f.Outcome = schedule.Skipped
	}
	return f
}
