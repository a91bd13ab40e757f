package storage

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// Decline is a node's word that it cannot take a run, for want of what Need names. It holds until the run's next entry.
type Decline struct {
	Run, Node   string
	Seq         int64
	Need, Cause string
}

// Decline keeps the run out of that node's sweep, and tells the other nodes that it is theirs.
func (db *DB) Decline(ctx context.Context, d Decline) error {
	defer db.Hint(SweepHint)
	return db.exec(ctx, "decline the run", `
		INSERT INTO declines (run, node, seq, need, cause) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (node, run) DO UPDATE SET seq = $3, need = $4, cause = $5`, d.Run, d.Node, d.Seq, d.Need, d.Cause)
}

// KeepDeclines withdraws all of a node's declines but those for the needs that it still cannot meet.
func (db *DB) KeepDeclines(ctx context.Context, node string, unmet []string) error {
	return db.exec(ctx, "withdraw declines", `DELETE FROM declines WHERE node = $1 AND need <> ALL (coalesce($2::text[], '{}'))`, node, unmet)
}

// Stranded reports whether a run needs an owner and no living node will take
// it, and returns each node's decline. With no node up there is none.
func (db *DB) Stranded(ctx context.Context, run string) (declines []Decline, stranded bool, err error) {
	rows, err := list(ctx, db, "look for a node for the run", pgx.RowToStructByPos[Decline], `
		SELECT r.id, coalesce(n.name, ''), r.seq, coalesce(d.need, ''), coalesce(d.cause, '')
		FROM runs r LEFT JOIN nodes n ON `+takesRuns+`
		LEFT JOIN declines d ON d.node = n.name AND d.run = r.id AND d.seq = r.seq
		WHERE r.id = $1 AND r.due_at <= now() AND (r.owner IS NULL OR r.lease_until <= now()) ORDER BY n.name`, run)
	for _, row := range rows {
		if row.Node == "" {
			return nil, true, nil
		} else if row.Need == "" {
			return nil, false, nil
		}
	}
	return rows, len(rows) > 0, err
}
