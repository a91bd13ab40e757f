// Package capture reads a database's catalogs into a snapshot.
//
// It cannot write: all its statements run in one read-only transaction, which
// also holds every setting that it makes. It prepares nothing and leaves nothing
// in the session, so it works through a transaction pooler and on a replica.
package capture

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"chassis/domain"
	"chassis/domain/surface"
)

const (
	oldestMajor = 13
	newestMajor = 18

	connectTimeout   = 30 * time.Second
	lockTimeout      = 5 * time.Second
	statementTimeout = 2 * time.Minute
	totalTimeout     = 10 * time.Minute
)

const begin = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"

// pin bounds the waits, and fixes everything that changes how definitions are printed.
const pin = `SET LOCAL statement_timeout = %[1]d; SET LOCAL idle_in_transaction_session_timeout = %[1]d;
SET LOCAL lock_timeout = %[2]d; SET LOCAL jit = off; SET LOCAL application_name = 'chassis capture';
SET LOCAL search_path = pg_catalog, pg_temp; SET LOCAL client_encoding = 'UTF8';
SET LOCAL TimeZone = 'UTC'; SET LOCAL DateStyle = 'ISO, MDY'; SET LOCAL IntervalStyle = postgres;
SET LOCAL extra_float_digits = 3; SET LOCAL bytea_output = hex; SET LOCAL lc_monetary = 'C';
SET LOCAL quote_all_identifiers = off; SET LOCAL standard_conforming_strings = on`

// Capture reads the database at the URL. Its errors never hold any part of the URL.
// Unless ctx has ended they are refusals.
func Capture(ctx context.Context, url string) (*surface.Snapshot, error) {
	bounded, cancel := context.WithTimeout(ctx, totalTimeout)
	defer cancel()
	snapshot, err := capture(bounded, url)
	if err != nil && ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return snapshot, err
}

func capture(ctx context.Context, url string) (*surface.Snapshot, error) {
	conn, err := connect(ctx, url)
	if err != nil {
		return nil, err
	}
	defer conn.Close(ctx)
	// A pooler would have to discard a server connection that was left in a transaction.
	defer func() { _ = conn.Exec(ctx, "ROLLBACK").Close() }()
	return read(ctx, conn, begin)
}

func read(ctx context.Context, conn *pgconn.PgConn, opening string) (*surface.Snapshot, error) {
	r := &reader{conn: conn, snapshot: &surface.Snapshot{Format: surface.Format}}
	err := r.read(ctx, opening)
	if err != nil {
		return nil, explain(err)
	}
	hideSecrets(r.snapshot)
	r.snapshot.Sort()
	return r.snapshot, nil
}

// reader is one capture under way.
type reader struct {
	conn     *pgconn.PgConn
	snapshot *surface.Snapshot
	// relations gives each one's place in the snapshot by its OID.
	relations map[string]int
}

func (r *reader) read(ctx context.Context, opening string) error {
	if err := r.exec(ctx, opening+"; "+fmt.Sprintf(pin, statementTimeout.Milliseconds(), lockTimeout.Milliseconds())); err != nil {
		return err
	}
	for _, step := range []func(context.Context) error{
		r.version, r.database, r.roles, r.memberships, r.settings, r.schemas, r.defaultPrivileges,
		r.readRelations, r.columns, r.policies, r.constraints, r.indexes, r.triggers, r.rules,
		r.readRoutines, r.objects, r.builtInGrants,
	} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	r.snapshot.NotCompared = append(r.snapshot.NotCompared, neverCaptured...)
	return nil
}

func (r *reader) version(ctx context.Context) error {
	err := each(ctx, r, `SELECT current_setting('server_version_num')::int AS number`, func(row struct{ Number int }) {
		r.snapshot.ServerVersion = row.Number
	})
	switch major := r.snapshot.Major(); {
	case err != nil:
		return err
	case major < oldestMajor:
		return domain.Refuse(domain.Invalid, "The database runs PostgreSQL %d, and Chassis reads %d or later.", major, oldestMajor).
			Then("Upgrade the server.")
	case major > newestMajor:
		r.snapshot.Notes = append(r.snapshot.Notes, fmt.Sprintf("What PostgreSQL has gained since version %d is not captured.", newestMajor))
	}
	return nil
}

// since picks the SQL for the server's version.
func (r *reader) since(major int, newer, older string) string {
	if r.snapshot.Major() >= major {
		return newer
	}
	return older
}

func (r *reader) exec(ctx context.Context, sql string) error { return r.conn.Exec(ctx, sql).Close() }

// each runs a query and hands over its rows, whose columns are named as Row's JSON fields.
func each[Row any](ctx context.Context, r *reader, query string, use func(Row)) error {
	results := r.conn.Exec(ctx, "SELECT row_to_json(q) FROM ("+query+") q")
	var malformed error
	for results.NextResult() {
		for rows := results.ResultReader(); rows.NextRow(); {
			var row Row
			if malformed == nil {
				malformed = json.Unmarshal(rows.Values()[0], &row)
			}
			if malformed == nil {
				use(row)
			}
		}
	}
	if err := results.Close(); err != nil || malformed == nil {
		return err
	}
	if errors.Is(malformed, errChanged) {
		return errChanged
	}
	return domain.Refuse(domain.Broken, "The database's catalogs hold something that Chassis cannot read: %v.", malformed).
		Then("Check that the server is PostgreSQL %d to %d.", oldestMajor, newestMajor)
}

// optional reads a kind whose catalog a hardened server may keep from us, and
// records the gap if it does.
func (r *reader) optional(ctx context.Context, kind surface.Kind, read func() error) error {
	if err := r.exec(ctx, "SAVEPOINT kind"); err != nil {
		return err
	}
	err := read()
	if said, ok := errors.AsType[*pgconn.PgError](err); ok && said.Code == insufficientPrivilege {
		r.snapshot.NotCompared = append(r.snapshot.NotCompared, surface.Gap{Kind: kind, Reason: said.Message, Unreadable: true})
		return r.exec(ctx, "ROLLBACK TO kind")
	}
	return err
}

var neverCaptured = []surface.Gap{
	{Kind: "rows", Reason: "Rows, large objects with their grants, and the positions of sequences are data."},
	{Kind: "secrets", Reason: "Passwords, connection options and settings that look secret are never kept."},
	{Kind: "server_configuration", Reason: "The server's own settings, pg_hba.conf, encodings and locales lie outside the migrations."},
	{Kind: "comments", Reason: "Comments and security labels are not read."},
	{Kind: "storage", Reason: "Where and how rows are stored is not read: placement in tablespaces, access methods, compression, clustering, statistics targets and the cost estimates of routines."},
	{Kind: "text_search", Reason: "Text search configurations, dictionaries, parsers and templates are not read."},
	{Kind: "operator_classes", Reason: "Operator classes and families, conversions and transforms are not read."},
}
