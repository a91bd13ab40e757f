package storage

import "context"

// liveKept is how much of the end of a live transcript is sure to be kept.
const liveKept = 1 << 20

// AppendLive adds to the transcript of work under way, which has one writer.
// Only its last MiB is kept.
func (db *DB) AppendLive(ctx context.Context, run string, work int, chunk []byte) error {
	if len(chunk) == 0 {
		return nil
	}
	return db.exec(ctx, "store live output", `
		WITH added AS (
			INSERT INTO live_chunks (run, work, stop, content)
			SELECT $1, $2, coalesce(max(stop), 0) + length($3::bytea), $3 FROM live_chunks WHERE run = $1 AND work = $2
			RETURNING stop
		)
		DELETE FROM live_chunks WHERE run = $1 AND work = $2 AND stop <= (SELECT stop FROM added) - $4`,
		run, work, chunk[max(0, len(chunk)-liveKept):], liveKept)
}

// Live returns the last bytes of a live transcript, or nothing when there is none.
func (db *DB) Live(ctx context.Context, run string, work, lastBytes int) ([]byte, error) {
	lastBytes = max(0, min(lastBytes, liveKept))
	var tail []byte
	err := db.pool.QueryRow(ctx, `
		SELECT string_agg(content, ''::bytea ORDER BY stop) FROM live_chunks
		WHERE run = $1 AND work = $2
			AND stop > (SELECT max(stop) FROM live_chunks WHERE run = $1 AND work = $2) - $3`,
		run, work, lastBytes).Scan(&tail)
	return tail[max(0, len(tail)-lastBytes):], db.failed("read live output", err)
}

// DropLive forgets a live transcript.
func (db *DB) DropLive(ctx context.Context, run string, work int) error {
	return db.exec(ctx, "drop live output", `DELETE FROM live_chunks WHERE run = $1 AND work = $2`, run, work)
}
