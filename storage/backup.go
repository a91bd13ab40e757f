package storage

import (
	"context"
	"io"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"chassis/domain"
)

// leftOut are the tables that mean nothing without the processes that wrote them,
// and one-time secrets, which a restore would make good a second time. Every
// other table that a migration creates is in a backup. River's hold only wake-ups.
var leftOut = []string{"chores", "declines", "links", "live_chunks", "nodes", "passkey_challenges", "reservations", "servers", "slots"}

// Snapshot describes a backup. Its JSON is a promise.
type Snapshot struct {
	// Schema is the number of the last migration that the database had.
	Schema  int       `json:"schema"`
	TakenAt time.Time `json:"taken_at"`
	Tables  []Table   `json:"tables"`
}

// Rows counts those of a table.
func (s Snapshot) Rows(table string) int64 {
	if i := slices.IndexFunc(s.Tables, func(t Table) bool { return t.Name == table }); i >= 0 {
		return s.Tables[i].Rows
	}
	return 0
}

// copySettings make COPY's text the same on every server, and let it take as long as it needs.
const copySettings = `
	SET LOCAL client_encoding = 'UTF8'; SET LOCAL DateStyle = 'ISO'; SET LOCAL IntervalStyle = 'postgres';
	SET LOCAL TimeZone = 'UTC'; SET LOCAL bytea_output = 'hex'; SET LOCAL extra_float_digits = 3;
	SET LOCAL row_security = off; SET LOCAL statement_timeout = 0; SET LOCAL idle_in_transaction_session_timeout = 0`

// Dump writes each table as COPY's text, all as of one moment, and holds up no
// writer. It does not migrate, so a newer release can save what it is about to change.
func Dump(ctx context.Context, url string, create func(table string) (io.Writer, error)) (s Snapshot, err error) {
	db, disconnect, err := unmigrated(ctx, url)
	if err != nil {
		return s, err
	}
	defer disconnect()
	// The lock is taken in a transaction of its own, so that the snapshot is younger than any migration.
	err = pgx.BeginTxFunc(ctx, db.pool, pgx.TxOptions{BeginQuery: "BEGIN;" + copySettings}, func(guard pgx.Tx) error {
		if _, err := guard.Exec(ctx, `SELECT pg_advisory_xact_lock_shared($1)`, int64(migrationLock)); err != nil {
			return err
		}
		options := pgx.TxOptions{BeginQuery: "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;" + copySettings}
		return pgx.BeginTxFunc(ctx, db.pool, options, func(tx pgx.Tx) error { return s.dump(ctx, tx, create) })
	})
	return s, db.failed("back the database up", err)
}

func (s *Snapshot) dump(ctx context.Context, tx pgx.Tx, create func(table string) (io.Writer, error)) error {
	known, err := readSchema()
	if err != nil {
		return err
	}
	err = tx.QueryRow(ctx, `SELECT coalesce(max(version_id), 0), now() FROM chassis_migrations`).Scan(&s.Schema, &s.TakenAt)
	switch {
	case serverError(err).Code == codeUndefinedTable, err == nil && s.Schema == 0:
		return domain.Refuse(domain.NotFound, "Chassis has never used this database, so there is nothing to back up.").
			Then("Check CHASSIS_HOME and CHASSIS_DATABASE_URL.")
	case err != nil:
		return err
	case s.Schema > len(known):
		return domain.Refuse(domain.Conflict, "A newer Chassis has migrated this database: its schema is version %d, and this one knows %d.", s.Schema, len(known)).
			Then("Back it up with that release.")
	}
	s.TakenAt = s.TakenAt.UTC()
	if s.Tables, err = carried(ctx, tx, known[:s.Schema]); err != nil {
		return err
	}
	for i, t := range s.Tables {
		to, err := create(t.Name)
		if err != nil {
			return err
		}
		tag, err := tx.Conn().PgConn().CopyTo(ctx, to, "COPY (SELECT "+t.quotedColumns()+" FROM "+t.quoted()+") TO STDOUT")
		if err != nil {
			return err
		}
		s.Tables[i].Rows = tag.RowsAffected()
	}
	return nil
}

// carried lists the tables that a backup holds.
func carried(ctx context.Context, tx pgx.Tx, s schema) ([]Table, error) {
	tables, err := tablesIn(ctx, tx)
	ours := s.made("TABLE")
	return slices.DeleteFunc(tables, func(t Table) bool { return !slices.Contains(ours, t.Name) || slices.Contains(leftOut, t.Name) }), err
}
