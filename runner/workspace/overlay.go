package workspace

import (
	"context"

	"chassis/domain"
)

// Overlay commits some files of another commit onto a base, and nothing else of that commit.
func (r *Repo) Overlay(ctx context.Context, run string, base domain.Commit, files []File) (domain.Commit, error) {
	d, err := r.newDraft(ctx, "", r.dir, base, Limits{})
	if err != nil {
		return "", err
	}
	defer d.discard()
	for _, file := range files {
		d.entries = append(d.entries, file.Mode+" "+file.Object+"\t"+file.Path)
		if err := d.spend(file.Path, 0); err != nil {
			return "", err
		}
	}
	commit, _, err := d.commit(ctx, run, "Lay a proof's tests over the commit before its fix")
	return commit, err
}
