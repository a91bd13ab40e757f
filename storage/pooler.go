package storage

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"chassis/domain"
)

// DirectVariable names the address that is used for LISTEN, past a pooler.
const DirectVariable = "CHASSIS_DATABASE_URL_DIRECT"

// echoWait is how long a notification of our own may take to come back.
const echoWait = 5 * time.Second

// openDirect makes sure that LISTEN works, wherever that is in doubt.
func (db *DB) openDirect(ctx context.Context, url string) error {
	if err := db.meetPooler(ctx); err != nil || url == "" && !db.pooled.Load() {
		return err
	}
	if url != "" {
		config, err := poolConfig(url)
		if err != nil {
			return domain.Refuse(domain.Invalid, "%s cannot be read.", DirectVariable).Then("Write it as postgres://USER:PASSWORD@HOST:5432/DATABASE.")
		}
		config.MaxConns = directPoolSize
		direct, err := pgxpool.NewWithConfig(context.WithoutCancel(ctx), config)
		if err != nil {
			return err
		}
		db.direct = direct
	}
	return db.checkListening(ctx)
}

// meetPooler finds out whether a pooler such as PgBouncer stands before the
// server: it greets a client with a process id that it has made up.
func (db *DB) meetPooler(ctx context.Context) error {
	conn, err := db.pool.Acquire(ctx)
	if err != nil {
		return err
	}
	var backend uint32
	err = conn.QueryRow(ctx, `SELECT pg_backend_pid()`, pgx.QueryExecModeSimpleProtocol).Scan(&backend)
	pooled := err == nil && backend != conn.Conn().PgConn().PID()
	conn.Release()
	if !pooled {
		return err
	}
	db.pooled.Store(true)
	db.pool.plain.Reset()
	err = transact(ctx, db.pool, func(pgx.Tx) error { return nil })
	if said := serverError(err); strings.Contains(said.Message, "statement pooling") {
		return domain.Refuse(domain.Invalid, "The database is behind a pooler that allows no transactions.").
			Then("Set PgBouncer's pool_mode to transaction or session.")
	}
	return err
}

// beforeConnect does without named statements behind a pooler, where the next transaction may meet another backend.
func (db *DB) beforeConnect(_ context.Context, config *pgx.ConnConfig) error {
	if db.pooled.Load() && !strings.Contains(config.ConnString(), "default_query_exec_mode") {
		config.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	}
	return nil
}

// checkListening refuses a set-up in which what the pool notifies is never heard.
func (db *DB) checkListening(ctx context.Context) error {
	err := db.echo(ctx)
	_, connecting := errors.AsType[*pgconn.ConnectError](err)
	switch direct := db.direct != db.pool.plain; {
	case ctx.Err() != nil || err == nil:
		return err
	case direct && connecting:
		return domain.Refuse(domain.Unavailable, "Cannot reach the database at %s: %s.", DirectVariable, domain.OneLine(whyUnreachable(err))).
			Then("Correct it, or unset it if no pooler is in use.")
	case !errors.Is(err, errNoEcho):
		return err
	case direct:
		return domain.Refuse(domain.Invalid, "What is notified through CHASSIS_DATABASE_URL is not heard through %s.", DirectVariable).
			Then("Have both name the same database, the second without a pooler or in session mode.")
	}
	return domain.Refuse(domain.Invalid, "The database is behind a pooler that drops LISTEN, as PgBouncer does in transaction mode.").
		Then("Set %s to the same database without the pooler, or use session mode.", DirectVariable)
}

var errNoEcho = errors.New("the notification did not come back")

func (db *DB) echo(ctx context.Context) error {
	conn, err := withRoom(ctx, func() (*pgx.Conn, error) { return pgx.ConnectConfig(ctx, db.direct.Config().ConnConfig) })
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	channel := "chassis_" + strings.ToLower(rand.Text())
	if _, err := conn.Exec(ctx, "LISTEN "+channel); err != nil {
		return err
	}
	if _, err := db.pool.Exec(ctx, "NOTIFY "+channel); err != nil {
		return err
	}
	waiting, cancel := context.WithTimeout(ctx, echoWait)
	defer cancel()
	for {
		heard, err := conn.WaitForNotification(waiting)
		switch {
		case err != nil && waiting.Err() != nil:
			return errNoEcho
		// A shared backend may have passed on what another of its clients listened for.
		case err != nil || heard.Channel == channel:
			return err
		}
	}
}
