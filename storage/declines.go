package storage

import "context"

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
