package storage

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// Node is a process that serves the dashboard, owns runs, or both.
type Node struct {
	Name string `json:"name"`
	// URL and Since are null for one that only owns runs.
	URL   *string    `json:"url"`
	Since *time.Time `json:"since"`
	// Runs holds those that it has a claim on, and Lapsed those whose claim it has not renewed.
	Runs   []string `json:"runs"`
	Lapsed []string `json:"lapsed"`
}

// Nodes lists them by name.
func (db *DB) Nodes(ctx context.Context) ([]Node, error) {
	return list(ctx, db, "list the nodes", pgx.RowToStructByPos[Node], `
		SELECT coalesce(s.node, o.owner), s.url, s.started_at, coalesce(o.held, '{}'), coalesce(o.lapsed, '{}')
		FROM (SELECT * FROM servers WHERE expires_at > now()) s FULL JOIN (
			SELECT owner, array_agg(id::text ORDER BY number) FILTER (WHERE lease_until > now()) AS held,
				array_agg(id::text ORDER BY number) FILTER (WHERE lease_until <= now()) AS lapsed
			FROM runs WHERE owner IS NOT NULL GROUP BY owner
		) o ON o.owner = s.node ORDER BY 1`)
}
