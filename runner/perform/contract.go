package perform

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"chassis/domain"
	"chassis/domain/bounds"
	"chassis/domain/config"
	"chassis/domain/contract"
	"chassis/domain/delivery"
	"chassis/domain/state"
	"chassis/runner/tracker"
)

// planRef stands where a contract has its reference. A plan is an input of the run.
const planRef = "plan"

type contractArguments struct {
	Contract, Plan string
	// Authorised is the version that a label authorised, and AuthorisedBy who set it.
	Authorised   domain.Digest
	AuthorisedBy string `json:"authorised_by"`
}

// unusable is the result for a contract that cannot be worked to.
type unusable struct {
	Outcome  string   `json:"outcome"`
	Ref      string   `json:"ref"`
	Problems []string `json:"problems"`
}

func notUsable(outcome, ref string, why error) unusable {
	return unusable{outcome, ref, strings.Split(strings.TrimSpace(why.Error()), "\n")}
}

// source is a contract's text, and where it is from.
type source struct {
	ref   string
	text  []byte
	parse func(file string, content []byte) (*contract.Contract, error)
	// issue reads it, when it is one, and protect is its pattern, when it is a file.
	issue   *tracker.Reader
	protect []string
}

// readContract gives the same result for as long as the contract says the same, so that it can be watched.
func (j *job) readContract(ctx context.Context, with contractArguments) (any, error) {
	earlier, readBefore := delivery.TermsOf(j.Def.Profile, j.State)
	if delivery.Of(j.Def.Profile, j.State).Reached(state.DeliveryClosed) {
		// What becomes of an issue after the run has closed it is new work.
		return j.asRead(ctx, earlier)
	}
	from, err := j.contractSource(ctx, with)
	refusal, refused := errors.AsType[*domain.Refusal](err)
	switch {
	case refused && (refusal.Code == domain.Stale || refusal.Code == domain.NotFound && readBefore):
		return notUsable("withdrawn", from.ref, refusal), nil
	case refused && refusal.Code != domain.Unavailable && (!readBefore || refusal.Code == domain.TooLarge):
		return notUsable("invalid", from.ref, refusal), nil
	case err != nil:
		return nil, err
	case earlier.Valid && earlier.Ref == from.ref && earlier.Version == contract.Version(from.text):
		return j.asRead(ctx, earlier)
	}
	c, err := from.parse(from.ref, j.redactor().Redact(from.text))
	if err == nil {
		err = j.Def.Config.CheckDelivery(c.Delivery, from.issue != nil)
	}
	if err != nil {
		return notUsable("invalid", from.ref, err), nil
	}
	scope, cut := j.capScope(c.Scope, from.protect)
	if len(scope) == 0 {
		return notUsable("invalid", from.ref, beyondConfiguration(cut)), nil
	}
	c.Scope, c.Version = scope, contract.Version(from.text)
	result := c.Value()
	result["outcome"], result["ref"], result["issue"], result["protect"], result["capped"] = "read", from.ref, from.issue != nil, append([]string{}, from.protect...), cut
	if with.Authorised == "" && readBefore && from.issue != nil {
		result["authorised"], err = j.keepsCommands(ctx, earlier, c.Verify)
	} else {
		result["authorised"], err = j.authorised(ctx, from, with)
	}
	return result, err
}

// reading is what contract_read gave for a valid contract, as far as it bears on authority.
type reading struct {
	Scope, Verify []string
	Authorised    bool
}

func (j *job) reading(ctx context.Context, terms delivery.Terms) (read reading, err error) {
	content, err := j.asRead(ctx, terms)
	if err == nil {
		err = json.Unmarshal(content, &read)
	}
	return read, err
}

// keepsCommands reports whether an edited issue has always had the commands that the run
// began with. Its author may be anyone, and so cannot choose what runs here or what counts as a pass.
func (j *job) keepsCommands(ctx context.Context, earlier delivery.Terms, commands []string) (bool, error) {
	read, err := j.reading(ctx, earlier)
	return read.Authorised && slices.Equal(read.Verify, commands), err
}

func (j *job) asRead(ctx context.Context, terms delivery.Terms) (json.RawMessage, error) {
	return j.evidence.In(ctx).Content(terms.Result)
}

func (j *job) capScope(scope, protect []string) (capped, cut []string) {
	return delivery.CapScope(scope, bounds.Bounds{Write: j.Def.Config.Write, Protect: slices.Concat(j.Def.Config.Protected, protect)})
}

func beyondConfiguration(patterns []string) error {
	return domain.Refuse(domain.Forbidden, "The scope names %s, which is protected or beyond what the configuration lets a run write.", strings.Join(patterns, ", ")).
		Then("Narrow the scope, or name those paths under write in %s.", config.Path)
}

var globMarks = regexp.MustCompile(`[\\*?\[\]{}]`)

// contractSource refuses with Stale an issue that has been closed.
func (j *job) contractSource(ctx context.Context, with contractArguments) (source, error) {
	if with.Contract == "" {
		return source{ref: planRef, text: []byte(with.Plan), parse: contract.ParsePlan}, nil
	}
	ref, err := contract.ParseRef(with.Contract)
	if err != nil {
		return source{}, err
	}
	from := source{ref: ref.String(), parse: contract.Parse}
	if !ref.IsIssue() {
		from.protect = []string{globMarks.ReplaceAllString(ref.Path, `\$0`)}
		from.text, err = j.contractFile(ctx, ref.Path)
		return from, err
	}
	g, err := j.github(ctx)
	if err == nil {
		from.issue, err = g.Reader(ref)
	}
	if err != nil {
		return from, err
	}
	issue, err := from.issue.Read(ctx)
	if err != nil {
		return from, err
	}
	from.ref, from.text, from.parse = issue.Ref.String(), []byte(issue.Body), contract.ParseIssue
	// Once the work has left the run, whoever merges it may close the issue as completed, as the run itself will.
	if issue.Withdrawn || !issue.Open && !delivery.HasLeft(j.Def.Profile, j.State) {
		return from, domain.Refuse(domain.Stale, "The issue %s is closed.", from.ref).Then("Reopen it if the work is still wanted, and start a new run.")
	}
	return from, nil
}

// contractFile reads a file from origin's default branch, or from the baseline of a repository that has no origin.
func (j *job) contractFile(ctx context.Context, path string) ([]byte, error) {
	repo, err := j.session.Repo(ctx, j.State.Baseline)
	if err != nil {
		return nil, err
	}
	at, where := j.State.Baseline, "in the starting commit"
	if j.State.Origin != "" {
		o, err := j.origin(ctx)
		if err != nil {
			return nil, err
		}
		tip, err := o.fetch(ctx, j.State.Origin)
		if err != nil {
			return nil, err
		}
		at, where = tip.Commit, fmt.Sprintf("on %s at origin", tip.Branch)
	}
	text, err := repo.ReadFile(ctx, at, path, 4*contract.MaxBytes)
	if domain.IsRefusal(err, domain.NotFound) {
		return nil, domain.Refuse(domain.NotFound, "There is no contract %s %s.", path, where).Then("Commit and push it there, or correct the path.")
	}
	return text, err
}

// authorised reports whether the text is the one that a label authorised, or was edited since by listed people alone.
func (j *job) authorised(ctx context.Context, from source, with contractArguments) (bool, error) {
	version := contract.Version(from.text)
	if with.Authorised == "" || with.Authorised == version {
		return true, nil
	}
	settings := j.Def.Config.GitHub
	if from.issue == nil || settings.Label == "" {
		return false, nil
	}
	labelling, labelled, err := from.issue.Labelling(ctx, settings.Label)
	var history tracker.History
	if err == nil && labelled {
		history, err = from.issue.History(ctx)
	}
	if _, refused := errors.AsType[*domain.Refusal](err); refused {
		return false, nil // what GitHub will not say is left to a person
	}
	return err == nil && labelled && strings.EqualFold(labelling.By, with.AuthorisedBy) &&
		contract.Version([]byte(history.Body)) == version && history.OnlyEditedByAny(settings.Labellers, labelling.At), err
}
