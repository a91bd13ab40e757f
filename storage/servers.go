package storage

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// AnnounceServer says that node serves the dashboard at url for the next ttl.
// Call it again before that runs out.
func (db *DB) AnnounceServer(ctx context.Context, node, url string, ttl time.Duration) error {
	return db.exec(ctx, "announce the server", `
		WITH swept AS (
			DELETE FROM servers WHERE node IN (
				SELECT node FROM servers WHERE expires_at < now() AND node <> $1 FOR UPDATE SKIP LOCKED)
		)
		INSERT INTO servers (node, url, expires_at) VALUES ($1, $2, now() + $3::interval)
		ON CONFLICT (node) DO UPDATE SET url = $2, expires_at = excluded.expires_at`, node, url, ttl)
}

// WithdrawServer ends node's announcement.
func (db *DB) WithdrawServer(ctx context.Context, node string) error {
	return db.exec(ctx, "withdraw the server", `DELETE FROM servers WHERE node = $1`, node)
}

// ServerURL returns the address of the server that has been up longest.
func (db *DB) ServerURL(ctx context.Context) (url string, found bool, err error) {
	return find(ctx, db, "look for a server", pgx.RowTo[string],
		`SELECT url FROM servers WHERE expires_at > now() ORDER BY started_at, node LIMIT 1`)
}
