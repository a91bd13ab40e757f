// Package storage keeps everything that Chassis knows in PostgreSQL. States,
// summaries and log entries are opaque bytes to it.
package storage

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"chassis/domain"
)

const (
	oldestServer   = 14
	connectTimeout = 4 * time.Second
	poolSize       = 6
	directPoolSize = 3
)

// DB is an open, migrated database. It is safe for concurrent use.
type DB struct {
	// locking serves every statement that may wait for a run's row, and pool
	// serves the rest. A function that holds a row in Amend can therefore always
	// read, however many callers queue behind it.
	pool, locking pool
	// direct serves LISTEN, River and migrations. Without an address of its own it is pool's.
	direct *pgxpool.Pool
	// pooled says that a pooler stands before the server.
	pooled atomic.Bool
	schema schemaVersion

	commits  chan *pendingCommit
	amending chan struct{}
	hints    hints
	// ahead is how far the database's clock is ahead of this machine's.
	ahead atomic.Int64

	// open ends when Close is called; background counts the goroutines that it stops.
	open       context.Context
	shut       context.CancelFunc
	background sync.WaitGroup
}

// Open connects to the database at url and brings its schema up to date.
func Open(ctx context.Context, url string) (*DB, error) { return OpenPooled(ctx, url, "") }

// OpenPooled is Open for a url that may be a pooler's. direct is empty, or the same database past that pooler.
func OpenPooled(ctx context.Context, url, direct string) (*DB, error) {
	config, err := poolConfig(url)
	if err != nil {
		return nil, err
	}
	db := &DB{
		commits:  make(chan *pendingCommit),
		amending: make(chan struct{}, maxAmending),
		hints:    hints{ready: make(chan struct{}, 1)},
	}
	config.BeforeConnect = db.beforeConnect
	// The pools outlive ctx, and connect only on first use.
	if db.pool, err = newPool(context.WithoutCancel(ctx), config); err != nil {
		return nil, fmt.Errorf("open the database: %w", err)
	}
	config = config.Copy()
	config.MaxConns = poolSize
	if db.locking, err = newPool(context.WithoutCancel(ctx), config); err != nil {
		db.pool.plain.Close()
		return nil, fmt.Errorf("open the database: %w", err)
	}
	db.open, db.shut = context.WithCancel(context.Background())
	db.direct = db.pool.plain
	if err = db.checkServer(ctx); err == nil {
		err = db.failed("open the database", db.openDirect(ctx, direct))
	}
	if err == nil {
		err = db.migrate(ctx)
	}
	if err == nil {
		err = db.readClock(ctx)
	}
	if err != nil {
		db.Close()
		return nil, err
	}
	for range flushers {
		db.background.Go(db.flushCommits)
	}
	db.background.Go(db.sendHints)
	db.background.Go(db.followClock)
	return db, nil
}

func poolConfig(url string) (*pgxpool.Config, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		// The parser's message quotes the URL, and cannot always find the password in a malformed one.
		return nil, domain.Refuse(domain.Invalid, "The database URL cannot be read.").
			Then("Write CHASSIS_DATABASE_URL as postgres://USER:PASSWORD@HOST:5432/DATABASE, with special characters percent-encoded, and check its options and the files that they name.")
	}
	if !strings.Contains(url, "pool_max_conns") {
		config.MaxConns = poolSize
	}
	if !strings.Contains(url, "pool_max_conn_idle_time") {
		config.MaxConnIdleTime, config.HealthCheckPeriod = idleTime, idleTime/2
	}
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = connectTimeout
	}
	if config.ConnConfig.RuntimeParams["application_name"] == "" {
		config.ConnConfig.RuntimeParams["application_name"] = "chassis"
	}
	return config, nil
}

func (db *DB) checkServer(ctx context.Context) error {
	conn, err := db.pool.Acquire(ctx)
	if ctx.Err() != nil && err != nil {
		return ctx.Err()
	}
	if err != nil {
		return db.unreachable(err)
	}
	defer conn.Release()
	version := conn.Conn().PgConn().ParameterStatus("server_version")
	major, _, _ := strings.Cut(version, ".")
	if n, err := strconv.Atoi(major); err == nil && n < oldestServer {
		return domain.Refuse(domain.Unavailable, "The database runs PostgreSQL %s.", version).
			Then("Use version %d or later.", oldestServer)
	}
	if encoding := conn.Conn().PgConn().ParameterStatus("server_encoding"); encoding != "" && encoding != "UTF8" {
		return domain.Refuse(domain.Unavailable, "The database has the encoding %s, and Chassis needs UTF8.", encoding).
			Then("Make one with: createdb --encoding UTF8 --locale C --template template0 chassis")
	}
	return nil
}

// Close finishes the commits in flight, sends the last hints and disconnects.
// Stop waking first. Calling Close again does nothing.
func (db *DB) Close() {
	db.shut()
	db.background.Wait()
	db.direct.Close()
	db.locking.plain.Close()
	db.pool.plain.Close()
}

// Ping reports whether the database answers.
func (db *DB) Ping(ctx context.Context) error {
	return db.failed("reach the database", db.pool.plain.Ping(ctx))
}

// transact runs work in a transaction. The server ends one that sits idle, so a
// frozen process cannot keep its locks for as long as a lease.
func transact(ctx context.Context, p pool, work func(pgx.Tx) error) error {
	options := pgx.TxOptions{BeginQuery: "BEGIN; SET LOCAL idle_in_transaction_session_timeout = '5s'"}
	return pgx.BeginTxFunc(ctx, p, options, work)
}

// exec runs a statement whose result does not matter.
func (db *DB) exec(ctx context.Context, doing, sql string, args ...any) error {
	_, err := db.pool.Exec(ctx, sql, args...)
	return db.failed(doing, err)
}

// change runs a statement that must affect a row, and returns missing if it does not.
func (db *DB) change(ctx context.Context, doing string, missing error, sql string, args ...any) error {
	tag, err := db.pool.Exec(ctx, sql, args...)
	if absent(err) || err == nil && tag.RowsAffected() == 0 {
		return missing
	}
	return db.failed(doing, err)
}

// list returns every row of a query.
func list[T any](ctx context.Context, db *DB, doing string, scan pgx.RowToFunc[T], sql string, args ...any) ([]T, error) {
	rows, _ := db.pool.Query(ctx, sql, args...) // CollectRows reports the error.
	items, err := pgx.CollectRows(rows, scan)
	if absent(err) {
		return nil, nil
	}
	return items, db.failed(doing, err)
}

// find returns the first row of a query, if it has one.
func find[T any](ctx context.Context, db *DB, doing string, scan pgx.RowToFunc[T], sql string, args ...any) (item T, found bool, err error) {
	items, err := list(ctx, db, doing, scan, sql, args...)
	if len(items) == 0 {
		return item, false, err
	}
	return items[0], true, nil
}

// notNull keeps a nil slice from being stored as NULL.
func notNull(value []byte) []byte {
	if value == nil {
		return []byte{}
	}
	return value
}
