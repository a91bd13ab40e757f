package perform

import (
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"chassis/domain"
	"chassis/domain/config"
	"chassis/domain/reducer"
	"chassis/domain/runlog"
	"chassis/domain/state"
	"chassis/runner/provider"
	"chassis/runner/transport"
	"chassis/runner/workspace"
)

// Need is something that a run asks of a node, and that another node may have where this one does not.
type Need struct {
	// Name is the same for all needs that have the same answer.
	Name string
	// Slow says that Check starts programs or uses the network.
	Slow  bool
	Check func(context.Context) error
}

const probeTimeout = 30 * time.Second

// RepositoryNeed is met where a folder exists, or where a remote answers.
func (p *Performer) RepositoryNeed(repository string) Need {
	remote := transport.IsURL(repository)
	return Need{Name: "repository " + repository, Slow: remote, Check: func(ctx context.Context) error {
		if !remote {
			if _, err := os.Stat(repository); err != nil {
				return domain.Refuse(domain.NotFound, "It has no repository at %s.", repository).Then("Start a node where that folder is.")
			}
			return nil
		}
		probing, cancel := context.WithTimeout(ctx, probeTimeout)
		defer cancel()
		origin, dir, err := p.originOf(probing, repository)
		if err == nil {
			_, err = origin.List(probing, dir)
		}
		return notFetched(ctx, repository, err)
	}}
}

// CommitsNeed is met where the run's starting commit can be had. Checking it fetches that commit.
func (s *Session) CommitsNeed() Need {
	return Need{Name: "commits " + s.start.Run, Slow: true, Check: func(ctx context.Context) error {
		_, err := s.Repo(ctx, s.start.Baseline)
		return err
	}}
}

// WorkNeeds lists what a visit's work needs besides the repository. None of them is slow.
func (p *Performer) WorkNeeds(def *reducer.Definition, s *state.State, v *state.Visit) []Need {
	w := v.Work
	dispatch := w.Kind.IsDispatch()
	runsPrograms := dispatch || w.Kind == runlog.Command
	if w.Kind == runlog.Action {
		confined := actors[s.StageIn(def.Profile, v.Track, v.Stage).Use.Action].confined
		runsPrograms = confined != nil && confined(def.Config)
	}
	if !runsPrograms {
		return nil
	} else if w.Provider == HandoffProvider {
		return []Need{{Name: "provider " + HandoffProvider, Check: func(context.Context) error { return p.admits(HandoffProvider) }}}
	}
	room := def.Config.MinFreeDisk
	needs := []Need{
		{Name: "sandbox", Check: func(context.Context) error { _, err := p.Sandbox(); return err }},
		{Name: fmt.Sprint("disk ", room), Check: func(context.Context) error { return workspace.CheckDisk(p.Home, room) }},
	}
	c, err := config.Provider{Command: w.Command}, error(nil)
	if dispatch && w.Command == "" {
		c, err = Resolve(def.Config, w.Provider)
	}
	// A provider that does not exist is no node's lack: its dispatch fails anywhere.
	if !dispatch || err != nil {
		return needs
	}
	name := w.Provider
	return append(needs, Need{Name: fmt.Sprint("provider ", name, " ", c.CLI, c.Env), Check: func(context.Context) error { return p.offers(name, c) }})
}

// admits refuses a provider that this node is told to leave to others.
func (p *Performer) admits(name string) error {
	if len(p.Providers) > 0 && !slices.Contains(p.Providers, name) {
		return domain.Refuse(domain.Unavailable, "The provider %s is not among its --providers.", name).Then("Start a node that has it.")
	}
	return nil
}

// offers also refuses one that this node does not have.
func (p *Performer) offers(name string, c config.Provider) error {
	if err := p.admits(name); err != nil {
		return err
	}
	return provider.Present(c, p.Environ)
}

// Offered names the providers that this node takes work for. Unless it was given a list, "command" stands for every command.
func (p *Performer) Offered() []string {
	names := p.Providers
	if len(names) == 0 {
		names = append(slices.Clone(config.AgentCLIs()), reducer.CommandProvider)
	}
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return slices.Contains(config.AgentCLIs(), name) && provider.Present(config.Provider{CLI: name}, p.Environ) != nil
	})
}

// Cause says in a line why a need is not met.
func (p *Performer) Cause(err error) string {
	return domain.Clip(domain.OneLine(string(p.Redact([]byte(reasonOf(err))))), 600)
}
