package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"

	"chassis/domain"
	"chassis/domain/profile"
	"chassis/domain/reducer"
	"chassis/domain/runlog"
	"chassis/domain/state"
	"chassis/runner/catalog"
	"chassis/runner/workspace"
	"chassis/storage"
)

// Request asks for a run on a repository of this machine.
type Request struct {
	// Profile is a path, or the name of a built-in profile or one of the repository's.
	Profile string
	// Repository is any folder within it. Ref defaults to HEAD.
	Repository, Ref string
	// ID may be empty. An id that exists attaches to that run.
	ID     string
	Inputs map[string]profile.Given
	// Provider is NAME or NAME:MODEL. Worker is a command that takes every dispatch.
	Provider, Worker   string
	IncludeUncommitted bool
	// Scripted labels the worker as a script.
	Scripted bool
	By       string
	// Follows names the closed run that this one goes on from.
	Follows string
}

// Plan is a request that has been checked against its repository. Making one needs no database.
type Plan struct {
	Request
	// Uncommitted lists the changes in the working folder, which are left out unless the request includes them.
	Uncommitted []string

	source workspace.Source
	def    *reducer.Definition
	// frozen holds the profile's files, the configuration's text and the inputs.
	frozen [3]domain.Blob
	// firstBaseline is set when the run builds on the work of the one that it follows.
	firstBaseline domain.Commit
	// registered says that the configuration is the committed one, and that it alone names providers.
	registered bool
	// schedule names the one whose run this is.
	schedule string
	// rerun is the start of a run from a closed one's gate, but for its id. log is that run's.
	rerun *runlog.Start
	log   domain.Blob
}

var runID = regexp.MustCompile(`^[A-Za-z0-9]([A-Za-z0-9_.-]{0,62}[A-Za-z0-9])?$`)

func checkID(id string) error {
	if id != "" && (!runID.MatchString(id) || strings.Contains(id, "..") || strings.HasSuffix(id, ".lock")) {
		return domain.Refuse(domain.Invalid, "%q cannot be a run's id, which also names its branch.", domain.Clip(id, 100)).
			Then("Use up to 64 letters and digits, with -, _ or . between them.")
	}
	return nil
}

// Prepare checks a request, reading its profile and configuration from the working folder.
func Prepare(ctx context.Context, req Request) (*Plan, error) {
	source, err := workspace.Inspect(ctx, cmp.Or(req.Repository, "."), req.Ref)
	if err != nil {
		return nil, err
	}
	files := catalog.Dir(source.Root)
	loaded, err := catalog.Find(req.Profile, files)
	if err != nil {
		return nil, err
	}
	return plan(req, source, loaded, files)
}

func plan(req Request, source workspace.Source, loaded catalog.Loaded, files catalog.Files) (*Plan, error) {
	if err := checkID(req.ID); err != nil {
		return nil, err
	}
	config, configText, err := catalog.Config(files)
	if err != nil {
		return nil, err
	}
	inputs, err := loaded.Profile.BindInputs(req.Inputs, config.Value())
	if err != nil {
		return nil, err
	}
	p := &Plan{Request: req, Uncommitted: source.Uncommitted, source: source}
	if !req.IncludeUncommitted {
		p.Uncommitted = catalog.LeftOut(p.Uncommitted)
	}
	sourceJSON, sourceErr := json.Marshal(loaded.Source)
	inputsJSON, inputsErr := json.Marshal(inputs)
	if err := errors.Join(sourceErr, inputsErr); err != nil {
		return nil, err
	}
	p.frozen = [3]domain.Blob{domain.NewBlob(sourceJSON), domain.NewBlob(configText), domain.NewBlob(inputsJSON)}
	// The run starts from its frozen form, exactly as any later owner will read it.
	p.def, err = reducer.Thaw(p.start(), func(digest domain.Digest) ([]byte, error) {
		return p.frozen[slices.IndexFunc(p.frozen[:], func(b domain.Blob) bool { return b.Digest == digest })].Content, nil
	})
	return p, err
}

func (p *Plan) start() runlog.Start {
	if p.rerun != nil {
		return *p.rerun
	}
	return runlog.Start{
		Rules: reducer.Rules, Source: p.frozen[0].Digest, Config: p.frozen[1].Digest, Inputs: p.frozen[2].Digest,
		Repository: p.source.Name(), Baseline: p.source.Commit, Provider: p.Provider, Worker: p.Worker, Scripted: p.Scripted, Follows: p.Follows,
		FirstBaseline: p.firstBaseline,
	}
}

// Start creates a run, and leaves it to whichever server takes it. When the
// plan's id exists it returns that run instead, and reports that it attached.
func (r *Runner) Start(ctx context.Context, p *Plan) (run Run, attached bool, err error) {
	run, _, attached, err = r.createOrAttach(ctx, p, "")
	return run, attached, err
}

// StartHere is Start for a run that this process drives from its first moment, until ctx ends. Carry waits for it.
func (r *Runner) StartHere(ctx context.Context, p *Plan, until Until) (run Run, attached bool, err error) {
	run, claim, attached, err := r.createOrAttach(ctx, p, r.node)
	if err == nil && !attached && !run.State.Closed() {
		r.adopt(ctx, storage.Acquired{Claim: claim}, bool(until), run)
	}
	return run, attached, err
}

func (r *Runner) createOrAttach(ctx context.Context, p *Plan, node string) (run Run, claim storage.Claim, attached bool, err error) {
	if p.ID != "" {
		if run, err = r.attach(ctx, p); !domain.IsRefusal(err, domain.NotFound) {
			return run, claim, err == nil, err
		}
	}
	run, claim, err = r.create(ctx, p, node)
	if err != nil && p.ID != "" {
		// Another process may have made the run meanwhile, and even its branch.
		if theirs, err := r.attach(ctx, p); !domain.IsRefusal(err, domain.NotFound) {
			return theirs, claim, err == nil, err
		}
	}
	return run, claim, false, err
}

func (r *Runner) create(ctx context.Context, p *Plan, node string) (run Run, claim storage.Claim, err error) {
	start := p.start()
	start.Profile = p.def.Profile.Name
	start.Run = cmp.Or(p.ID, strings.Trim(nameForID.FindString(start.Profile), "-_")+"-"+randomName(6))
	if err := r.preflight(p); err != nil {
		return run, claim, err
	}
	if err := r.pinBaseline(ctx, p, &start); err != nil {
		return run, claim, err
	}
	off, err := r.SwitchesAtStart(ctx)
	if err != nil {
		return run, claim, err
	}
	c, err := r.reduce(ctx, Run{Definition: p.def}, runlog.Event{Kind: runlog.RunStarted, By: p.By, Start: &start, Off: off})
	if err != nil {
		return run, claim, err
	}
	t := c.transition
	t.Evidence, t.Wake = append(p.frozen[:], t.Evidence...), node == ""
	row := storage.NewRun{ID: start.Run, Profile: start.Profile, Repository: start.Repository, Exclusive: p.def.Profile.Exclusive, Schedule: p.schedule, Node: node, Lease: r.lease}
	if p.rerun != nil {
		row.Inherits = start.Follows
	}
	claim, err = r.db.CreateRun(ctx, row, t)
	if err != nil {
		return run, claim, err
	}
	r.rememberDefinition(start, p.def)
	r.committed(c)
	r.db.Hint(start.Run)
	return c.after(), claim, nil
}

var nameForID = regexp.MustCompile(`[A-Za-z0-9][A-Za-z0-9_-]{0,39}`)

// checkBranchIsFree refuses a given id early. A random one is left to the hand-over, which never moves a branch.
func (r *Runner) checkBranchIsFree(ctx context.Context, p *Plan) error {
	if p.ID == "" {
		return nil
	}
	branch := state.BranchOf(p.ID)
	taken, err := r.performer.BranchExists(ctx, p.source.Name(), branch)
	if err == nil && taken {
		return domain.Refuse(domain.Conflict, "The repository already has a branch %s.", branch).Then("Choose another id, or rename that branch.")
	}
	return err
}

// pinBaseline copies the starting commit into the mirror, where nothing that happens to the user's repository can take it away.
func (r *Runner) pinBaseline(ctx context.Context, p *Plan, start *runlog.Start) error {
	if err := r.checkBranchIsFree(ctx, p); err != nil {
		return err
	}
	if p.rerun != nil {
		// Its mirror is built from the closed run's bundles when work first needs it.
		return r.db.PutEvidence(ctx, start.Run, "log", p.log)
	}
	if !p.IncludeUncommitted && !p.def.Profile.FromOrigin {
		start.LeftOut = len(p.Uncommitted)
		return r.performer.Pin(ctx, start.Run, p.source)
	}
	repo, err := r.performer.Mirror(ctx, p.source.Root, start.Run)
	if err != nil {
		return err
	}
	if p.def.Profile.FromOrigin {
		if err := r.pinOrigin(ctx, p, repo, start); err != nil {
			return err
		}
	}
	if !p.IncludeUncommitted {
		start.LeftOut = len(p.Uncommitted)
		return repo.Import(ctx, start.Run, start.Baseline)
	}
	if start.Baseline, err = repo.ImportUncommitted(ctx, start.Run, p.source); err != nil || start.Baseline == p.source.Commit {
		return err
	}
	start.Parent = p.source.Commit
	start.Bundle, err = r.performer.KeepBundle(ctx, repo, start.Run, start.Baseline, []domain.Commit{start.Parent})
	return err
}
