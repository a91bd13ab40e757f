package perform

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"sync"

	"chassis/domain"
	"chassis/domain/runlog"
	"chassis/runner/sandbox"
	"chassis/runner/transport"
	"chassis/runner/workspace"
)

// Session is one run's use of this node: its repository's mirror, and checkouts of it.
type Session struct {
	performer *Performer
	start     runlog.Start

	mu sync.Mutex
	// home is the scratch folder that the node had when the rest was made.
	home      *scratch
	repo      *workspace.Repo
	checkouts *workspace.Pool
	known     map[domain.Commit]bool
	made      *caches
	// alone holds the visits that have used up a share of the day's cap.
	alone sync.Map
}

// Session begins a run's use of this node. It touches nothing until it has work.
func (p *Performer) Session(start runlog.Start) *Session {
	return &Session{performer: p, start: start, known: map[domain.Commit]bool{}}
}

// Close gives up the run's checkouts. All its jobs must have returned.
func (s *Session) Close() {
	if s.checkouts == nil {
		return
	}
	if err := s.checkouts.Close(); err != nil {
		s.performer.Log.Warn("checkouts could not be removed", "error", err)
	}
	s.checkouts = nil
}

// Mirror opens a run's part of this node's mirror of a repository.
func (p *Performer) Mirror(ctx context.Context, repository, run string) (*workspace.Repo, error) {
	folder, err := p.folder(ctx, repository)
	if err != nil {
		return nil, err
	}
	mirror, err := workspace.Open(ctx, filepath.Join(p.Home, "mirrors"), folder)
	if err != nil {
		return nil, err
	}
	return mirror.ForRun(run)
}

// Repo returns the mirror, holding the given commits. What it lacks is rebuilt
// from the user's repository and the bundles in the database.
func (s *Session) Repo(ctx context.Context, commits ...domain.Commit) (*workspace.Repo, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.repo == nil || !s.repo.Exists() {
		clear(s.known)
		repo, err := s.performer.Mirror(ctx, s.start.Repository, s.start.Run)
		if err != nil {
			return nil, err
		}
		s.repo = repo
	}
	for _, commit := range commits {
		if s.known[commit] {
			continue
		}
		has, err := s.repo.Has(ctx, commit)
		if err == nil && !has {
			err = s.rebuild(ctx)
		}
		if err != nil {
			return nil, fmt.Errorf("get commit %s: %w", commit.Short(), err)
		}
		s.known[commit] = true
	}
	return s.repo, nil
}

func (s *Session) rebuild(ctx context.Context) error {
	err := s.repo.Import(ctx, s.start.Run, cmp.Or(s.start.Parent, s.start.Baseline))
	if (s.start.Origin != "" || transport.IsURL(s.start.Repository)) && domain.IsRefusal(err, domain.NotFound) {
		if err = s.fetchOrigin(ctx); err == nil {
			err = s.repo.Import(ctx, s.start.Run, s.start.Baseline)
		}
	}
	if first := s.start.FirstBaseline; err == nil && first != "" {
		// Only a stage that reads it can miss it, and says so then.
		if err = s.repo.Import(ctx, s.start.Run, first); domain.IsRefusal(err, domain.NotFound) {
			err = nil
		}
	}
	if err != nil {
		return err
	}
	bundles, err := s.performer.db.Bundles(ctx, s.start.Run)
	if err != nil {
		return err
	}
	for _, bundle := range bundles {
		from, to := io.Pipe()
		go func() { to.CloseWithError(s.performer.db.CopyEvidence(ctx, bundle.Digest, to)) }()
		err := s.repo.Unbundle(ctx, s.start.Run, from)
		_ = from.Close() // ends the copy if git stopped reading
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Session) pool(repo *workspace.Repo) (*workspace.Pool, error) {
	scratch, err := s.performer.scratch()
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.checkouts == nil {
		s.checkouts, err = workspace.NewPool(repo, filepath.Join(scratch.dir, "checkouts"))
	}
	return s.checkouts, err
}

// defaultCaches apply when a repository declares none, so that its builds work in the sandbox as they are.
var defaultCaches = []string{"go", "npm", "pnpm", "pip", "cargo"}

// caches is the folders that work may keep things in, and the variables that lead tools there.
type caches struct{ folders, env []string }

// caches makes the run's caches once, because finding the user's Go modules starts a program.
func (s *Session) caches(names []string) (*caches, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.made != nil {
		return s.made, nil
	}
	if len(names) == 0 {
		names = defaultCaches
	}
	// Each repository has caches of its own, so that no worker can poison another repository's builds.
	root := filepath.Join(s.performer.Home, "caches", domain.DigestOf([]byte(s.start.Repository)).Short())
	folders, env, err := sandbox.Caches(names, root, s.performer.Environ)
	if err == nil {
		s.made = &caches{folders, env}
	}
	return s.made, err
}
