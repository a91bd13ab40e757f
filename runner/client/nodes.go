package client

import (
	"context"

	"chassis/domain"
	"chassis/domain/state"
)

// Nodes lists the processes that serve the dashboard or own runs.
func (c *Client) Nodes(ctx context.Context) ([]domain.Node, error) {
	nodes, _, err := get[[]domain.Node](ctx, c, api+"/nodes")
	return nodes, err
}

// Stranded says why no living node takes a run that needs one. It is empty for any other run.
func (c *Client) Stranded(ctx context.Context, id string) ([]string, error) {
	sum, _, err := get[state.Summary](ctx, c, runPath(id))
	return sum.Stranded, err
}
