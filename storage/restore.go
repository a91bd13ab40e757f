package storage

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"chassis/domain"
)

// Restorer is who a restore names as having turned the kill switch work off. No user can have this name.
const Restorer = "chassis restore"

// heldByRestore is true from a restore until a person turns that switch on.
const heldByRestore = `EXISTS (SELECT FROM switches_off WHERE switches_off.name = 'work' AND actor = '` + Restorer + `')`

// selfMade are the tables that a server fills before anybody has used it.
var selfMade = slices.Concat(leftOut, []string{"chassis_migrations", "secrets", "watchdog_scans"})

// Load fills a database that holds nothing from a Dump, and migrates it. That
// is one transaction, so after any failure the database still holds nothing.
func Load(ctx context.Context, url string, s Snapshot, open func(table string) (io.ReadCloser, error)) error {
	const doing = "restore the database"
	known, err := readSchema()
	switch {
	case err != nil:
		return err
	case s.Schema > len(known):
		return domain.Refuse(domain.Invalid, "The backup is of a newer Chassis: its schema is version %d, and this release knows %d.", s.Schema, len(known)).
			Then("Upgrade Chassis, and restore it then.")
	case s.Schema < 1:
		return unfit("it names no schema")
	}
	db, disconnect, err := unmigrated(ctx, url)
	if err != nil {
		return err
	}
	defer disconnect()
	// A database that is refused is not even migrated.
	if err := pgx.BeginFunc(ctx, db.pool, func(tx pgx.Tx) error { return checkUnused(ctx, tx) }); err != nil {
		return db.failed(doing, err)
	}
	// River's migrations cannot share a transaction, and goose records our version.
	migrated, err := Open(ctx, url)
	if err != nil {
		return err
	}
	migrated.Close()
	return db.failed(doing, pgx.BeginTxFunc(ctx, db.pool, pgx.TxOptions{BeginQuery: "BEGIN ISOLATION LEVEL READ COMMITTED;" + copySettings}, func(tx pgx.Tx) error {
		for _, step := range []func(context.Context, pgx.Tx) error{
			known.lock, checkUnused, known.drop, known[:s.Schema].apply,
			func(ctx context.Context, tx pgx.Tx) error { return s.load(ctx, tx, known[:s.Schema], open) },
			known[s.Schema:].apply, s.settle,
		} {
			if err := step(ctx, tx); err != nil {
				return err
			}
		}
		return nil
	}))
}

// lock keeps every other process from the schema and from its tables.
func (s schema) lock(ctx context.Context, tx pgx.Tx) error {
	if _, err := tx.Exec(ctx, `SELECT pg_advisory_xact_lock($1)`, int64(migrationLock)); err != nil {
		return err
	}
	locks, err := texts(ctx, tx, `SELECT format('LOCK %I', name) FROM unnest($1::text[]) AS name WHERE to_regclass(name) IS NOT NULL`, s.made("TABLE"))
	if err != nil {
		return err
	}
	return execEach(ctx, tx, locks)
}

func checkUnused(ctx context.Context, tx pgx.Tx) error {
	tables, err := tablesIn(ctx, tx)
	if err != nil {
		return err
	}
	ours := slices.ContainsFunc(tables, func(t Table) bool { return t.Name == "chassis_migrations" })
	var used []string
	for _, t := range tables {
		if strings.HasPrefix(t.Name, "river_") || ours && slices.Contains(selfMade, t.Name) {
			continue
		}
		names, err := texts(ctx, tx, "SELECT $1::text FROM "+t.quoted()+" LIMIT 1", t.Name)
		if err != nil {
			return err
		}
		used = append(used, names...)
	}
	if len(used) > 0 {
		return domain.Refuse(domain.Conflict, "The database is not empty: it has rows in %s. Nothing was changed.", domain.Clip(strings.Join(used, ", "), 200)).
			Then("Restore into a new CHASSIS_HOME, or point CHASSIS_DATABASE_URL at a new database.")
	}
	for _, t := range tables {
		if !ours || t.Name != "servers" && t.Name != "nodes" {
			continue
		}
		if alive, err := texts(ctx, tx, "SELECT '' FROM "+t.quoted()+" WHERE expires_at > now() LIMIT 1"); err != nil {
			return err
		} else if len(alive) > 0 {
			return domain.Refuse(domain.Conflict, "A Chassis server is using the database. Nothing was changed.").Then("Stop it, and restore again.")
		}
	}
	return nil
}

func unfit(format string, args ...any) error {
	return domain.Refuse(domain.Broken, "The backup is damaged: "+format+".", args...).Then("Nothing was restored. Use another backup.")
}

// load copies the rows in. Foreign keys are made again afterwards, which checks them whatever the tables' order.
func (s Snapshot) load(ctx context.Context, tx pgx.Tx, applied schema, open func(table string) (io.ReadCloser, error)) error {
	tables, err := carried(ctx, tx, applied)
	if err != nil {
		return err
	}
	// Only the catalogue's names reach a statement, and never the file's.
	if !slices.EqualFunc(tables, s.Tables, func(a, b Table) bool { return a.Name == b.Name && slices.Equal(a.Columns, b.Columns) }) {
		return unfit("its tables are not those of version %d of the schema", s.Schema)
	}
	var before, after []string
	err = tx.QueryRow(ctx, `
		WITH ours AS (SELECT to_regclass(name) AS t FROM unnest($1::text[]) AS name WHERE to_regclass(name) IS NOT NULL),
		steps (before, after) AS (
			SELECT format('ALTER TABLE %s DISABLE TRIGGER USER', t), format('ALTER TABLE %s ENABLE TRIGGER USER; ANALYZE %1$s', t) FROM ours
			UNION ALL
			SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', t, conname), format('ALTER TABLE %s ADD CONSTRAINT %I %s', t, conname, pg_get_constraintdef(oid))
			FROM ours JOIN pg_constraint ON conrelid = t AND contype = 'f'
			UNION ALL
			SELECT '', format('SELECT setval(%L, max(%I)) FROM %s', counter, attname, t)
			FROM ours JOIN pg_attribute ON attrelid = t AND NOT attisdropped, pg_get_serial_sequence(t::text, attname) AS counter WHERE counter IS NOT NULL
		)
		SELECT array_agg(before) FILTER (WHERE before <> ''), array_agg(after) FROM steps`, applied.made("TABLE")).Scan(&before, &after)
	if err == nil {
		err = execEach(ctx, tx, before)
	}
	for i := 0; i < len(tables) && err == nil; i++ {
		err = tables[i].load(ctx, tx, s.Tables[i].Rows, open)
	}
	if err == nil {
		err = execEach(ctx, tx, after)
	}
	// These are the classes of bad data and of broken constraints.
	if said := serverError(err); strings.HasPrefix(said.Code, "22") || strings.HasPrefix(said.Code, "23") {
		return unfit("%s", domain.Clip(said.Message, 300))
	}
	return err
}

func (t Table) load(ctx context.Context, tx pgx.Tx, rows int64, open func(table string) (io.ReadCloser, error)) error {
	from, err := open(t.Name)
	if err != nil {
		return err
	}
	defer from.Close()
	tag, err := tx.Conn().PgConn().CopyFrom(ctx, from, "COPY "+t.quoted()+" ("+t.quotedColumns()+") FROM STDIN")
	if err == nil && tag.RowsAffected() != rows {
		return unfit("it has %s of %s, and lists %d", domain.Plural(tag.RowsAffected(), "row"), t.Name, rows)
	}
	return err
}

// settle ends what belonged to the processes of the other installation, and holds this one still.
func (s Snapshot) settle(ctx context.Context, tx pgx.Tx) error {
	var statements pgx.Batch
	statements.Queue(`UPDATE runs SET owner = NULL, lease_until = NULL, fence = fence + 1, due_at = now() WHERE owner IS NOT NULL`)
	statements.Queue(`
		UPDATE deliveries SET status = 'skipped', detail = 'It was due before a restore, and may have been sent.'
		WHERE status = 'pending' AND due_at <= now() AND message ->> 'kind' <> 'digest'`)
	statements.Queue(`UPDATE deliveries SET job = 0`)
	statements.Queue(`DELETE FROM river_job`)
	statements.Queue(`INSERT INTO switches_off (name, actor) VALUES ('work', $1) ON CONFLICT (name) DO UPDATE SET actor = $1, since = now()`, Restorer)
	statements.Queue(`INSERT INTO switch_flips VALUES ('work', $1) ON CONFLICT (name) DO UPDATE SET actor = $1`, Restorer)
	statements.Queue(`INSERT INTO restores (taken_at) VALUES ($1)`, s.TakenAt)
	return tx.SendBatch(ctx, &statements).Close()
}

// HeldByRestore reports whether the database has been restored, and nobody has turned the kill switch work on since.
func (db *DB) HeldByRestore(ctx context.Context) (bool, error) {
	held, _, err := find(ctx, db, "look for a restore", pgx.RowTo[bool], `SELECT `+heldByRestore)
	return held, err
}

// WasRestored reports whether a run, or one that it goes on from, came from a backup, and so may have done more than its log says.
func (db *DB) WasRestored(ctx context.Context, run string) (bool, error) {
	type origin struct {
		Restored bool
		Summary  []byte
	}
	for run != "" {
		row, _, err := find(ctx, db, "look for a restore", pgx.RowToStructByPos[origin], `
			SELECT created_at <= latest, summary FROM runs, (SELECT max(restored_at) AS latest FROM restores) AS r
			WHERE id = $1 AND latest IS NOT NULL`, run)
		if err != nil || row.Restored || row.Summary == nil {
			return row.Restored, err
		}
		var summary struct{ Follows struct{ Run string } }
		if err := json.Unmarshal(row.Summary, &summary); err != nil {
			return false, fmt.Errorf("read the summary of %s: %w", run, err)
		}
		run = summary.Follows.Run
	}
	return false, nil
}
