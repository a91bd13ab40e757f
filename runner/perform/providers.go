package perform

import (
	"context"
	"errors"
	"slices"
	"strings"

	"chassis/domain"
	"chassis/domain/config"
)

type providersResult struct {
	domain.Verdict
	Sandbox string `json:"sandbox"`
}

// checkProviders finds out, for nothing, whether the dispatches of some roles could start on this node or another.
func (j *job) checkProviders(ctx context.Context, a struct{ Roles []string }) (any, error) {
	var problems domain.Problems
	box, err := j.Sandbox()
	if err == nil && box.Confined() {
		err = j.TrySandbox(ctx)
	}
	if err != nil {
		problems.Add("%s", reasonOf(err))
		return providersResult{Verdict: problems.Verdict()}, ctx.Err()
	}
	var seen []string
	for _, role := range a.Roles {
		name, _, _ := strings.Cut(j.Def.ProviderFor(j.State.Provider, role), ":")
		if slices.Contains(seen, name) || name == HandoffProvider && j.State.Worker == "" {
			continue
		}
		seen = append(seen, name)
		if err := j.usable(ctx, name, box.Confined()); err != nil {
			problems.Add("For the %s: %s", role, reasonOf(err))
		}
	}
	return providersResult{problems.Verdict(), box.Name()}, ctx.Err()
}

func (j *job) usable(ctx context.Context, name string, confined bool) (err error) {
	p := config.Provider{Command: j.State.Worker}
	if p.Command == "" {
		if p, err = Resolve(j.Def.Config, name); err != nil {
			return err
		}
	}
	if p.CLI != "" && confined && !j.Def.Config.Network {
		return domain.Refuse(domain.Invalid, "With the network off, %s cannot reach its model.", p.CLI).Then("Remove network from %s.", config.Path)
	}
	if _, err = j.CheckProvider(ctx, p); err != nil && p.CLI != "" {
		nodes, _ := j.db.Nodes(ctx) // without them, this node's answer stands
		if slices.ContainsFunc(nodes, func(n domain.Node) bool { return n.Name != j.Node && n.Offers(name, p.CLI) }) {
			return nil
		}
	}
	return err
}

func reasonOf(err error) string {
	if refusal, ok := errors.AsType[*domain.Refusal](err); ok {
		return strings.TrimSpace(refusal.Reason + " " + refusal.Remedy)
	}
	return err.Error()
}
