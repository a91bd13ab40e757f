package perform

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"chassis/domain/runlog"
	"chassis/domain/state"
	"chassis/runner/turn"
	"chassis/runner/workspace"
	"chassis/storage"
)

// Pruner frees this node's disk.
type Pruner struct {
	*Performer
	DryRun bool
}

// HasFiles reports whether this node has anything of a run.
func (p *Performer) HasFiles(run string) bool {
	return isFolder(p.conversations(run)) || isFolder(p.handoffs(run)) || len(p.parts(run)) > 0
}

func (p *Performer) parts(run string) []workspace.Part {
	return workspace.PartsOf(filepath.Join(p.Home, "mirrors"), run)
}

func isFolder(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}

func (p Pruner) discard(dir string, freed *storage.Freed) error {
	if !isFolder(dir) {
		return nil
	}
	size := workspace.SizeOf(dir)
	if !p.DryRun {
		s, err := p.scratch()
		if err == nil {
			err = workspace.Discard(dir, filepath.Join(s.dir, "trash"))
		}
		if err != nil {
			return err
		}
	}
	freed.Add(size)
	return nil
}

// PruneRun removes what this node has of a closed run, but for what exists
// nowhere else: edits that were never submitted, and a baseline that only its part of the mirror holds.
func (p Pruner) PruneRun(ctx context.Context, start runlog.Start, age time.Duration, freed *storage.Freed) error {
	errs := []error{p.discard(p.conversations(start.Run), freed)}
	entries, _ := os.ReadDir(p.handoffs(start.Run)) // most runs have none
	for _, entry := range entries {
		if p.edited(ctx, start, state.HandoffIn(filepath.Join(p.handoffs(start.Run), entry.Name()))) {
			return errors.Join(errs...)
		}
	}
	errs = append(errs, p.discard(p.handoffs(start.Run), freed))
	for _, part := range p.parts(start.Run) {
		if !part.Idle(age) {
			continue
		}
		rebuildable, err := part.Rebuildable(ctx, cmp.Or(start.Parent, start.Baseline))
		if rebuildable {
			err = p.discard(part.Dir, freed)
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// PruneConversation removes a repository's conversation, unless a dispatch is using it. The next one starts afresh.
func (p Pruner) PruneConversation(key storage.ConversationKey, freed *storage.Freed) error {
	dir := p.projectFolder(key)
	if !isFolder(dir) {
		return nil
	}
	lock, err := turn.Try(dir + lockSuffix)
	if lock == nil {
		return err
	}
	defer lock.Release()
	return p.discard(dir, freed)
}
