package storage

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// OpenRunsHolding returns the ids of the open runs whose summaries hold some bytes, newest first.
func (db *DB) OpenRunsHolding(ctx context.Context, needle []byte, limit int) ([]string, error) {
	return list(ctx, db, "find a conversation's runs", pgx.RowTo[string], `
		SELECT id FROM runs
		WHERE status IN ('running', 'waiting') AND position($1::bytea IN summary) > 0
		ORDER BY number DESC LIMIT $2`, needle, limit)
}
