package main

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5/pgxpool"
)

// floor commits one small row for each gate, and does nothing else. It shows what a commit costs on this machine.
type floor struct{ *pgxpool.Pool }

func (r *rig) newFloor(ctx context.Context, pool int) (f floor, err error) {
	address, err := r.newDatabase(ctx)
	if err != nil {
		return f, err
	}
	if f.Pool, err = pgxpool.New(ctx, fmt.Sprintf("%s&pool_max_conns=%d", address, pool)); err != nil {
		return f, err
	}
	if _, err = f.Exec(ctx, "CREATE TABLE steps (id bigserial PRIMARY KEY, step int NOT NULL)"); err != nil {
		f.Close()
	}
	return f, err
}

func (f floor) run(ctx context.Context) error {
	for step := range gatesInRun {
		if _, err := f.Exec(ctx, "INSERT INTO steps (step) VALUES ($1)", step); err != nil {
			return err
		}
	}
	return nil
}
