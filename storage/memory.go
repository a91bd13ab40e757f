package storage

import (
	"context"

	"github.com/jackc/pgx/v5"

	"chassis/domain"
)

// Remember sets a key in a repository's memory, and records which run did.
func (db *DB) Remember(ctx context.Context, repository, key string, value []byte, run string) error {
	return db.exec(ctx, "remember a value", `
		INSERT INTO memories (repository, key_digest, key, value, run) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (repository, key_digest) DO UPDATE SET value = $4, run = $5, updated_at = now()`,
		repository, domain.DigestOf([]byte(key)), []byte(key), notNull(value), run)
}

// Recall reads a key of a repository's memory.
func (db *DB) Recall(ctx context.Context, repository, key string) (value []byte, found bool, err error) {
	return find(ctx, db, "recall a value", pgx.RowTo[[]byte],
		`SELECT value FROM memories WHERE repository = $1 AND key_digest = $2`, repository, domain.DigestOf([]byte(key)))
}

// CachePut keeps a deterministic result under the digest of everything that it depends on.
func (db *DB) CachePut(ctx context.Context, key domain.Digest, value []byte) error {
	return db.exec(ctx, "cache a result", `
		INSERT INTO cached_results (key, value) VALUES ($1, $2)
		ON CONFLICT (key) DO UPDATE SET value = $2, created_at = now()`, key, notNull(value))
}

// CacheGet returns a cached result.
func (db *DB) CacheGet(ctx context.Context, key domain.Digest) (value []byte, found bool, err error) {
	return find(ctx, db, "read a cached result", pgx.RowTo[[]byte], `SELECT value FROM cached_results WHERE key = $1`, key)
}

// SaveConversation keeps what a provider needs to go on with a role's conversation about a repository.
func (db *DB) SaveConversation(ctx context.Context, repository, role, provider string, value []byte) error {
	return db.exec(ctx, "save the conversation", `
		INSERT INTO conversations (repository, role, provider, value) VALUES ($1, $2, $3, $4)
		ON CONFLICT (repository, role, provider) DO UPDATE SET value = $4, updated_at = now()`,
		repository, role, provider, notNull(value))
}

// Conversation returns what SaveConversation last kept.
func (db *DB) Conversation(ctx context.Context, repository, role, provider string) (value []byte, found bool, err error) {
	return find(ctx, db, "read the conversation", pgx.RowTo[[]byte],
		`SELECT value FROM conversations WHERE repository = $1 AND role = $2 AND provider = $3`, repository, role, provider)
}
