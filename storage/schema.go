package storage

import (
	"context"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"chassis/migrations"
)

// schema is the text of each migration. Version n is what the first n make.
type schema []string

func readSchema() (schema, error) {
	names, err := fs.Glob(migrations.Files, "*.sql")
	s := make(schema, len(names))
	for i, name := range names {
		text, err := migrations.Files.ReadFile(name)
		if err != nil {
			return nil, fmt.Errorf("read the migrations: %w", err)
		}
		s[i] = string(text)
	}
	return s, err
}

var creation = regexp.MustCompile(`(?m)^CREATE (?:OR REPLACE |UNLOGGED )?(TABLE|VIEW|FUNCTION|SEQUENCE|TYPE) (\w+)`)

// made names the objects of a kind that the migrations have ever made. The database may hold others, which are not Chassis's.
func (s schema) made(kind string) (names []string) {
	for _, match := range creation.FindAllStringSubmatch(strings.Join(s, "\n"), -1) {
		if match[1] == kind && !slices.Contains(names, match[2]) {
			names = append(names, match[2])
		}
	}
	return names
}

// drop removes all that the migrations have made.
func (s schema) drop(ctx context.Context, tx pgx.Tx) error {
	for _, kind := range []string{"VIEW", "TABLE", "FUNCTION", "SEQUENCE", "TYPE"} {
		if names := s.made(kind); len(names) > 0 {
			if _, err := tx.Exec(ctx, "DROP "+kind+" IF EXISTS "+strings.Join(names, ", ")+" CASCADE"); err != nil {
				return err
			}
		}
	}
	return nil
}

// apply runs the migrations within one transaction, which goose cannot.
func (s schema) apply(ctx context.Context, tx pgx.Tx) error { return execEach(ctx, tx, s) }

func execEach(ctx context.Context, tx pgx.Tx, statements []string) error {
	for _, sql := range statements {
		if _, err := tx.Exec(ctx, sql); err != nil {
			return err
		}
	}
	return nil
}

func texts(ctx context.Context, tx pgx.Tx, sql string, args ...any) ([]string, error) {
	rows, _ := tx.Query(ctx, sql, args...) // CollectRows reports the error.
	return pgx.CollectRows(rows, pgx.RowTo[string])
}

// Table describes a table's part of a backup. Its JSON is a promise.
type Table struct {
	Name    string   `json:"name"`
	Columns []string `json:"columns"`
	Rows    int64    `json:"rows"`
}

// tablesIn lists every table of the current schema, by name.
func tablesIn(ctx context.Context, tx pgx.Tx) ([]Table, error) {
	rows, _ := tx.Query(ctx, `
		SELECT relname::text, ARRAY(
			SELECT attname::text FROM pg_attribute
			WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped AND attgenerated = '' ORDER BY attnum), 0
		FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
		WHERE nspname = current_schema() AND relkind IN ('r', 'p') AND NOT relispartition ORDER BY relname`)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Table])
}

func (t Table) quoted() string { return pgx.Identifier{t.Name}.Sanitize() }

func (t Table) quotedColumns() string {
	columns := make([]string, len(t.Columns))
	for i, name := range t.Columns {
		columns[i] = pgx.Identifier{name}.Sanitize()
	}
	return strings.Join(columns, ", ")
}

// unmigrated connects to a database and leaves its schema as it is. It serves reads and transactions only.
func unmigrated(ctx context.Context, url string) (db *DB, disconnect func(), err error) {
	config, err := poolConfig(url)
	if err != nil {
		return nil, nil, err
	}
	config.MaxConns = max(config.MaxConns, 2)
	db = &DB{}
	if db.pool, err = newPool(ctx, config); err != nil {
		return nil, nil, fmt.Errorf("open the database: %w", err)
	}
	if err := db.checkServer(ctx); err != nil {
		db.pool.plain.Close()
		return nil, nil, err
	}
	return db, db.pool.plain.Close, nil
}
