package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"chassis/domain"
	"chassis/domain/config"
	"chassis/domain/contract"
	"chassis/domain/profile"
	"chassis/domain/watchdog"
	"chassis/runner/catalog"
	"chassis/runner/tracker"
)

// unknownVersion is what a label authorises when somebody else has edited the text since. It equals no version.
const unknownVersion = "unknown"

// maxUnstarted bounds the findings of one repository, where an issue template may label every issue.
const maxUnstarted = 50

// labelPoller starts a run for each labelling of an issue in a registered repository, and tells the watchdog of those that have none.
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
	var findings []watchdog.Finding
	used := map[string]*tracker.GitHub{}
	for _, repository := range repositories {
		g, c, err := p.open(ctx, repository.Name)
		if g != nil {
			used[repository.Name] = g
			var found []watchdog.Finding
			found, err = p.pollRepository(ctx, repository.Name, g, c)
			findings = append(findings, found...)
		}
		if err != nil {
			findings = append(findings, p.unstarted(repository.Name, "", "", err))
			problems = append(problems, fmt.Errorf("%s: %w", repository.Name, err))
		}
		if isLimit(err) {
			// The limit comes first, since it says how long to wait.
			slices.Reverse(problems)
			return errors.Join(problems...)
		}
	}
	p.earlier = used
	return errors.Join(append(problems, p.record(ctx, findings))...)
}

// lackToken is all that a server with no token can do: report the repositories whose labels it would poll.
func (p *labelPoller) lackToken(ctx context.Context) error {
	repositories, err := p.db.Repositories(ctx)
	if err != nil {
		return err
	}
	var findings []watchdog.Finding
	for _, repository := range repositories {
		if _, c, err := p.open(ctx, repository.Name); err != nil && c.Label != "" {
			findings = append(findings, p.unstarted(repository.Name, "", "", err))
		}
	}
	return p.record(ctx, findings)
}

func (p *labelPoller) unstarted(repository, issue string, labelling domain.Digest, why error) watchdog.Finding {
	return watchdog.Unstarted(repository, issue, labelling, string(p.performer.Redact([]byte(why.Error()))), time.Now().UTC())
}

// record leaves a finding that is open the time at which it was first found.
func (p *labelPoller) record(ctx context.Context, findings []watchdog.Finding) error {
	open, err := p.db.OpenFindings(ctx)
	if err != nil {
		return err
	}
	for i, f := range findings {
		if at := slices.IndexFunc(open, func(known watchdog.Finding) bool { return known.ID == f.ID }); at >= 0 {
			findings[i].FoundAt = open[at].FoundAt
		}
	}
	return p.db.RecordPoll(ctx, findings)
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

func (p *labelPoller) pollRepository(ctx context.Context, name string, g *tracker.GitHub, c config.GitHub) (findings []watchdog.Finding, err error) {
	refs, err := g.Labelled(ctx, c.Label)
	if err != nil {
		return nil, err
	}
	for _, ref := range refs {
		var labelling tracker.Labelling
		labelled := false
		issue, err := g.Reader(ref)
		if err == nil {
			labelling, labelled, err = issue.Labelling(ctx, c.Label)
		}
		if labelled {
			err = p.consider(ctx, name, c, ref, issue, labelling)
		}
		if _, unavailable := errors.AsType[*tracker.Unavailable](err); unavailable || ctx.Err() != nil {
			return findings, err
		} else if err != nil && len(findings) < maxUnstarted {
			findings = append(findings, p.unstarted(name, ref.String(), labelling.Key, err))
		}
	}
	return findings, nil
}

func (p *labelPoller) consider(ctx context.Context, name string, c config.GitHub, ref contract.Ref, issue *tracker.Reader, labelling tracker.Labelling) error {
	// The id is the labelling's, so the database lets one node start its run, once.
	id := fmt.Sprintf("issue-%d-%s", ref.Number, labelling.Key.Short())
	if _, err := p.db.Run(ctx, id); !domain.IsRefusal(err, domain.NotFound) {
		return err
	}
	if !slices.Contains(c.Labellers, labelling.By) {
		return domain.Refuse(domain.Forbidden, "It was set by %q, who is not among the labellers.", labelling.By).
			Then("If the work is wanted, have one of them remove the label and set it again.")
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
