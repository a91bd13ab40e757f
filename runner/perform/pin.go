package perform

import (
	"context"
	"path/filepath"

	"chassis/runner/workspace"
)

// Pin copies a run's starting commit into this node's mirror. The run gets its own part of the mirror when it first has work.
func (p *Performer) Pin(ctx context.Context, run string, source workspace.Source) error {
	return workspace.Pin(ctx, filepath.Join(p.Home, "mirrors"), run, source)
}
