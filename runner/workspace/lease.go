package workspace

import (
	"context"
	"strings"
	"sync"

	"chassis/domain"
)

// LeaseOptions says what a leased checkout holds beyond its commit.
type LeaseOptions struct {
	// Shared lends one checkout to all who ask for the same commit and set-up.
	// Use it only for work that a sandbox keeps from writing there.
	Shared bool
	// Copy holds patterns for CopyIgnored, applied before Prepare. The copied
	// files are never committed.
	Copy []string
	// Prepare sets the checkout up. It runs when the checkout is new, when its
	// commit changed, and when earlier work touched what it made; each
	// time on nothing but the commit and the copied files. A pool serves one run,
	// so every Prepare on it must do the same.
	Prepare func(ctx context.Context, dir string) error
}

// recipe is all that decides the content of a leased checkout.
type recipe struct {
	commit   domain.Commit
	copy     string
	prepares bool
}

// Lease is the use of a pooled checkout until Release.
type Lease struct {
	Dir    string
	Commit domain.Commit

	checkout *Checkout
	release  func()
}

// Capture is Checkout.Capture. Set-up's files are already settled.
func (l *Lease) Capture(ctx context.Context, options CaptureOptions) (Captured, error) {
	return l.checkout.Capture(ctx, options)
}

// Release gives the checkout back. Every process that worked in it must have
// ended. Further calls do nothing.
func (l *Lease) Release() { l.release() }

// share is one checkout and those who hold it or wait for it.
type share struct {
	holders int           // guarded by the pool's mutex
	ready   chan struct{} // closed once the fields below are set
	slot    *slot
	err     error
	// abandoned says that err is only the cancellation of the first to ask.
	abandoned bool
}

// Lease lends a checkout that holds exactly the commit and what set-up made.
// Whatever earlier work left there is gone, ignored files and .git included.
// An error from Prepare is returned as it is.
func (p *Pool) Lease(ctx context.Context, commit domain.Commit, options LeaseOptions) (*Lease, error) {
	if err := p.repo.checkNames(commit); err != nil {
		return nil, err
	}
	want := recipe{commit: commit, copy: strings.Join(options.Copy, "\x00"), prepares: options.Prepare != nil}
	if options.Shared {
		return p.leaseShared(ctx, want, options)
	}
	s, err := p.acquire(ctx, want, options)
	if err != nil {
		return nil, err
	}
	return newLease(s, func() { p.giveBack(s) }), nil
}

func newLease(s *slot, release func()) *Lease {
	return &Lease{Dir: s.Dir, Commit: s.Commit, checkout: s.Checkout, release: sync.OnceFunc(release)}
}

func (p *Pool) leaseShared(ctx context.Context, want recipe, options LeaseOptions) (*Lease, error) {
	for ctx.Err() == nil {
		shared, first := p.join(want)
		if first {
			shared.slot, shared.err = p.acquire(ctx, want, options)
			if shared.err != nil {
				shared.abandoned = ctx.Err() != nil
				p.mu.Lock()
				delete(p.shares, want)
				p.mu.Unlock()
			}
			close(shared.ready)
		}
		select {
		case <-shared.ready:
			if shared.err == nil {
				return newLease(shared.slot, func() { p.leave(want, shared) }), nil
			}
			if !shared.abandoned {
				return nil, shared.err
			}
		case <-ctx.Done():
			p.leave(want, shared)
		}
	}
	return nil, ctx.Err()
}

// join counts the caller in. The first to join must make the checkout.
func (p *Pool) join(want recipe) (shared *share, first bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	shared, known := p.shares[want]
	if !known {
		shared = &share{ready: make(chan struct{})}
		p.shares[want] = shared
	}
	shared.holders++
	return shared, !known
}

func (p *Pool) leave(want recipe, shared *share) {
	p.mu.Lock()
	shared.holders--
	last := shared.holders == 0 && p.shares[want] == shared
	if last {
		delete(p.shares, want)
	}
	p.mu.Unlock()
	if last {
		p.giveBack(shared.slot)
	}
}
