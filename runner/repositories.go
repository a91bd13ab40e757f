package runner

import (
	"context"

	"chassis/runner/transport"
)

// AddRemote registers a repository by its URL, once this node has fetched it. It returns the URL as it is stored.
func (r *Runner) AddRemote(ctx context.Context, name, text string) (string, error) {
	url, err := transport.ParseURL(text)
	if err != nil {
		return "", err
	}
	if _, err := r.performer.Inspect(ctx, url, ""); err != nil {
		return "", err
	}
	return url, r.db.AddRepository(ctx, name, url)
}
