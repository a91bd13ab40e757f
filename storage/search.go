package storage

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// EntriesHolding returns, oldest first, the last limit entries before the given
// seq whose bytes hold every one of the needles.
func (db *DB) EntriesHolding(ctx context.Context, run string, before int64, limit int, needles [][]byte) ([]Entry, error) {
	return list(ctx, db, "search the log", pgx.RowToStructByPos[Entry], `
		SELECT * FROM (
			SELECT seq, hash, body FROM log
			WHERE run = $1 AND seq < $2
				AND NOT EXISTS (SELECT FROM unnest($4::bytea[]) needle WHERE position(needle IN body) = 0)
			ORDER BY seq DESC LIMIT $3
		) page ORDER BY seq`, run, before, limit, needles)
}
