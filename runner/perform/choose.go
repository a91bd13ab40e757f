package perform

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"chassis/domain"
	"chassis/domain/config"
	"chassis/domain/document"
	"chassis/domain/reducer"
	"chassis/domain/state"
	"chassis/runner/process"
	"chassis/storage"
)

// HandoffProvider leaves a dispatch to whoever submits its result.
const HandoffProvider = state.HandoffProvider

// Resolve returns the provider of a name: a configured one, or an agent CLI as it comes.
func Resolve(c *config.Config, name string) (config.Provider, error) {
	if p, configured := c.Providers[name]; configured {
		return p, nil
	}
	if slices.Contains(config.AgentCLIs(), name) {
		return config.Provider{CLI: name}, nil
	}
	if name == reducer.CommandProvider {
		return config.Provider{}, domain.Refuse(domain.Invalid, "The provider command has no command to run.").
			Then("Give --worker COMMAND, or set providers.command.command in %s.", config.Path)
	}
	known := slices.Concat(config.AgentCLIs(), []string{HandoffProvider}, slices.Sorted(maps.Keys(c.Providers)))
	return config.Provider{}, domain.Refuse(domain.Invalid, "There is no provider called %q.", name).Then("%s", document.Suggest(name, known))
}

// Installed lists the agent CLIs that are on PATH. It runs none of them.
func Installed(environ []string) []string {
	return slices.DeleteFunc(slices.Clone(config.AgentCLIs()), func(name string) bool {
		_, err := process.LookPath(name, environ)
		return err != nil
	})
}

// choice is a provider that may take the dispatch.
type choice struct {
	config.Provider
	name string
	// held says that it was unavailable before, so a success clears that.
	held bool
	// cap is the most that the dispatch may spend, and dayBound says that the day's cap set it.
	cap      domain.Cap
	dayBound bool
	// dayShared says that the cap is only a share of what the day has left.
	dayShared bool
}

// key is what an outage is remembered under. Two repositories may give one name to different commands.
func (c choice) key() string {
	if c.Command == "" {
		return c.name
	}
	return c.name + "@" + domain.DigestOf([]byte(c.Command)).Short()
}

// chain lists the dispatch's provider, then those of its fallbacks that this node has.
func (j *job) chain() ([]choice, error) {
	if j.work.Command != "" {
		own := j.Def.Config.Providers[reducer.CommandProvider]
		own.Command, own.Model = j.work.Command, j.work.Model
		return []choice{{Provider: own, name: j.work.Provider}}, nil
	}
	var chain []choice
	for name := j.work.Provider; name != "" && name != HandoffProvider; name = chain[len(chain)-1].Fallback {
		p, err := Resolve(j.Def.Config, name)
		if err != nil {
			return nil, err
		}
		chain = append(chain, choice{Provider: p, name: name})
	}
	chain[0].Model = cmp.Or(j.work.Model, chain[0].Model)
	return slices.DeleteFunc(chain, func(c choice) bool {
		return c.name != j.work.Provider && (j.State.IsOff(state.SwitchProvider+c.name) || j.offers(c.name, c.Provider) != nil)
	}), nil
}

// available returns the first provider of the chain that is not held. When all
// are, the error is the failure of the one that is free soonest.
func (j *job) available(ctx context.Context) (choice, error) {
	chain, err := j.chain()
	if err != nil {
		return choice{}, err
	}
	var soonest *failure
	for _, c := range chain {
		var hold storage.Hold
		hold, c.held, err = j.hold(ctx, c)
		if err != nil || !c.held || !hold.Until.After(j.db.Now()) {
			return c, err
		}
		if soonest == nil || hold.Until.Before(soonest.RetryAt) {
			soonest = &failure{c.unavailable(hold)}
		}
	}
	return choice{}, soonest
}

// awaitProvider waits until a provider has room for the dispatch, on this node and within the day's cap.
func (j *job) awaitProvider(ctx context.Context) (choice, error) {
	for {
		first, err := j.available(ctx)
		if err != nil {
			return first, err
		}
		if err = j.takeProviderSlot(ctx, first); err == nil {
			err = j.reserve(ctx, &first)
		}
		if err == nil {
			err = j.takeSlot(ctx)
		}
		if err != nil {
			return first, err
		}
		// The provider may have become unavailable during the wait.
		if now, err := j.available(ctx); err != nil || now.name == first.name {
			return first, err
		}
		j.cleanUp()
	}
}

// longestHold keeps a wrong reset time from holding a provider for good. A weekly limit fits within it.
const longestHold = 8 * 24 * time.Hour

// providerFailed holds back a provider's other dispatches when the provider
// itself is at fault, and says when this one can be tried again: at once, if a fallback is free.
func (j *job) providerFailed(ctx context.Context, c choice, f domain.Failure) error {
	if f.Kind == domain.OverBudget {
		return j.overBudget(c, f)
	}
	if !f.Kind.OfProvider() {
		return &failure{f}
	}
	now := j.db.Now()
	err := persist(ctx, func(ctx context.Context) error {
		hold, _, err := j.db.ProviderHold(ctx, c.key())
		until := f.RetryAt
		switch {
		case err != nil:
			return err
		case until.After(now.Add(longestHold)):
			until = now.Add(longestHold)
		case until.After(now):
		case hold.Until.After(now):
			// A dispatch beside this one has met the same failure.
			return nil
		default:
			until = now.Add(reducer.Backoff(hold.Failures + 1))
		}
		return j.db.HoldProvider(ctx, c.key(), f.Kind, until)
	})
	if err != nil {
		return err
	}
	return j.tryAgain(ctx, f)
}

// tryAgain adds to a provider's failure when the first of the chain is free.
func (j *job) tryAgain(ctx context.Context, f domain.Failure) error {
	f.RetryAt = j.db.Now()
	var held *failure
	if _, err := j.available(ctx); errors.As(err, &held) {
		f.RetryAt = held.RetryAt
	}
	return &failure{f}
}

// stillAvailable looks once more before the launch, since set-up and a turn at a service can take long.
func (j *job) stillAvailable(ctx context.Context, c choice) error {
	hold, _, err := j.hold(ctx, c)
	if err != nil || !hold.Until.After(j.db.Now()) {
		return err
	}
	return j.tryAgain(ctx, c.unavailable(hold))
}

// providerWorked forgets a provider's failures, unless it has failed anew while this dispatch ran.
func (j *job) providerWorked(ctx context.Context, c choice) error {
	if !c.held {
		return nil
	}
	hold, _, err := j.hold(ctx, c)
	if err != nil || hold.Until.After(j.db.Now()) {
		return err
	}
	return persist(ctx, func(ctx context.Context) error { return j.db.ClearProvider(ctx, c.key()) })
}

func (j *job) hold(ctx context.Context, c choice) (hold storage.Hold, found bool, err error) {
	err = persist(ctx, func(ctx context.Context) (err error) {
		hold, found, err = j.db.ProviderHold(ctx, c.key())
		return err
	})
	return hold, found, err
}

func (c choice) unavailable(hold storage.Hold) domain.Failure {
	return domain.Failure{Kind: hold.Kind, Detail: "The provider " + c.name + " is unavailable.", RetryAt: hold.Until}
}
