package storage

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// Listing is a short list that Peek can read.
type Listing string

// The newest runs' summaries, and the names of things.
const (
	RunSummaries    Listing = `SELECT summary FROM runs WHERE summary IS NOT NULL ORDER BY number DESC`
	UserNames       Listing = `SELECT name FROM users ORDER BY name`
	ChannelNames    Listing = `SELECT name FROM channels WHERE kind <> 'push' ORDER BY name`
	RepositoryNames Listing = `SELECT name FROM repositories ORDER BY name`
	ScheduleNames   Listing = `SELECT name FROM schedules ORDER BY name`
	SwitchNames     Listing = `SELECT name FROM switches_off ORDER BY name`
)

// Peek reads the start of a listing over a connection of its own. Unlike Open, it migrates nothing.
func Peek(ctx context.Context, url string, listing Listing, limit int) ([][]byte, error) {
	config, err := poolConfig(url)
	if err != nil {
		return nil, err
	}
	conn, err := pgx.ConnectConfig(ctx, config.ConnConfig)
	if err != nil {
		return nil, err
	}
	defer conn.Close(ctx)
	rows, _ := conn.Query(ctx, string(listing)+` LIMIT $1`, pgx.QueryExecModeExec, limit) // the rows carry the error
	return pgx.CollectRows(rows, pgx.RowTo[[]byte])
}
