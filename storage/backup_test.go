package storage_test

import (
	"bytes"
	"io"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"

	"chassis/domain"
	"chassis/migrations"
	"chassis/storage"
	"chassis/storage/pgtest"
)

// dumped is a backup in memory.
type dumped struct {
	storage.Snapshot
	rows map[string]*bytes.Buffer
}

// dump calls meanwhile before the first table is read.
func dump(t *testing.T, url string, meanwhile func()) dumped {
	t.Helper()
	d := dumped{rows: map[string]*bytes.Buffer{}}
	var err error
	d.Snapshot, err = storage.Dump(t.Context(), url, func(table string) (io.Writer, error) {
		if len(d.rows) == 0 && meanwhile != nil {
			meanwhile()
		}
		d.rows[table] = new(bytes.Buffer)
		return d.rows[table], nil
	})
	ok(t, err)
	return d
}

func (d dumped) load(t *testing.T, url string) error {
	return storage.Load(t.Context(), url, d.Snapshot, func(table string) (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(d.rows[table].Bytes())), nil
	})
}

func column(t *testing.T, conn *pgx.Conn, sql string) []string {
	t.Helper()
	rows, _ := conn.Query(t.Context(), sql)
	values, err := pgx.CollectRows(rows, pgx.RowTo[string])
	ok(t, err)
	return values
}

func TestABackupLeavesOutOnlyWhatItMeansTo(t *testing.T) {
	url := pgtest.URL(t)
	d, conn := dump(t, url, nil), connect(t, url)
	left := slices.DeleteFunc(column(t, conn, `
		SELECT relname::text FROM pg_class WHERE relnamespace = current_schema()::regnamespace AND relname NOT LIKE 'river\_%'
			AND (relkind IN ('r', 'p', 'm') OR relkind = 'S' AND NOT EXISTS (SELECT FROM pg_depend WHERE objid = pg_class.oid AND deptype IN ('a', 'i')))
		ORDER BY relname`), func(name string) bool { return d.rows[name] != nil })
	equal(t, strings.Join(left, " "), "chassis_migrations chores declines links live_chunks nodes passkey_challenges reservations servers slots")

	names, err := fs.Glob(migrations.Files, "*.sql")
	ok(t, err)
	for _, name := range names {
		text, err := migrations.Files.ReadFile(name)
		ok(t, err)
		if bytes.Contains(text, []byte("+goose Down")) || bytes.Contains(text, []byte("+goose NO TRANSACTION")) {
			t.Errorf("a restore runs the whole of %s within one transaction", name)
		}
	}
}

// guards describes every column, constraint, trigger, index and function.
const guards = `
	SELECT format('%s %s %s', table_name, column_name, data_type) FROM information_schema.columns WHERE table_schema = current_schema()
	UNION ALL SELECT format('%s %s', conname, pg_get_constraintdef(oid)) FROM pg_constraint WHERE connamespace = current_schema()::regnamespace
	UNION ALL SELECT format('%s %s', pg_get_triggerdef(oid), tgenabled) FROM pg_trigger WHERE NOT tgisinternal
	UNION ALL SELECT indexdef FROM pg_indexes WHERE schemaname = current_schema()
	UNION ALL SELECT pg_get_functiondef(oid) FROM pg_proc WHERE pronamespace = current_schema()::regnamespace ORDER BY 1`

func TestABackupIsOfOneMomentAndHoldsNoClaim(t *testing.T) {
	url := pgtest.URL(t)
	db := pgtest.OpenAt(t, url)
	claim := start(t, db, "owned")
	execute(t, connect(t, url), `UPDATE runs SET due_at = NULL; CREATE TABLE foreign_notes AS SELECT 'not ours' AS note`)
	d := dump(t, url, func() { start(t, db, "later") })
	equal(t, [3]int64{d.Rows("runs"), d.Rows("log"), d.Rows("foreign_notes")}, [3]int64{1, 1, 0})

	target := pgtest.URL(t)
	conn := connect(t, target)
	before := column(t, conn, guards)
	execute(t, conn, `INSERT INTO servers VALUES ('a', 'http://a.example', now(), now() + '1h')`)
	refused(t, d.load(t, target), domain.Conflict)
	execute(t, conn, `UPDATE servers SET expires_at = now(); INSERT INTO chores (name) VALUES ('watchdog')`)
	ok(t, d.load(t, target))
	equal(t, strings.Join(column(t, conn, guards), "\n"), strings.Join(before, "\n"))

	restored := pgtest.OpenAt(t, target)
	equal(t, read(t, restored, "owned").Owner, "")
	held, err := restored.Renew(t.Context(), claim.Node, []storage.Claim{claim}, time.Hour)
	ok(t, err)
	equal(t, len(held), 0)
	due, err := restored.Unattended(t.Context(), "b", 10)
	ok(t, err)
	equal(t, strings.Join(due, " "), "owned")
	start(t, restored, "next")
	equal(t, strings.Join(column(t, conn, `SELECT id || number FROM runs ORDER BY number`), " "), "owned1 next2")
	for id, want := range map[string]bool{"owned": true, "next": false} {
		was, err := restored.WasRestored(t.Context(), id)
		ok(t, err)
		equal(t, was, want)
	}
	refused(t, d.load(t, target), domain.Conflict)
	equal(t, count(t, conn, "runs"), 2)
}

func TestAnOlderSchemaIsSavedAsItIsAndMigratedByTheRestore(t *testing.T) {
	const older = 8
	url := pgtest.EmptyURL(t)
	pool, err := pgxpool.New(t.Context(), url)
	ok(t, err)
	defer pool.Close()
	rivers, err := rivermigrate.New(riverpgxv5.New(pool), nil)
	ok(t, err)
	_, err = rivers.Migrate(t.Context(), rivermigrate.DirectionUp, nil)
	ok(t, err)
	ours, err := goose.NewProvider(goose.DialectPostgres, stdlib.OpenDBFromPool(pool), migrations.Files, goose.WithTableName("chassis_migrations"))
	ok(t, err)
	defer ours.Close()
	_, err = ours.UpTo(t.Context(), older)
	ok(t, err)
	source := connect(t, url)
	execute(t, source, `
		INSERT INTO users (name, role) VALUES ('lead', 'admin');
		INSERT INTO sessions (hash, id, user_name, device, created_at, expires_at) VALUES ('h', 'i', 'lead', E'a\tb\n\\.\n', '2020-01-02', now())`)
	d := dump(t, url, nil)
	equal(t, d.Schema, older)
	refused(t, d.load(t, url), domain.Conflict)
	equal(t, count(t, source, "chassis_migrations WHERE version_id > 0"), older)

	target := pgtest.EmptyURL(t)
	ok(t, d.load(t, target))
	// The ninth migration fills that column from the rows that it finds.
	equal(t, count(t, connect(t, target), `sessions WHERE confirmed_at = created_at AND device = E'a\tb\n\\.\n'`), 1)
	equal(t, dump(t, target, nil).Schema, migrations.Version())
}

func TestAFaultyBackupRestoresNothing(t *testing.T) {
	url, target := pgtest.URL(t), pgtest.URL(t)
	start(t, pgtest.OpenAt(t, url), "run")
	conn := connect(t, target)
	add := func(d *dumped, table, row string) {
		d.rows[table].WriteString(row)
		d.Tables[slices.IndexFunc(d.Tables, func(t storage.Table) bool { return t.Name == table })].Rows++
	}
	for says, spoil := range map[string]func(*dumped){
		"newer Chassis":        func(d *dumped) { d.Schema++ },
		"0 rows of runs":       func(d *dumped) { d.rows["runs"].Reset() },
		"missing data":         func(d *dumped) { add(d, "users", "DROP TABLE log;\n") },
		"foreign key":          func(d *dumped) { add(d, "tracker_bindings", "unknown\tissue\tx\t2020-01-02\n") },
		"tables are not those": func(d *dumped) { d.Tables[0].Columns[0] += `) FROM PROGRAM 'true' --` },
	} {
		d := dump(t, url, nil)
		spoil(&d)
		if err := d.load(t, target); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want %q", err, says)
		}
		equal(t, count(t, conn, "runs")+count(t, conn, "log")+count(t, conn, "switches_off"), 0)
	}
	ok(t, dump(t, url, nil).load(t, target))
}
