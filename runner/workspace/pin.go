package workspace

import (
	"context"
	"os"
	"path/filepath"
)

// Pin has the mirror hold the commit of a source that Inspect returned, as Import
// does. Pinning a commit again starts no process, unless it has submodules, which
// the user may have fetched since.
func Pin(ctx context.Context, mirrorsDir, run string, source Source) error {
	mirror, err := openMirror(mirrorsDir, source.repo)
	if err != nil {
		return err
	}
	if err := mirror.checkNames(source.Commit); err != nil {
		return err
	}
	// Nothing leaves the shared part of a mirror, so this file stays true.
	whole := filepath.Join(mirror.dir, "pinned", string(source.Commit))
	if exists(whole) {
		return nil
	}
	if err := mirror.Import(ctx, run, source.Commit); err != nil {
		return err
	}
	if submodules, err := mirror.submodules(ctx, source.Commit); err != nil || len(submodules) > 0 {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(whole), 0o777); err != nil {
		return err
	}
	return os.WriteFile(whole, nil, 0o666)
}
