package perform

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"chassis/domain"
	"chassis/domain/contract"
	"chassis/domain/delivery"
	"chassis/domain/document"
	"chassis/runner/tracker"
)

type admission struct {
	Outcome string `json:"outcome"`
	// Question, Write and Deliver come with ask: what to put to a person, and what their yes adds to the authority.
	Question string               `json:"question"`
	Write    []string             `json:"write"`
	Deliver  contract.Disposition `json:"deliver"`
	Problems []string             `json:"problems"`
}

// admitContract holds the contract that was last read against the run's authority, and against what can be
// delivered from here. A delivery is what a person asked of an issue that the run drafts. It is checked in
// place of a contract that is not yet read, and caps one that is: an earlier run may have drafted that.
func (j *job) admitContract(ctx context.Context, with struct{ Delivery contract.Disposition }) (admission, error) {
	result := admission{Outcome: "admitted", Write: []string{}, Problems: []string{}}
	terms, read := delivery.TermsOf(j.Def.Profile, j.State)
	var err error
	switch {
	case with.Delivery != "" && !read:
		if err = j.Def.Config.CheckDelivery(with.Delivery, true); err == nil {
			_, err = j.github(ctx)
		}
		terms.Disposition = with.Delivery
	case !terms.Valid:
		return result, errors.New("the run has read no valid contract")
	}
	if err == nil {
		err = j.deliverable(ctx, terms.Disposition)
	}
	if refusal, refused := errors.AsType[*domain.Refusal](err); refused {
		result.Outcome, result.Problems = "refused", []string{refusal.Error()}
		return result, nil
	} else if err != nil || !read {
		return result, err
	}
	return j.beyondAuthority(ctx, terms, with.Delivery, result)
}

// deliverable refuses a delivery that is sure to fail, before anything is spent on it.
func (j *job) deliverable(ctx context.Context, how contract.Disposition) error {
	if how == contract.CandidateOnly {
		return nil
	}
	if j.State.Origin == "" {
		return domain.Refuse(domain.Invalid, "The delivery %s needs a run that starts from the remote origin, and this one did not.", how).
			Then("Add that remote to the repository, or ask for candidate_only.")
	}
	g, err := j.github(ctx)
	protected := false
	if err == nil {
		protected, err = g.Protected(ctx, j.State.Origin)
	}
	if how == contract.PullRequestRequired {
		// Where GitHub does not show the branch, it will take no pull request.
		return err
	}
	if protected {
		return domain.Refuse(domain.Forbidden, "GitHub says that %s is protected, and the delivery %s pushes to it.", j.State.Origin, how).
			Then("Ask for pull_request_required.")
	}
	if _, away := errors.AsType[*tracker.Unavailable](err); away {
		return err
	}
	// Protection that cannot be seen is met at the push.
	return ctx.Err()
}

func (j *job) beyondAuthority(ctx context.Context, terms delivery.Terms, asked contract.Disposition, result admission) (admission, error) {
	read, err := j.reading(ctx, terms)
	if err != nil {
		return result, err
	}
	var why []string
	if !read.Authorised {
		why = append(why, fmt.Sprintf("It is not the text that was authorised, and asks for %s within %s.", terms.Disposition, strings.Join(read.Scope, ", ")))
	}
	var limits []contract.Disposition
	if asked != "" {
		limits = append(limits, asked)
	}
	// An authority that is not yet fixed will come from this very version.
	if held := j.State.Authority; held.Fixed {
		if result.Write = slices.DeleteFunc(read.Scope, held.Bounds().Covers); len(result.Write) > 0 {
			why = append(why, "Its scope adds "+strings.Join(result.Write, ", ")+".")
		}
		limits = append(limits, contract.Disposition(held.Deliver))
	}
	if i := slices.IndexFunc(limits, func(limit contract.Disposition) bool { return !delivery.Within(terms.Disposition, limit) }); i >= 0 {
		result.Deliver = terms.Disposition
		why = append(why, fmt.Sprintf("Its delivery is %s, in place of %s.", terms.Disposition, cmp.Or(limits[i], "none")))
	}
	if !read.Authorised {
		why = append(why, fmt.Sprintf("It runs the commands %q.", read.Verify))
	}
	if len(why) > 0 {
		result.Outcome = "ask"
		result.Question = fmt.Sprintf("The contract %s has changed. %s Work to this version (%s)?", terms.Ref, strings.Join(why, " "), terms.Version.Short())
	}
	return result, nil
}

type draftArguments struct {
	Card     string
	Draft    contract.Draft
	Delivery contract.Disposition
}

type draftResult struct {
	Outcome string `json:"outcome"`
	Title   string `json:"title"`
	Body    string `json:"body"`
	// Key is the same for the same card, in any run.
	Key      domain.Digest `json:"key"`
	Problems []string      `json:"problems"`
}

// draftContract writes an architect's draft as an issue, and refuses one that a run could not then work to.
func (j *job) draftContract(_ context.Context, with draftArguments) (any, error) {
	with.Draft.Delivery = with.Delivery
	body, c, err := with.Draft.Render()
	if err == nil {
		if _, cut := j.capScope(c.Scope, nil); len(cut) > 0 {
			err = beyondConfiguration(cut)
		}
	}
	if _, problems := errors.AsType[document.Problems](err); problems || domain.IsRefusal(err, domain.Forbidden) {
		return notUsable("invalid", "", err), nil
	} else if err != nil {
		return nil, err
	}
	key := domain.DigestOf([]byte(strings.Join(strings.Fields(with.Card), " ")))
	return draftResult{Outcome: "drafted", Title: c.Title, Body: body, Key: key, Problems: []string{}}, nil
}

// commitTitle is the contract's, since its commits may end up on the default branch. It is "" without one.
func (j *job) commitTitle() string {
	terms, _ := delivery.TermsOf(j.Def.Profile, j.State)
	title := contract.Inert(terms.Title)
	if item := j.State.Track(j.Visit.Track).Item.Label; title != "" && item != "" {
		title += " (step " + domain.OneLine(item) + ")"
	}
	return title
}
