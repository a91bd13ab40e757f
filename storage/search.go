package storage

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// EntriesHolding returns, oldest first, the last limit entries before the given
// seq whose bytes hold every one of the needles.
func (db *DB) EntriesHolding(ctx context.Context, run string, before int64, limit int, needles [][]byte) ([]Entry, error) {
	return db.search(ctx, run, before, limit, needles, nil)
}

// EntriesMarked is EntriesHolding for needles that are among a block's marks
// when one of its entries holds them. It passes over the other blocks.
func (db *DB) EntriesMarked(ctx context.Context, run string, before int64, limit int, needles [][]byte) ([]Entry, error) {
	return db.search(ctx, run, before, limit, needles, needles)
}

func (db *DB) search(ctx context.Context, run string, before int64, limit int, needles, marks [][]byte) ([]Entry, error) {
	return list(ctx, db, "search the log", pgx.RowToStructByPos[Entry], `
		SELECT * FROM (
			SELECT entry.* FROM (
				SELECT first, last FROM log_blocks WHERE run = $1 AND first < $2 AND marks @> coalesce($5::bytea[], '{}')
				UNION ALL SELECT coalesce(max(last), 0) + 1, $2 FROM log_blocks WHERE run = $1
				ORDER BY first DESC
			) block, LATERAL (
				SELECT seq, hash, body FROM log
				WHERE run = $1 AND seq BETWEEN block.first AND block.last AND seq < $2
					AND NOT EXISTS (SELECT FROM unnest($4::bytea[]) needle WHERE position(needle IN body) = 0)
				ORDER BY seq DESC LIMIT $3
			) entry ORDER BY block.first DESC, seq DESC LIMIT $3
		) page ORDER BY seq`, run, before, limit, needles, marks)
}
