package main

import (
	"context"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/dbos-inc/dbos-transact-golang/dbos"
)

// peer is DBOS Transact in this process, on a database of its own, used as its README shows.
type peer struct {
	dbos.Context
	address  string
	pool     int
	finished atomic.Int64
}

// steps is the peer's counterpart of the profile "gates": each step makes the comparison that a gate does.
func steps(ctx dbos.Context, size int) (passed int, err error) {
	for i := 1; i <= gatesInRun; i++ {
		holds, err := dbos.RunAsStep(ctx, func(context.Context) (bool, error) { return size > i, nil }, dbos.WithStepName("gate"))
		if err != nil || !holds {
			return passed, err
		}
		passed++
	}
	return passed, nil
}

func (r *rig) newPeer(ctx context.Context, pool int) (_ *peer, err error) {
	p := &peer{pool: pool}
	if p.address, err = r.newDatabase(ctx); err != nil {
		return nil, err
	}
	p.Context, err = dbos.NewContext(ctx, dbos.Config{
		AppName: "bench", DatabaseURL: fmt.Sprintf("%s&pool_max_conns=%d", p.address, pool), Logger: slog.New(slog.DiscardHandler),
	})
	if err != nil {
		return nil, err
	}
	dbos.RegisterWorkflow(p.Context, steps)
	if err := dbos.Launch(p.Context); err != nil {
		p.close()
		return nil, err
	}
	return p, nil
}

func (p *peer) close() { _ = dbos.Shutdown(p.Context, 5*time.Second) } // its server is about to be deleted

// run starts a workflow and waits for its result.
func (p *peer) run(context.Context) error {
	handle, err := dbos.RunWorkflow(p.Context, steps, 1000)
	if err != nil {
		return err
	}
	passed, err := handle.GetResult()
	if err == nil && passed != gatesInRun {
		err = fmt.Errorf("a workflow passed %d steps", passed)
	}
	p.finished.Add(1)
	return err
}

// check holds the peer's tables against what it was asked to do.
func (p *peer) check(ctx context.Context) error {
	var workflows, stored int64
	err := queryRow(ctx, p.address, `SELECT (SELECT count(*) FROM dbos.workflow_status WHERE status = 'SUCCESS'), (SELECT count(*) FROM dbos.operation_outputs)`,
		&workflows, &stored)
	if want := p.finished.Load(); err == nil && (workflows != want || stored != want*gatesInRun) {
		return fmt.Errorf("DBOS stored %d workflows and %d steps, after %d workflows", workflows, stored, want)
	}
	return err
}
