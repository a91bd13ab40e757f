package storage

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"chassis/domain"
)

const causesShown = 5

// Stranding is a run that needs an owner, and that no living node will take as it stands at entry Seq.
type Stranding struct {
	Run string
	Seq int64
	// Declines holds each node's. With no node up there is none.
	Declines []Decline
}

// Strandings returns those among the runs, or with nil all there are, oldest run first.
func (db *DB) Strandings(ctx context.Context, runs []string) ([]Stranding, error) {
	// Each half of the union reads a partial index.
	return list(ctx, db, "look for runs that no node takes", pgx.RowToStructByPos[Stranding], `
		SELECT r.id, r.seq, jsonb_agg(to_jsonb(d) ORDER BY n.name) FILTER (WHERE d.node IS NOT NULL)
		FROM (
			SELECT id, seq, number FROM runs WHERE owner IS NULL AND due_at <= now()
			UNION ALL
			SELECT id, seq, number FROM runs WHERE owner IS NOT NULL AND lease_until <= now() AND due_at <= now()
		) r LEFT JOIN nodes n ON `+takesRuns+`
		LEFT JOIN declines d ON d.node = n.name AND d.run = r.id AND d.seq = r.seq
		WHERE $1::text[] IS NULL OR r.id = ANY ($1)
		GROUP BY r.id, r.seq, r.number HAVING count(n.name) = count(d.node) ORDER BY r.number`, runs)
}

// Stranded is Strandings for one run.
func (db *DB) Stranded(ctx context.Context, run string) (s Stranding, stranded bool, err error) {
	found, err := db.Strandings(ctx, []string{run})
	if err != nil || len(found) == 0 {
		return s, false, err
	}
	return found[0], true, nil
}

// Causes says why, with a line for the nodes that have each cause.
func (s Stranding) Causes() []string {
	if len(s.Declines) == 0 {
		return []string{fmt.Sprintf("No node that drives runs is up. Start one with chassis serve, or run chassis resume %s.", s.Run)}
	}
	var causes []string
	nodes := map[string][]string{}
	for _, d := range s.Declines {
		if nodes[d.Cause] = append(nodes[d.Cause], d.Node); len(nodes[d.Cause]) == 1 {
			causes = append(causes, d.Cause)
		}
	}
	causes = causes[:min(len(causes), causesShown)]
	for i, cause := range causes {
		causes[i] = domain.Clip(strings.Join(nodes[cause], ", "), 200) + ": " + cause
	}
	return causes
}
