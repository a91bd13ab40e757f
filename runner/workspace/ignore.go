package workspace

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
)

// maxIgnoreFile bounds one .gitignore; a larger one is not applied.
const maxIgnoreFile = 1 << 20

// unignored drops the paths that the checkout's .gitignore files exclude. Git
// decides on copies of those files, since it would block on one that is a pipe.
func (c *Checkout) unignored(ctx context.Context, root *entry, paths []string) ([]string, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	scratch, copies, err := newScratch(c.record(""))
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	defer copies.Close()

	seen := map[string]bool{}
	asked := make([]string, len(paths))
	for i, name := range paths {
		asked[i] = "./" + name // keeps a leading colon from being read as pathspec magic
		for folder := path.Dir(name); !seen[folder]; folder = path.Dir(folder) {
			seen[folder] = true
			rules := path.Join(folder, ".gitignore")
			if e := root.find(rules); e != nil && e.Stamp.isFile() && e.Stamp.Size <= maxIgnoreFile {
				if err := copyEntry(c.Dir, copies, rules, e.Stamp); err != nil {
					return nil, err
				}
			}
		}
	}
	records, err := c.repo.git().withTree(copies.Name(), filepath.Join(scratch, "index")).withRecords(asked, "\x00").
		withEnv("GIT_FLUSH=0").records(ctx, "check-ignore", "--no-index", "-z", "--stdin")
	if err != nil && !saidNo(err) {
		return nil, err
	}
	ignored := make(map[string]bool, len(records))
	for _, record := range records {
		ignored[path.Clean(record)] = true
	}
	return slices.DeleteFunc(paths, func(name string) bool { return ignored[name] }), nil
}
