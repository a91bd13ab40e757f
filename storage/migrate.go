package storage

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"

	"chassis/domain"
	"chassis/migrations"
)

// migrationLock is the key of the advisory lock: "chassis" in ASCII.
const migrationLock = 0x63686173736973

// schemaVersion is the last migration applied, of ours and of River's.
type schemaVersion struct{ ours, river int64 }

// migrate costs one query when the schema is current. Otherwise one node
// applies what is missing while the others wait for it.
func (db *DB) migrate(ctx context.Context) error {
	const doing = "migrate the database"
	handle := stdlib.OpenDBFromPool(db.direct)
	defer handle.Close()
	ours, err := goose.NewProvider(goose.DialectPostgres, handle, migrations.Files,
		goose.WithTableName("chassis_migrations"), goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return fmt.Errorf("read the migrations: %w", err)
	}
	rivers, err := rivermigrate.New(riverpgxv5.New(db.direct), &rivermigrate.Config{Logger: quietLogger()})
	if err != nil {
		return fmt.Errorf("read River's migrations: %w", err)
	}
	sources, versions := ours.ListSources(), rivers.AllVersions()
	want := schemaVersion{sources[len(sources)-1].Version, int64(versions[len(versions)-1].Version)}
	db.schema = want
	if current, err := db.schemaIs(ctx, want); current || err != nil {
		return db.failed(doing, err)
	}
	// Nodes that wait for the lock must not use up a pooler's connections.
	waiting := db.locking
	if db.direct != db.pool.plain {
		waiting = poolOver(db.direct, 0)
	}
	return db.failed(doing, pgx.BeginFunc(ctx, waiting, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, `SELECT pg_advisory_xact_lock($1)`, int64(migrationLock)); err != nil {
			return err
		}
		if current, err := db.schemaIs(ctx, want); current || err != nil {
			return err
		}
		// River goes first, because our functions write to its table.
		if _, err := rivers.Migrate(ctx, rivermigrate.DirectionUp, nil); err != nil {
			return err
		}
		_, err := ours.Up(ctx)
		return err
	}))
}

// CheckSchema refuses with Conflict once a newer release has migrated the database.
func (db *DB) CheckSchema(ctx context.Context) error {
	_, err := db.schemaIs(ctx, db.schema)
	return db.failed("read the schema's version", err)
}

// schemaIs reports whether the schema is the wanted one, and refuses a newer one.
func (db *DB) schemaIs(ctx context.Context, want schemaVersion) (bool, error) {
	var have schemaVersion
	err := db.pool.QueryRow(ctx, `
		SELECT (SELECT coalesce(max(version_id), 0) FROM chassis_migrations),
		       (SELECT coalesce(max(version), 0) FROM river_migration)`).Scan(&have.ours, &have.river)
	switch {
	case serverError(err).Code == codeUndefinedTable:
		return false, nil
	case err != nil:
		return false, err
	case have.ours > want.ours || have.river > want.river:
		return false, domain.Refuse(domain.Conflict,
			"A newer Chassis has migrated this database: its schema is version %d (River's %d), and this one knows %d (River's %d).",
			have.ours, have.river, want.ours, want.river).Then("Upgrade Chassis. The database has not been changed.")
	}
	return have == want, nil
}
