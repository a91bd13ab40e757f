package workspace

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"chassis/domain"
	"chassis/runner/turn"
)

// maxIdle bounds the checkouts that a pool keeps for reuse.
const maxIdle = 4

// Pool lends checkouts of one repository, and reuses them.
type Pool struct {
	repo *Repo
	dir  string
	lock *turn.Lock

	mu     sync.Mutex
	idle   []*slot // oldest first
	shares map[recipe]*share
	busy   int // slots that are being made, lent or removed
	made   int
	closed bool
}

// slot is a pooled checkout, with what it was last prepared as.
type slot struct {
	*Checkout
	recipe recipe
}

// NewPool keeps its checkouts in a folder of its own inside dir, which other
// pools and processes may share. It removes the pools of dead processes there.
func NewPool(repo *Repo, dir string) (*Pool, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	pool := &Pool{repo: repo, shares: map[recipe]*share{}}
	if err := pool.claimFolder(dir); err != nil {
		return nil, fmt.Errorf("make a folder for checkouts: %w", err)
	}
	others, err := os.ReadDir(dir)
	for _, other := range others {
		if !strings.HasPrefix(other.Name(), "pool-") {
			continue
		}
		if lock, _ := turn.Try(filepath.Join(dir, other.Name(), "flock")); lock != nil {
			_ = removeAll(filepath.Join(dir, other.Name())) // the next pool tries again
			lock.Release()
		}
	}
	return pool, err
}

// claimFolder locks the pool's folder before it gives it a name that others sweep.
func (p *Pool) claimFolder(parent string) error {
	draft, err := os.MkdirTemp(parent, "new-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(draft)
	if p.lock, err = turn.Try(filepath.Join(draft, "flock")); err != nil {
		return err
	}
	p.dir = filepath.Join(parent, "pool-"+strings.TrimPrefix(filepath.Base(draft), "new-"))
	if err := os.Rename(draft, p.dir); err != nil {
		p.lock.Release()
		return err
	}
	return nil
}

// acquire returns a slot that holds exactly what the recipe asks for.
func (p *Pool) acquire(ctx context.Context, want recipe, options LeaseOptions) (*slot, error) {
	s, dir, err := p.reserve(want)
	if err != nil {
		return nil, err
	}
	ready := false
	if s != nil {
		if ready, err = s.restore(ctx, want); err != nil {
			// Whatever state the last work left, a fresh checkout gets past it.
			_ = Remove(s.Dir)
			s = nil
		}
	}
	if s == nil {
		s = &slot{}
		s.Checkout, err = p.repo.newCheckout(ctx, want.commit, dir)
	}
	if err == nil && !ready {
		err = s.prepare(ctx, options)
	}
	if err != nil {
		p.retire(s)
		return nil, err
	}
	s.recipe = want
	return s, nil
}

// reserve takes the idle slot that is nearest to the recipe, if there is one,
// and names a folder for a new slot.
func (p *Pool) reserve(want recipe) (*slot, string, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return nil, "", domain.Refuse(domain.Unavailable, "Chassis is shutting down.").Then("Start it again to carry the run on.")
	}
	p.busy++
	p.made++
	dir := filepath.Join(p.dir, strconv.Itoa(p.made))
	if len(p.idle) == 0 {
		return nil, dir, nil
	}
	// The latest is taken, so that a retry finds the folder that its conversation began in.
	i := 0
	for at, s := range p.idle {
		if s.recipe == want {
			i = at
		}
	}
	s := p.idle[i]
	p.idle = slices.Delete(p.idle, i, i+1)
	return s, dir, nil
}

// restore undoes earlier work, and reports whether set-up's part is still in place.
func (s *slot) restore(ctx context.Context, want recipe) (bool, error) {
	drifted, err := s.survey(ctx)
	if err != nil {
		return false, err
	}
	if s.recipe == want && !touchesPrepared(drifted) {
		return true, s.undo(ctx, drifted)
	}
	return false, s.reset(ctx, drifted, want.commit)
}

func (s *slot) prepare(ctx context.Context, options LeaseOptions) error {
	if options.Prepare == nil && len(options.Copy) == 0 {
		return nil
	}
	copied, err := CopyIgnored(ctx, s.repo.source.root, s.Dir, options.Copy)
	if err != nil {
		return err
	}
	if options.Prepare != nil {
		if err := options.Prepare(ctx, s.Dir); err != nil {
			return err
		}
	}
	return s.settle(ctx, copied)
}

// giveBack makes a busy slot idle, or retires it when the pool is closed.
// A full pool retires its oldest.
func (p *Pool) giveBack(s *slot) {
	p.mu.Lock()
	if !p.closed {
		p.idle = append(p.idle, s)
		if len(p.idle) <= maxIdle {
			p.busy--
			p.mu.Unlock()
			return
		}
		s = p.idle[0]
		p.idle = slices.Delete(p.idle, 0, 1)
	}
	p.mu.Unlock()
	p.retire(s)
}

// retire removes a busy slot. What cannot be removed now goes with the pool's folder.
func (p *Pool) retire(s *slot) {
	if s.Checkout != nil {
		_ = Remove(s.Dir)
	}
	p.mu.Lock()
	p.busy--
	last := p.closed && p.busy == 0
	p.mu.Unlock()
	if last {
		_ = p.removeFolder() // the next pool sweeps what is left
	}
}

// Close removes the pool's checkouts. While some are still lent, that happens
// when the last one is released.
func (p *Pool) Close() error {
	p.mu.Lock()
	last := !p.closed && p.busy == 0
	p.closed, p.idle = true, nil
	p.mu.Unlock()
	if !last {
		return nil
	}
	return p.removeFolder()
}

func (p *Pool) removeFolder() error {
	defer p.lock.Release()
	return removeAll(p.dir)
}
