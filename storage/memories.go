package storage

import (
	"context"

	"github.com/jackc/pgx/v5"

	"chassis/domain"
)

const maxMemories = 100_000

// RecallAll reads the values whose keys start with a prefix, the latest first.
func (db *DB) RecallAll(ctx context.Context, repository, prefix string) ([][]byte, error) {
	return list(ctx, db, "recall values", pgx.RowTo[[]byte], `
		SELECT value FROM memories WHERE repository = $1 AND position($2::bytea IN key) = 1
		ORDER BY updated_at DESC, key LIMIT $3`, repository, []byte(prefix), maxMemories)
}

// Forget removes keys from a repository's memory. One that is not there is no error.
func (db *DB) Forget(ctx context.Context, repository string, keys ...string) error {
	digests := make([]string, len(keys))
	for i, key := range keys {
		digests[i] = string(domain.DigestOf([]byte(key)))
	}
	return db.exec(ctx, "forget values", `DELETE FROM memories WHERE repository = $1 AND key_digest = ANY($2)`, repository, digests)
}
