package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"chassis/domain"
	"chassis/domain/config"
	"chassis/domain/document"
	"chassis/domain/expr"
	"chassis/domain/profile"
	"chassis/domain/queue"
	"chassis/domain/reducer"
	"chassis/domain/runlog"
	"chassis/domain/state"
	"chassis/domain/tasklist"
	"chassis/runner/catalog"
	"chassis/runner/perform"
)

// Queue says how a run's tasks stand.
func (r *Runner) Queue(ctx context.Context, run Run) (*queue.Queue, error) {
	return queue.Of(run.Definition, run.State, r.evidence.In(ctx).Document)
}

// Reload is Load for whoever has the run from a moment ago, or a zero one. It reads only what is new.
func (r *Runner) Reload(ctx context.Context, id string, had Run) (Run, error) {
	if had.State == nil {
		return r.Load(ctx, id)
	}
	run, _, err := r.catchUp(ctx, had)
	return run, err
}

// Tasks returns those of the plan's inputs of the type tasks.
func (p *Plan) Tasks() (tasks []tasklist.Task) {
	for _, in := range p.def.Profile.Inputs {
		if in.Type == profile.Tasks {
			tasks = append(tasks, tasklist.All(p.def.Inputs[in.Name])...)
		}
	}
	return tasks
}

// checkLists refuses tasks that no provider could take, and a width that a list could not have.
func (r *Runner) checkLists(p *Plan) error {
	for _, stage := range p.def.Profile.Stages {
		if stage.ForEach == nil {
			continue
		}
		// An expression that needs the run itself gives no number here, and is judged there.
		value, _ := stage.ForEach.Parallel.Eval(expr.Vars{Inputs: p.def.Inputs, Config: p.def.Config.Value()})
		if n, whole := value.(int64); whole && (n < 1 || n > profile.MaxParallel) {
			return domain.Refuse(domain.Invalid, "The list %s cannot run %d items in parallel.", stage.ID, n).Then("Give a number from 1 to %d.", profile.MaxParallel)
		}
	}
	return r.checkTools(p.def, p.start(), p.Tasks())
}

// checkTools refuses a task whose provider is unknown, or not installed.
func (r *Runner) checkTools(def *reducer.Definition, start runlog.Start, tasks []tasklist.Task) error {
	var role string
	if list := queue.StageOf(def.Profile); list != nil {
		role = queue.RoleOf(list)
	}
	checked := map[string]bool{}
	for _, task := range tasks {
		tool := task.Tool()
		if checked[tool] || tool == "" && (start.Worker != "" || role == "") {
			continue
		}
		checked[tool] = true
		var err error
		switch name, _, _ := strings.Cut(tool, ":"); {
		case start.Worker == "" && cmp.Or(tool, def.ProviderFor(start.Provider, role)) == "":
			err = domain.Refuse(domain.Invalid, "It names none, and neither does the run.").Then("Give it a tool, or give the run --provider.")
		case start.Worker == "":
			err = r.checkProvider(def.Config, cmp.Or(tool, def.ProviderFor(start.Provider, role)))
		case name != perform.HandoffProvider && name != reducer.CommandProvider:
			// The run's worker takes the task, so its tool need not be installed.
			_, err = perform.Resolve(def.Config, name)
		}
		if refusal, ok := errors.AsType[*domain.Refusal](err); ok {
			return domain.Refuse(domain.Invalid, "Task %s: its tool is no usable provider. %s", document.Quote(task.ID()), refusal.Reason).Then("%s", refusal.Remedy)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// checkRemoteTasks lets tasks from the API or a page name only the commands and
// providers that the configuration, or the run's earlier tasks, already have.
func checkRemoteTasks(c *config.Config, tasks, earlier []tasklist.Task) error {
	commands, tools := []string{"", strings.TrimSpace(c.Test), strings.TrimSpace(c.Lint), strings.TrimSpace(c.Build)}, append(configuredProviders(c), "", perform.HandoffProvider)
	for _, task := range earlier {
		commands, tools = append(commands, task.TestCommand()), append(tools, task.Tool())
	}
	for _, task := range tasks {
		if !slices.Contains(commands, task.TestCommand()) {
			return domain.Refuse(domain.Forbidden, "Task %s: its test_command is new to this run, and no command is accepted through the API or a page.", document.Quote(task.ID())).
				Then("Use the test, lint or build command of %s, or an earlier task's; give acceptance criteria instead; or use the terminal of the server's machine.", config.Path)
		}
		if !slices.Contains(tools, task.Tool()) {
			return domain.Refuse(domain.Forbidden, "Task %s: its tool %s is not a provider that the repository configures.", document.Quote(task.ID()), document.Quote(task.Tool())).
				Then("Leave it out, or name one of those in %s.", config.Path)
		}
	}
	return nil
}

// PrepareRest plans a new run for the tasks that a closed one has left, under the same profile.
// What the request leaves empty is as the closed run had it, and the work goes on from that run's branch.
func (r *Runner) PrepareRest(ctx context.Context, id string, req Request) (*Plan, error) {
	return r.prepareRest(ctx, id, req, false)
}

// prepareRest reads the configuration from the working folder, or from the commit where there is none.
// With sameConfig it is the closed run's, whose caps and bounds may never have been committed.
func (r *Runner) prepareRest(ctx context.Context, id string, req Request, sameConfig bool) (*Plan, error) {
	run, err := r.Load(ctx, id)
	if err != nil {
		return nil, err
	}
	inputs, err := r.inputsLeft(ctx, run)
	if err != nil {
		return nil, err
	}
	s := run.State
	_, otherTasks := req.Inputs[queue.StageOf(run.Profile).ForEach.Input]
	afresh := otherTasks && req.Ref != ""
	if s.Ending.Success && !otherTasks {
		return nil, domain.Refuse(domain.Conflict, "The run %s has left nothing to do.", id).Then("To build on its branch, give new tasks with --input tasks=@FILE.")
	}
	if s.Commit() != s.Baseline {
		req.Ref = cmp.Or(req.Ref, s.Branch())
	}
	req.Ref = cmp.Or(req.Ref, string(cmp.Or(s.Parent, s.Baseline)))
	if req.Provider == "" && req.Worker == "" {
		req.Provider, req.Worker, req.Scripted = s.Provider, s.Worker, s.Scripted
	}
	maps.Copy(inputs, req.Inputs)
	req.Inputs, req.Follows = inputs, id
	loaded := catalog.Loaded{Profile: run.Profile}
	frozen, err := r.evidence.In(ctx).Content(s.Source)
	if err == nil {
		err = json.Unmarshal(frozen, &loaded.Source)
	}
	if err != nil {
		return nil, err
	}
	source, err := r.performer.Inspect(ctx, s.Repository, req.Ref)
	if err != nil {
		return nil, err
	}
	files := catalog.Files(catalog.Dir(source.Root))
	if sameConfig {
		frozen, err = r.evidence.In(ctx).Content(s.Config)
		files = catalog.WithConfig(files, frozen)
	} else if source.URL != "" {
		files, err = r.committedFiles(ctx, source)
	}
	if err != nil {
		return nil, err
	}
	p, err := plan(req, source, loaded, files)
	if err != nil {
		return nil, err
	}
	return p, r.buildOn(ctx, p, s, afresh)
}

// buildOn refuses to pass over done tasks whose work the new run would not have,
// unless a person has named both where to start and what to do.
func (r *Runner) buildOn(ctx context.Context, p *Plan, closed *state.State, afresh bool) error {
	first := cmp.Or(closed.FirstBaseline, closed.Baseline)
	if closed.Commit() == first {
		return nil
	}
	repo, err := r.performer.Mirror(ctx, closed.Repository, closed.Run)
	if err != nil {
		return err
	}
	held := p.source.Commit == closed.Commit()
	if !held {
		if held, err = repo.WasMerged(ctx, first, closed.Commit(), p.source.Commit); err != nil {
			return err
		}
	}
	if held {
		p.firstBaseline = first
	} else if !afresh {
		return domain.Refuse(domain.Conflict, "%s does not hold the work of the tasks that are done, which is commit %s.", document.Quote(p.Ref), closed.Commit().Short()).
			Then("Give a --ref that does. Or give both --ref and --input tasks=@FILE, with every task that is to be done there.")
	}
	return nil
}

// inputsLeft returns a closed run's inputs as they last stood, without the tasks that are done.
func (r *Runner) inputsLeft(ctx context.Context, run Run) (map[string]profile.Given, error) {
	q, err := r.Queue(ctx, run)
	if err != nil {
		return nil, err
	}
	if !run.State.Closed() {
		return nil, domain.Refuse(domain.Conflict, "The run %s is still open.", q.Run).Then("Steer it with chassis unblock, add and set, or carry it on with chassis resume.")
	}
	inputs := map[string]profile.Given{}
	for _, in := range run.Profile.Inputs {
		value, err := run.Input(run.State, in.Name, r.evidence.In(ctx).Document)
		if err != nil {
			return nil, err
		}
		inputs[in.Name] = profile.Given{Value: value, Typed: true}
	}
	inputs[q.Stage.ForEach.Input] = profile.Given{Value: q.Remaining(), Typed: true}
	return inputs, nil
}
