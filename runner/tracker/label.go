package tracker

import (
	"context"
	"net/url"
	"strconv"
	"strings"
	"time"

	"chassis/domain"
	"chassis/domain/contract"
)

// Labelling is one setting of a label on an issue.
type Labelling struct {
	// Key is the same on every node and at every poll, and differs when the label is set again.
	Key domain.Digest
	// By is a login in lower case.
	By string
	At time.Time
}

// Labelled lists the open issues of the run's repository that have the label, oldest first.
func (g *GitHub) Labelled(ctx context.Context, label string) (refs []contract.Ref, err error) {
	repository, err := g.resolve(g.own)
	if err != nil {
		return nil, err
	}
	query := url.Values{"state": {"open"}, "labels": {label}, "sort": {"created"}, "direction": {"asc"}}
	err = each(ctx, g, g.address(repository, "/issues"), query, func(issue issueJSON) {
		if issue.PullRequest == nil {
			refs = append(refs, contract.Ref{Repository: repository, Number: issue.Number})
		}
	})
	return refs, err
}

type eventJSON struct {
	ID        int64
	Event     string
	CreatedAt time.Time `json:"created_at"`
	Actor     struct{ Login string }
	Label     struct{ Name string }
}

// Labelling says who last set the label. It is false if the label has been removed since, or was never set.
func (r *Reader) Labelling(ctx context.Context, label string) (Labelling, bool, error) {
	var last eventJSON
	err := each(ctx, r.g, r.address()+"/events", url.Values{}, func(event eventJSON) {
		if (event.Event == "labeled" || event.Event == "unlabeled") && strings.EqualFold(event.Label.Name, label) && event.ID > last.ID {
			last = event
		}
	})
	if err != nil || last.Event != "labeled" {
		return Labelling{}, false, err
	}
	// The event's id outlasts a change of the repository's name.
	key := r.g.key("labelling", contract.Repository{}, strconv.FormatInt(last.ID, 10))
	return Labelling{Key: key, By: strings.ToLower(last.Actor.Login), At: last.CreatedAt}, true, nil
}
