package tracker

import (
	"context"
	"net/url"
	"strings"
	"time"

	"chassis/domain/contract"
	"chassis/storage"
)

// clockMargin allows for GitHub's clock and the database's to differ.
const clockMargin = 24 * time.Hour

// Creator creates one issue, or reads it back.
type Creator struct {
	g          *GitHub
	by         Writer
	repository contract.Repository
	key        string
}

// Creator returns the adapter for the issue that the key stands for, in every run. The zero repository is the run's own.
func (g *GitHub) Creator(by Writer, repository contract.Repository, key string) (*Creator, error) {
	repository, err := g.resolve(repository)
	if err != nil {
		return nil, err
	}
	return &Creator{g, by, repository, key}, nil
}

// Create returns the issue as it was read back. The error may be an *Unclear.
func (c *Creator) Create(ctx context.Context, text Text) (Issue, error) {
	issue := creation{
		Writer: c.by, Text: text, key: c.g.key("issue", c.repository, c.key), address: c.g.address(c.repository, "/issues"), look: c.look,
		fields: func(context.Context) (map[string]string, error) { return map[string]string{}, nil },
	}
	once := c.g.once
	if restored, err := c.by.DB.WasRestored(ctx, c.by.Run); err != nil {
		return Issue{}, err
	} else if restored {
		once = c.g.onceAfterRestore
	}
	number, err := once(ctx, issue)
	if err != nil {
		return Issue{}, err
	}
	return (&Reader{c.g, contract.Ref{Repository: c.repository, Number: number}}).Read(ctx)
}

// look takes the earliest issue with the marker, since anyone may copy it into a later one.
func (c *Creator) look(ctx context.Context, intent storage.Intent) (number int, err error) {
	query := url.Values{"state": {"all"}, "since": {intent.FirstAt.Add(-clockMargin).UTC().Format(time.RFC3339)}}
	err = each(ctx, c.g, c.g.address(c.repository, "/issues"), query, func(issue issueJSON) {
		if issue.PullRequest == nil && strings.Contains(issue.Body, marker(intent)) && (number == 0 || issue.Number < number) {
			number = issue.Number
		}
	})
	return number, err
}
