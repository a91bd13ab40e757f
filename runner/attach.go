package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"path"
	"strings"

	"chassis/domain"
	"chassis/domain/profile"
)

// attach returns the run of the plan's id, if it is the run that the plan asks
// for. The profile's files may have been edited since: the run keeps the frozen ones.
func (r *Runner) attach(ctx context.Context, p *Plan) (Run, error) {
	run, err := r.Load(ctx, p.ID)
	if err != nil {
		return run, err
	}
	edited, moved, err := r.compareSource(ctx, p, run)
	if err != nil {
		return run, err
	}
	var differs string
	switch s := run.State; {
	case s.Profile != p.def.Profile.Name:
		differs = "the profile " + s.Profile
	case edited && moved:
		differs = "another profile that is also called " + s.Profile
	case s.Repository != p.source.Name():
		differs = "the repository " + s.Repository
	case s.Inputs != p.frozen[2].Digest:
		differs = "other inputs"
	case s.FromGate != p.start().FromGate || p.rerun != nil && s.Follows != p.Follows:
		differs = "another start"
	default:
		return run, nil
	}
	return Run{}, domain.Refuse(domain.Conflict, "The run %s exists, with %s.", p.ID, differs).
		Then("Choose another id, or carry that run on with chassis resume %s.", p.ID)
}

// Unheeded names what the plan asks for and an attached run does not have, because it keeps what was frozen into it.
func (r *Runner) Unheeded(ctx context.Context, p *Plan, run Run) ([]string, error) {
	s, start := run.State, p.start()
	edited, _, err := r.compareSource(ctx, p, run)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, part := range []struct {
		name    string
		differs bool
	}{
		{"profile", edited},
		{"configuration", s.Config != start.Config},
		{"starting commit", s.Origin == "" && p.rerun == nil && cmp.Or(s.Parent, s.Baseline) != start.Baseline},
		{"provider", p.Provider != "" && s.Provider != p.Provider},
		{"worker", p.Worker != "" && s.Worker != p.Worker},
	} {
		if part.differs {
			names = append(names, part.name)
		}
	}
	return names, nil
}

// compareSource says whether the plan's profile has other content than the run's, and whether it is in a file of another name.
func (r *Runner) compareSource(ctx context.Context, p *Plan, run Run) (edited, moved bool, err error) {
	frozen, err := r.evidence.In(ctx).Content(run.State.Source)
	if err != nil {
		return false, false, err
	}
	var was, now profile.Source
	err = errors.Join(json.Unmarshal(frozen, &was), json.Unmarshal(p.frozen[0].Content, &now))
	// Either name may be relative to wherever its command was typed.
	a, b := path.Join("/", was.Name), path.Join("/", now.Name)
	moved = !strings.HasSuffix(a, b) && !strings.HasSuffix(b, a)
	return was.Main != now.Main || !maps.Equal(was.Files, now.Files), moved, err
}
