package storage

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"chassis/domain"
)

// Presence is what a server says of itself.
type Presence struct {
	Name      string
	Role      domain.NodeRole
	Version   string
	Providers []string
	Parallel  int
	// KeyID tells secret keys apart, and says nothing about them.
	KeyID    string
	Draining bool
}

// AnnounceNode says that a server is alive for the next ttl. Call it again before that runs out.
func (db *DB) AnnounceNode(ctx context.Context, p Presence, ttl time.Duration) error {
	return db.exec(ctx, "announce the node", `
		WITH swept AS (
			DELETE FROM nodes WHERE name IN (
				SELECT name FROM nodes WHERE expires_at < now() - interval '1 hour' AND name <> $1 FOR UPDATE SKIP LOCKED)
		)
		INSERT INTO nodes (name, role, version, providers, parallel, key_id, draining, expires_at)
		VALUES ($1, $2, $3, coalesce($4::text[], '{}'), $5, $6, $7, now() + $8::interval)
		ON CONFLICT (name) DO UPDATE SET
			providers = excluded.providers, key_id = $6, draining = nodes.draining OR $7, expires_at = excluded.expires_at`,
		p.Name, p.Role, p.Version, p.Providers, p.Parallel, p.KeyID, p.Draining, ttl)
}

// WithdrawNode ends a server's announcement.
func (db *DB) WithdrawNode(ctx context.Context, name string) error {
	return db.exec(ctx, "withdraw the node", `DELETE FROM nodes WHERE name = $1`, name)
}

// Nodes lists them by name. The installation's secret key is that of its
// oldest channel, or without one that of the server that has been up longest.
func (db *DB) Nodes(ctx context.Context) ([]domain.Node, error) {
	return list(ctx, db, "list the nodes", pgx.RowToStructByPos[domain.Node], `
		WITH living AS (SELECT * FROM nodes WHERE expires_at > now())
		SELECT name, coalesce(n.role, 'command'), coalesce(n.version, ''), coalesce(n.providers, '{}'), coalesce(n.parallel, 0),
			coalesce(n.draining, false),
			coalesce(n.key_id <> coalesce(
				(SELECT key_id FROM channels ORDER BY created_at LIMIT 1),
				(SELECT key_id FROM living WHERE key_id <> '' ORDER BY started_at LIMIT 1)), false),
			s.url, coalesce(n.started_at, s.started_at), coalesce(o.held, '{}'), coalesce(o.lapsed, '{}')
		FROM living n
		FULL JOIN (SELECT node AS name, url, started_at FROM servers WHERE expires_at > now()) s USING (name)
		FULL JOIN (
			SELECT owner AS name, array_agg(id::text ORDER BY number) FILTER (WHERE lease_until > now()) AS held,
				array_agg(id::text ORDER BY number) FILTER (WHERE lease_until <= now()) AS lapsed
			FROM runs WHERE owner IS NOT NULL GROUP BY owner
		) o USING (name) ORDER BY 1`)
}

// takesRuns selects the nodes, called n, that look for runs to drive.
const takesRuns = `n.expires_at > now() AND n.role <> 'web' AND NOT n.draining`

// Peer is another node that looks for runs to drive.
type Peer struct {
	Runs, Parallel int
	// Declined holds those of the runs in question that it cannot take.
	Declined []string
}

// Peers returns the nodes that might take the runs in place of node.
func (db *DB) Peers(ctx context.Context, node string, runs []string) ([]Peer, error) {
	return list(ctx, db, "look at the other nodes", pgx.RowToStructByPos[Peer], `
		SELECT (SELECT count(*) FROM runs WHERE owner = n.name), n.parallel, ARRAY(
			SELECT d.run::text FROM declines d JOIN runs r ON r.id = d.run AND r.seq = d.seq WHERE d.node = n.name AND d.run = ANY ($2))
		FROM nodes n WHERE n.name <> $1 AND `+takesRuns, node, runs)
}
