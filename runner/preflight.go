package runner

import (
	"cmp"
	"strings"

	"chassis/domain"
	"chassis/domain/config"
	"chassis/domain/expr"
	"chassis/domain/profile"
	"chassis/runner/perform"
	"chassis/runner/process"
	"chassis/runner/provider"
)

// preflight refuses, before the run exists, what would only make it fail in the night.
func (r *Runner) preflight(p *Plan) error {
	if p.Provider != "" && p.Worker == "" {
		if err := r.checkProvider(p.def.Config, p.Provider); err != nil {
			return err
		}
	}
	runsPrograms := false
	for stage := range stages(p.def.Profile.Stages) {
		runsPrograms = runsPrograms || stage.Run != nil || stage.Agent != nil
		if err := cmp.Or(p.checkCommand(stage), r.checkDispatch(p, stage)); err != nil {
			return err
		}
	}
	if err := r.checkLists(p); err != nil {
		return err
	}
	if runsPrograms && r.role != domain.WebNode {
		_, err := r.performer.Sandbox()
		return err
	}
	return nil
}

// stages yields every stage, nested ones too.
func stages(level []*profile.Stage) func(func(*profile.Stage) bool) {
	return func(yield func(*profile.Stage) bool) {
		for _, stage := range level {
			if !yield(stage) {
				return
			}
			for nested := range stages(stage.Body) {
				if !yield(nested) {
					return
				}
			}
		}
	}
}

// checkCommand refuses a run whose first stage is a command that nobody has supplied.
func (p *Plan) checkCommand(stage *profile.Stage) error {
	if stage != p.def.Profile.Stages[0] || stage.Run == nil || stage.Skip != nil {
		return nil
	}
	command, err := stage.Run.Eval(expr.Vars{Inputs: p.def.Inputs, Config: p.def.Config.Value()})
	if text, ok := command.(string); err != nil || !ok || strings.TrimSpace(text) != "" {
		return nil //nolint:nilerr // an expression that needs the run itself is judged there
	}
	return domain.Refuse(domain.Invalid, "The stage %s has no command to run.", stage.ID).
		Then("Give it as an input, such as --input test='go test ./...', or set it in %s, which chassis init writes.", config.Path)
}

func (r *Runner) checkDispatch(p *Plan, stage *profile.Stage) error {
	agent := stage.Agent
	if agent == nil || p.Worker != "" || agent.Command != "" {
		return nil
	}
	pinned, literal := agent.Provider.Literal()
	if agent.Provider != nil && !literal {
		return nil
	}
	name, _ := pinned.(string)
	if name = cmp.Or(name, p.def.ProviderFor(p.Provider, agent.Role)); name == "" {
		unnamed := domain.Refuse(domain.Invalid, "The stage %s dispatches a worker, and no provider is named. Chassis never guesses one, because it spends money.", stage.ID)
		if p.registered {
			return unnamed.Then("Set provider in the repository's %s, and commit that.", config.Path)
		}
		return unnamed.Then("Give --provider (claude, codex, gemini, opencode or handoff) or --worker COMMAND, or set provider in %s.", config.Path)
	}
	return r.checkProvider(p.def.Config, name)
}

func (r *Runner) checkProvider(c *config.Config, named string) error {
	name, _, _ := strings.Cut(named, ":")
	if name == perform.HandoffProvider {
		return nil
	}
	resolved, err := perform.Resolve(c, name)
	if err != nil || resolved.CLI == "" {
		return err
	}
	if _, err := process.LookPath(resolved.CLI, r.performer.Environ); err != nil && !r.offeredElsewhere(name, resolved.CLI) {
		return domain.Refuse(domain.Unavailable, "The provider %s needs the program %s, which is not on PATH.", name, resolved.CLI).
			Then("%s", provider.InstallAdvice(resolved.CLI))
	}
	return nil
}
