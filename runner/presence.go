package runner

import (
	"context"
	"slices"
	"sync"
	"time"

	"chassis/domain"
	"chassis/runner/notify"
	"chassis/runner/release"
	"chassis/storage"
)

const (
	// A node says every beat that it is alive, and counts as dead after three.
	beat     = 2 * time.Second
	nodeLife = 3 * beat
)

// Nodes lists the processes that serve the dashboard or own runs.
func (r *Runner) Nodes(ctx context.Context) ([]domain.Node, error) { return r.db.Nodes(ctx) }

// Role says what this process does as a server.
func (r *Runner) Role() domain.NodeRole { return r.role }

// join announces this node until leave is called.
func (r *Runner) join(ctx context.Context) (leave func(), err error) {
	if _, err := r.notifier.KeyID(); err != nil {
		r.log.Warn("this node can send no notification", "error", err)
	}
	if err := r.announce(ctx); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var beating sync.WaitGroup
	beating.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(beat):
			}
			try, cancel := context.WithTimeout(ctx, nodeLife)
			if err := r.announce(try); err != nil {
				r.log.Debug("the node was not announced", "error", err)
			}
			cancel()
		}
	})
	return func() {
		cancel()
		beating.Wait()
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_ = r.db.WithdrawNode(ctx, r.node) // it lapses by itself
		r.db.Hint(storage.SweepHint)
	}, nil
}

// announce says what this node is and lacks, and learns of the others.
func (r *Runner) announce(ctx context.Context) error {
	p := storage.Presence{Name: r.node, Role: r.role, Version: release.Version(), Draining: r.Draining()}
	p.KeyID, _ = r.notifier.KeyID() // join has said why there is none
	if r.role != domain.WebNode {
		p.Providers, p.Parallel = r.performer.Offered(), r.performer.Parallel
	}
	if err := r.db.AnnounceNode(ctx, p, nodeLife); err != nil {
		return err
	}
	if err := r.db.KeepDeclines(ctx, r.node, r.lacks.review()); err != nil {
		return err
	}
	nodes, err := r.db.Nodes(ctx)
	if err != nil {
		return err
	}
	wrongKey := func(n domain.Node) bool { return n.Name == r.node && n.WrongKey }
	r.mu.Lock()
	before := r.nodes
	r.nodes = nodes
	r.mu.Unlock()
	if slices.ContainsFunc(nodes, wrongKey) && !slices.ContainsFunc(before, wrongKey) {
		r.log.Warn("this node has the wrong secret key: it cannot send to the other nodes' channels and devices, nor they to any that is added here",
			"remedy", "give every node the same "+notify.KeyVariable)
	}
	return nil
}

// offeredElsewhere reports whether a run that this node starts can do without a provider's program here.
func (r *Runner) offeredElsewhere(name, cli string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.role == domain.WebNode || slices.ContainsFunc(r.nodes, func(n domain.Node) bool { return n.Offers(name, cli) })
}

// watchSchema stops this process's work once a newer release has migrated the database.
func (r *Runner) watchSchema() {
	for {
		select {
		case <-r.closing.Done():
			return
		case <-time.After(beat):
		}
		ctx, cancel := context.WithTimeout(r.closing, nodeLife)
		err := r.db.CheckSchema(ctx)
		if cancel(); domain.IsRefusal(err, domain.Conflict) {
			r.beginClosing(err)
		}
	}
}

// outdated returns the refusal with which watchSchema has stopped this process, if it has.
func (r *Runner) outdated() error {
	if err := context.Cause(r.closing); domain.IsRefusal(err, domain.Conflict) {
		return err
	}
	return nil
}
