package main

import (
	"context"
	"fmt"
	"os"

	"golang.org/x/sync/errgroup"

	"chassis/domain"
	"chassis/domain/runlog"
	"chassis/runner"
	"chassis/runner/archive"
	"chassis/storage"
)

// engine is Chassis's runner in this process, on a database of its own.
type engine struct {
	*runner.Runner
	db                  *storage.DB
	address, repository string
}

func (r *rig) newEngine(ctx context.Context) (*engine, error) {
	home, err := os.MkdirTemp(r.dir, "home-")
	if err != nil {
		return nil, err
	}
	e := &engine{repository: r.repository()}
	if e.address, err = r.newDatabase(ctx); err != nil {
		return nil, err
	}
	if e.db, err = storage.Open(ctx, e.address); err != nil {
		return nil, err
	}
	if e.Runner, err = runner.New(e.db, runner.Options{Home: home, Environ: environment(home)}); err != nil {
		e.db.Close()
		return nil, err
	}
	return e, nil
}

func (e *engine) close() {
	e.Close()
	e.db.Close()
}

func (e *engine) plan(ctx context.Context, profile string) (*runner.Plan, error) {
	return runner.Prepare(ctx, runner.Request{Profile: profile, Repository: e.repository, By: "bench"})
}

// drive starts a run and takes it that far, as chassis run does.
func (e *engine) drive(ctx context.Context, p *runner.Plan, until runner.Until) (runner.Run, error) {
	run, _, err := e.StartHere(ctx, p, until)
	if err != nil {
		return run, err
	}
	return e.Carry(ctx, run.State.Run, until)
}

// token adds an approver, and returns a token of theirs.
func (e *engine) token(ctx context.Context, name string) (string, error) {
	if err := e.db.EnsureUser(ctx, name, domain.Approver); err != nil {
		return "", err
	}
	return e.db.CreateToken(ctx, name)
}

func (e *engine) entries(ctx context.Context, id string, after int64) (log []runlog.Sealed, err error) {
	err = e.Log(ctx, id, after, func(entry runlog.Sealed) error {
		log = append(log, entry)
		return nil
	})
	return log, err
}

// checkFinished verifies each stored run, and that it closed as a success with that many gates.
func (e *engine) checkFinished(ctx context.Context, ids []string, gates int) error {
	return each(ctx, len(ids), 4, func(ctx context.Context, i int) error {
		verdict, err := archive.VerifyStored(ctx, e.db, ids[i])
		if err != nil {
			return err
		}
		run, err := e.Load(ctx, ids[i])
		if err != nil {
			return err
		}
		if sum := run.Summary(); !verdict.OK || !verdict.Closed || !*sum.Success || sum.Gates.Verified != gates {
			return fmt.Errorf("the run %s is not finished: %+v, with the gates %+v", ids[i], verdict, sum.Gates)
		}
		return nil
	})
}

// checkCommits fails if any run's gates shared a transaction.
func (e *engine) checkCommits(ctx context.Context, gates int) error {
	var fewest int
	err := queryRow(ctx, e.address, `SELECT min(n) FROM (SELECT count(DISTINCT xmin::text) AS n FROM log GROUP BY run) AS runs`, &fewest)
	if err == nil && fewest <= gates {
		err = fmt.Errorf("a run's start and its %d gates took only %d transactions", gates, fewest)
	}
	return err
}

// each does n things, so many at a time, until one fails.
func each(ctx context.Context, n, atOnce int, do func(ctx context.Context, i int) error) error {
	group, going := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for i := 0; i < n && going.Err() == nil; i++ {
		group.Go(func() error { return do(going, i) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}
