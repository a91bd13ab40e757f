package storage

import (
	"context"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	// idleTime is short, so that a burst in one process does not keep the server's connections from others.
	idleTime = 5 * time.Second
	// roomWait bounds the wait for a connection of a server that is full.
	roomWait  = 20 * time.Second
	roomRetry = 200 * time.Millisecond
	// A pool makes thriftPauses in its whole life, so they cost a server nothing.
	thriftPause  = time.Millisecond
	thriftPauses = 100
)

// pool is a pgxpool.Pool whose callers wait while the server has no connection
// to spare, as happens when many processes start at once.
type pool struct {
	plain *pgxpool.Pool
	// pauses counts down how often callers will still wait for a busy connection.
	pauses *atomic.Int32
}

func poolOver(plain *pgxpool.Pool, pauses int32) pool {
	p := pool{plain, new(atomic.Int32)}
	p.pauses.Store(pauses)
	return p
}

func newPool(ctx context.Context, config *pgxpool.Config) (pool, error) {
	plain, err := pgxpool.NewWithConfig(ctx, config)
	return poolOver(plain, thriftPauses), err
}

// thriftily makes a call, once it has given a busy connection a moment to come free. A new one costs
// as much as dozens of statements, and most commands end too soon to gain from it.
func thriftily[T any](ctx context.Context, p pool, call func() (T, error)) (T, error) {
	for p.pauses.Load() > 0 && ctx.Err() == nil {
		if now := p.plain.Stat(); now.IdleConns() > 0 || now.TotalConns() == 0 {
			break
		}
		p.pauses.Add(-1)
		time.Sleep(thriftPause)
	}
	return withRoom(ctx, call)
}

// withRoom repeats a call that the server turned away at the door. Nothing was sent, so nothing is sent twice.
func withRoom[T any](ctx context.Context, call func() (T, error)) (T, error) {
	deadline := time.Now().Add(roomWait)
	for {
		value, err := call()
		if serverError(err).Code != codeTooManyClients || time.Now().After(deadline) {
			return value, err
		}
		select {
		case <-ctx.Done():
			return value, err
		case <-time.After(roomRetry/2 + rand.N(roomRetry)):
		}
	}
}

func (p pool) Acquire(ctx context.Context) (*pgxpool.Conn, error) {
	return thriftily(ctx, p, func() (*pgxpool.Conn, error) { return p.plain.Acquire(ctx) })
}

func (p pool) BeginTx(ctx context.Context, options pgx.TxOptions) (pgx.Tx, error) {
	return thriftily(ctx, p, func() (pgx.Tx, error) { return p.plain.BeginTx(ctx, options) })
}

func (p pool) Begin(ctx context.Context) (pgx.Tx, error) { return p.BeginTx(ctx, pgx.TxOptions{}) }

func (p pool) Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error) {
	return thriftily(ctx, p, func() (pgconn.CommandTag, error) { return p.plain.Exec(ctx, sql, args...) })
}

func (p pool) Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error) {
	return thriftily(ctx, p, func() (pgx.Rows, error) { return p.plain.Query(ctx, sql, args...) })
}

// lazyRow runs its query when it is scanned.
type lazyRow func(into ...any) error

func (r lazyRow) Scan(into ...any) error { return r(into...) }

func (p pool) QueryRow(ctx context.Context, sql string, args ...any) pgx.Row {
	return lazyRow(func(into ...any) error {
		_, err := thriftily(ctx, p, func() (struct{}, error) { return struct{}{}, p.plain.QueryRow(ctx, sql, args...).Scan(into...) })
		return err
	})
}

// execBatch runs statements whose results do not matter.
func (p pool) execBatch(ctx context.Context, statements *pgx.Batch) error {
	_, err := thriftily(ctx, p, func() (struct{}, error) { return struct{}{}, p.plain.SendBatch(ctx, statements).Close() })
	return err
}
