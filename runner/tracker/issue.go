package tracker

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"time"

	"chassis/domain"
	"chassis/domain/contract"
)

// Issue is an issue as it was read.
type Issue struct {
	Ref              contract.Ref
	URL, Title, Body string
	Open             bool
	// Withdrawn says that it was closed as not planned, or as a duplicate.
	Withdrawn bool
}

// Version is that of the issue's text as a contract.
func (i Issue) Version() domain.Digest { return contract.Version([]byte(i.Body)) }

type issueJSON struct {
	Number             int
	Title, Body, State string
	StateReason        string          `json:"state_reason"`
	URL                string          `json:"html_url"`
	PullRequest        json.RawMessage `json:"pull_request"`
}

// Reader reads one issue.
type Reader struct {
	g   *GitHub
	ref contract.Ref
}

// Reader returns the adapter that reads the issue.
func (g *GitHub) Reader(ref contract.Ref) (*Reader, error) {
	ref, err := g.Resolve(ref)
	if err != nil {
		return nil, err
	}
	return &Reader{g, ref}, nil
}

func (r *Reader) address() string { return r.g.address(r.ref.Repository, "/issues/%d", r.ref.Number) }

// Read returns the issue as it is now. One that is deleted, transferred or out of the token's sight is domain.NotFound.
func (r *Reader) Read(ctx context.Context) (Issue, error) {
	got, err := get[issueJSON](ctx, r.g, r.address())
	switch {
	case err != nil:
		return Issue{}, err
	case got.Number != r.ref.Number:
		return Issue{}, domain.Refuse(domain.NotFound, "%s was transferred to %s.", r.ref, r.g.safe(got.URL)).Then("Start a run with its new reference.")
	case got.PullRequest != nil:
		return Issue{}, domain.Refuse(domain.Invalid, "%s is a pull request, and not an issue.", r.ref).Then("Name an issue.")
	}
	open := got.State != "closed"
	return Issue{
		Ref: r.ref, URL: got.URL, Title: got.Title, Body: got.Body, Open: open,
		Withdrawn: !open && got.StateReason != "" && got.StateReason != "completed",
	}, nil
}

// History is an issue's text together with who has edited it, read at one moment.
type History struct {
	Body string
	// LastEditor is a login in lower case. It is empty when the text was never edited, or that account is gone.
	LastEditor string
	edits      []edit
	// partial says that there are more edits than those listed.
	partial bool
}

type edit struct {
	EditedAt time.Time
	Editor   struct{ Login string }
}

// OnlyEditedBy reports whether nobody but that person has edited the text since a time.
// GitHub's times are whole seconds, so an edit in the same second counts as later.
func (h History) OnlyEditedBy(login string, since time.Time) bool {
	for _, e := range h.edits {
		if !e.EditedAt.Before(since) && !strings.EqualFold(e.Editor.Login, login) {
			return false
		}
	}
	return !h.partial
}

// Only GraphQL tells of edits to a body: the REST timeline has no event for them.
const historyQuery = `query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) { issue(number: $number) {
    body lastEditedAt editor { login }
    userContentEdits(first: 100) { totalCount nodes { editedAt editor { login } } }
  } }
}`

type historyJSON struct {
	Errors []struct{ Type, Message string }
	Data   struct {
		Repository struct {
			Issue *struct {
				Body             string
				LastEditedAt     time.Time
				Editor           struct{ Login string }
				UserContentEdits struct {
					TotalCount int
					Nodes      []edit
				}
			}
		}
	}
}

// History returns the text and its edits.
func (r *Reader) History(ctx context.Context) (History, error) {
	var got historyJSON
	variables := map[string]any{"owner": r.ref.Repository.Owner, "name": r.ref.Repository.Name, "number": r.ref.Number}
	address := strings.TrimSuffix(r.g.api.String(), "/v3") + "/graphql"
	if _, err := r.g.read(ctx, http.MethodPost, address, map[string]any{"query": historyQuery, "variables": variables}, &got); err != nil {
		return History{}, err
	}
	issue, said := got.Data.Repository.Issue, "no such issue"
	for _, failure := range got.Errors {
		if issue, said = nil, failure.Message; failure.Type == "RATE_LIMITED" {
			return History{}, limited(nil)
		}
	}
	if issue == nil {
		return History{}, domain.Refuse(domain.NotFound, "GitHub did not say who edited %s: %q.", r.ref, r.g.safe(said)).
			Then("Check that the issue exists, and that the token can read it.")
	}
	edits := issue.UserContentEdits
	return History{
		Body: issue.Body, LastEditor: strings.ToLower(issue.Editor.Login), partial: edits.TotalCount > len(edits.Nodes),
		edits: append(edits.Nodes, edit{EditedAt: issue.LastEditedAt, Editor: issue.Editor}),
	}, nil
}
