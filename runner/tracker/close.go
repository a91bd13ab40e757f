package tracker

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"chassis/domain"
	"chassis/domain/contract"
)

// Closer closes one issue.
type Closer struct {
	issue *Reader
	by    Writer
}

// Closer returns the adapter that closes the issue.
func (g *GitHub) Closer(by Writer, ref contract.Ref) (*Closer, error) {
	issue, err := g.Reader(ref)
	if err != nil {
		return nil, err
	}
	return &Closer{issue, by}, nil
}

// Close closes the issue as completed by the commit, if its text is still that version, and returns it as it was read back.
func (c *Closer) Close(ctx context.Context, commit domain.Commit, version domain.Digest) (Issue, error) {
	g, db, ref := c.issue.g, c.by.DB, c.issue.ref
	key := g.key("close", ref.Repository, ref.String(), string(commit), string(version))
	for attempt := 0; ; attempt++ {
		intent, _, err := db.Intent(ctx, key)
		if err != nil {
			return Issue{}, err
		}
		issue, err := c.issue.Read(ctx)
		switch {
		case err != nil:
			return Issue{}, err
		case issue.Version() != version:
			return issue, changed(issue)
		case issue.Withdrawn:
			return issue, domain.Refuse(domain.Conflict, "Somebody closed %s as not planned, or as a duplicate.", ref).Then("Look at the issue.")
		case !issue.Open:
			return issue, db.FulfilIntent(ctx, key, ref.Number)
		case intent.Number != 0:
			return issue, domain.Refuse(domain.Conflict, "Chassis closed %s for this commit, and somebody has reopened it.", ref).Then("Look at the issue.")
		case attempt == readAttempts:
			return issue, g.outage(true, "GitHub still shows %s as open.", ref)
		}
		if err := c.send(ctx, key, intent.Sends, commit); err != nil {
			return issue, err
		}
		if err := g.wait(ctx, attempt+1); err != nil {
			return issue, err
		}
	}
}

func changed(issue Issue) error {
	if issue.Open {
		return domain.Refuse(domain.Stale, "The text of %s is no longer the version that was delivered, so it stays open.", issue.Ref).
			Then("Start a run for the new text, or close it yourself.")
	}
	return domain.Refuse(domain.Stale, "%s is closed, and its text is no longer the version that was delivered.", issue.Ref).Then("Reopen it if more is wanted.")
}

// send leaves an unclear reply to the next reading. Unlike a creation, a close that arrives twice happens once.
func (c *Closer) send(ctx context.Context, key domain.Digest, sends int, commit domain.Commit) error {
	address := c.issue.address()
	_, mine, err := c.by.DB.Intend(ctx, key, c.by.Run, fmt.Sprintf("PATCH %s for %s", address, commit), sends)
	if err != nil || !mine {
		return err
	}
	_, err = c.issue.g.send(ctx, http.MethodPatch, address, map[string]string{"state": "closed", "state_reason": "completed"})
	if failed, ok := errors.AsType[*Unavailable](err); ok && failed.unclear {
		return nil
	}
	return err
}
