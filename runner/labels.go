package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"chassis/domain"
	"chassis/domain/config"
	"chassis/domain/contract"
	"chassis/domain/profile"
	"chassis/runner/catalog"
	"chassis/runner/tracker"
)

// unknownVersion is what a label authorises when somebody else has edited the text since. It equals no version.
const unknownVersion = "unknown"

// labelPoller starts a run for each labelling of an issue in a registered repository.
type labelPoller struct {
	*Runner
	// earlier holds each repository's adapters from the last poll, whose replies make this one's requests conditional.
	earlier map[string]*tracker.GitHub
}

// poll goes on past what concerns one repository or one issue, and stops when GitHub limits its requests.
func (p *labelPoller) poll(ctx context.Context) error {
	repositories, err := p.db.Repositories(ctx)
	if err != nil {
		return err
	}
	var problems []error
	used := map[string]*tracker.GitHub{}
	for _, repository := range repositories {
		g, c, err := p.open(ctx, repository.Name)
		if g != nil {
			used[repository.Name] = g
			err = p.pollRepository(ctx, repository.Name, g, c)
		}
		if err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", repository.Name, err))
		}
		if isLimit(err) {
			// The limit comes first, since it says how long to wait.
			slices.Reverse(problems)
			return errors.Join(problems...)
		}
	}
	p.earlier = used
	return errors.Join(problems...)
}

func isLimit(err error) bool {
	unavailable, ok := errors.AsType[*tracker.Unavailable](err)
	return ok && unavailable.Kind == domain.Quota
}

// open returns no adapters for a repository that configures no label.
func (p *labelPoller) open(ctx context.Context, name string) (*tracker.GitHub, config.GitHub, error) {
	source, files, err := p.registered(ctx, name, "")
	if err != nil {
		return nil, config.GitHub{}, err
	}
	c, _, err := catalog.Config(files)
	if err != nil || c.GitHub.Label == "" {
		return nil, config.GitHub{}, err
	}
	g, err := tracker.OpenIn(ctx, p.performer.Environ, c.GitHub, source.Root)
	if earlier := p.earlier[name]; err == nil && earlier != nil {
		g.Succeed(earlier)
	}
	return g, c.GitHub, err
}

func (p *labelPoller) pollRepository(ctx context.Context, name string, g *tracker.GitHub, c config.GitHub) error {
	refs, err := g.Labelled(ctx, c.Label)
	if err != nil {
		return err
	}
	for _, ref := range refs {
		err := p.consider(ctx, name, g, c, ref)
		if _, unavailable := errors.AsType[*tracker.Unavailable](err); unavailable || ctx.Err() != nil {
			return err
		} else if err != nil {
			p.log.Warn("a labelled issue started no run", "repository", name, "issue", ref.String(), "error", string(p.performer.Redact([]byte(err.Error()))))
		}
	}
	return nil
}

func (p *labelPoller) consider(ctx context.Context, name string, g *tracker.GitHub, c config.GitHub, ref contract.Ref) error {
	issue, err := g.Reader(ref)
	if err != nil {
		return err
	}
	labelling, labelled, err := issue.Labelling(ctx, c.Label)
	if !labelled || !slices.Contains(c.Labellers, labelling.By) {
		return err
	}
	// The id is the labelling's, so the database lets one node start its run, once.
	id := fmt.Sprintf("issue-%d-%s", ref.Number, labelling.Key.Short())
	if _, err := p.db.Run(ctx, id); !domain.IsRefusal(err, domain.NotFound) {
		return err
	}
	history, err := issue.History(ctx)
	if err != nil {
		return err
	}
	authorised := unknownVersion
	if history.OnlyEditedBy(labelling.By, labelling.At) {
		authorised = string(contract.Version([]byte(history.Body)))
	}
	_, err = p.StartRegistered(ctx, Registered{
		Repository: name, Profile: c.Profile, ID: id, By: "github:" + labelling.By,
		Inputs: map[string]profile.Given{"contract": {Text: ref.String()}, "authorised": {Text: authorised}, "authorised_by": {Text: labelling.By}},
	})
	if err == nil {
		p.log.Info("a label started a run", "run", id, "issue", ref.String(), "by", labelling.By)
	}
	return err
}
