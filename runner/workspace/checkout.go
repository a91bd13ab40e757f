package workspace

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"chassis/domain"
)

// recordSuffix names the folder beside a checkout where Chassis keeps what it
// knows about it, out of the reach of a worker that may write only the checkout.
const recordSuffix = ".chassis"

// Checkout is a private working tree of one commit, with a .git of its own.
type Checkout struct {
	Dir    string
	Commit domain.Commit

	repo  *Repo
	start start
}

// start is a checkout as it was when the work began.
type start struct {
	Commit domain.Commit
	Root   *entry
	// Private holds the files that were copied in. They are never committed.
	Private map[string]bool
	// Prepared names the content of the unignored files that set-up wrote, so
	// that writing one again with the same bytes is no change.
	Prepared map[string]version
}

// Checkout makes a checkout of the commit in dir, which must be absent or
// empty. Its record goes in a folder beside dir; Remove deletes both.
func (r *Repo) Checkout(ctx context.Context, commit domain.Commit, dir string) (*Checkout, error) {
	c, err := r.newCheckout(ctx, commit, dir)
	if err != nil {
		return nil, err
	}
	if err := c.save(); err != nil {
		return nil, errors.Join(err, Remove(c.Dir))
	}
	return c, nil
}

func (r *Repo) newCheckout(ctx context.Context, commit domain.Commit, dir string) (*Checkout, error) {
	if err := r.checkNames(commit); err != nil {
		return nil, err
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if err := os.Remove(dir); err != nil && exists(dir) {
		return nil, domain.Refuse(domain.Conflict, "The folder %q is not empty.", dir).Then("Remove it, or check out elsewhere.")
	}
	c := &Checkout{Dir: dir, Commit: commit, repo: r}
	err = errors.Join(removeAll(c.record("")), os.MkdirAll(c.record(""), 0o700), os.Mkdir(dir, 0o777))
	if err == nil {
		err = c.fill(ctx)
	}
	if err != nil {
		return nil, errors.Join(r.explain(ctx, err, commit), Remove(dir))
	}
	return c, nil
}

// Reopen returns the checkout that an earlier process made in dir, as it was settled.
func (r *Repo) Reopen(dir string, commit domain.Commit) (*Checkout, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	c := &Checkout{Dir: dir, Commit: commit, repo: r}
	record, err := os.ReadFile(c.record("start"))
	if err == nil {
		err = gob.NewDecoder(bytes.NewReader(record)).Decode(&c.start)
	}
	if err != nil || !exists(dir) {
		return nil, domain.Refuse(domain.NotFound, "There is no checkout made by Chassis at %q.", dir).
			Then("Return the work on the machine that holds its checkout.")
	}
	if c.start.Commit != commit {
		return nil, domain.Refuse(domain.Stale, "The checkout at %q was made of %s, not of %s.", dir, c.start.Commit.Short(), commit.Short()).
			Then("Do the work in the checkout of the current dispatch.")
	}
	return c, nil
}

func (c *Checkout) record(name string) string { return filepath.Join(c.Dir+recordSuffix, name) }

func (c *Checkout) save() error {
	var record bytes.Buffer
	if err := gob.NewEncoder(&record).Encode(c.start); err != nil {
		return err
	}
	return replaceFile(c.record(""), c.record("start"), record.Bytes())
}

// git works on the checkout's files with the mirror's configuration and our own index.
func (c *Checkout) git() git {
	return c.repo.git().withTree(c.Dir, c.record("index")).withSettings(setting{"checkout.workers", "0"})
}

// fill brings a folder that holds nothing but untouched tracked files to the commit.
func (c *Checkout) fill(ctx context.Context) error {
	if err := c.git().run(ctx, "read-tree", "--reset", "-u", string(c.Commit)); err != nil {
		return err
	}
	if err := c.writeGitDir(); err != nil {
		return err
	}
	c.start = start{Commit: c.Commit}
	if err := c.snapshot(ctx, false); err != nil {
		return err
	}
	if c.start.Root.child(".gitmodules") == nil {
		return nil
	}
	if err := c.fillSubmodules(ctx, c.Dir, c.Commit, 0); err != nil {
		return err
	}
	return c.snapshot(ctx, true)
}

// fillSubmodules writes the files of the submodules that the mirror holds.
func (c *Checkout) fillSubmodules(ctx context.Context, dir string, commit domain.Commit, depth int) error {
	submodules, err := c.repo.submodules(ctx, commit)
	if err != nil || depth == maxSubmoduleDepth {
		return err
	}
	for _, submodule := range submodules {
		pinned, folder, index := domain.Commit(submodule.Object), filepath.Join(dir, submodule.Path), c.record("submodule")
		has, err := c.repo.Has(ctx, pinned)
		if err != nil {
			return err
		}
		if stamp, err := stampOf(dir, submodule.Path); !has || err != nil || !stamp.isFolder() {
			continue
		}
		err = c.repo.git().withTree(folder, index).run(ctx, "read-tree", "--reset", "-u", string(pinned))
		if err := errors.Join(err, os.RemoveAll(index)); err != nil {
			return err
		}
		if err := c.fillSubmodules(ctx, folder, pinned, depth+1); err != nil {
			return err
		}
	}
	return nil
}

// writeGitDir writes what the worker's .git lacks, and a fresh copy of the index.
func (c *Checkout) writeGitDir() error {
	dir := filepath.Join(c.Dir, ".git")
	files := map[string]string{
		"HEAD":                    "ref: refs/heads/work\n",
		"refs/heads/work":         string(c.Commit) + "\n",
		"objects/info/alternates": strings.Join(c.repo.Objects(), "\n") + "\n",
		"config":                  c.repo.config(false) + "[user]\n\tname = Worker\n\temail = worker@localhost\n[gc]\n\tauto = 0\n",
	}
	ends, err := readShallow(c.repo.dir)
	if err != nil {
		return err
	}
	if len(ends) > 0 {
		files["shallow"] = strings.Join(ends, "\n") + "\n"
	}
	index, err := os.ReadFile(c.record("index"))
	if err != nil {
		return err
	}
	files["index"] = string(index)
	written, err := os.Stat(c.record("index"))
	if err != nil {
		return err
	}
	if err := errors.Join(removeAll(filepath.Join(dir, "index")), writeGitDir(dir, files)); err != nil {
		return fmt.Errorf("write the checkout's .git: %w", err)
	}
	// Git judges by the index's age which of its entries it can trust.
	return os.Chtimes(filepath.Join(dir, "index"), written.ModTime(), written.ModTime())
}

// snapshot takes the folder as it is now for the start of the work.
func (c *Checkout) snapshot(ctx context.Context, prepared bool) error {
	root, err := (&scanner{prepared: prepared}).scan(ctx, c.Dir, c.start.Root)
	if err != nil {
		return err
	}
	if index := root.find(".git/index"); index != nil {
		index.Prepared = false // any git status rewrites it, and our copy replaces it
	}
	c.start.Root = root
	return awaitTick(c.record("clock"))
}

// Settle marks the start of the work: what set-up has written until now is not
// the worker's change. The copied paths, from CopyIgnored, are never committed.
func (c *Checkout) Settle(ctx context.Context, copied ...string) error {
	if err := c.settle(ctx, copied); err != nil {
		return err
	}
	return c.save()
}

func (c *Checkout) settle(ctx context.Context, copied []string) error {
	if err := c.snapshot(ctx, true); err != nil {
		return err
	}
	if c.start.Private == nil {
		c.start.Private = map[string]bool{}
	}
	for _, path := range copied {
		c.start.Private[path] = true
	}
	var written []string
	c.start.Root.walk("", func(path string, e *entry) bool {
		if e.Prepared && (e.Stamp.isSymlink() || e.Stamp.isFile() && e.Stamp.Size <= defaultLimits.Bytes) {
			written = append(written, path)
		}
		return e.Name != ".git" || path == ""
	})
	written, err := c.unignored(ctx, c.start.Root, written)
	if err != nil {
		return err
	}
	c.start.Prepared = map[string]version{}
	for _, path := range written {
		// A file that cannot be read has no version, and counts once it is touched.
		if found, err := c.repo.versionOf(c.Dir, path, c.start.Root.find(path).Stamp); err == nil {
			c.start.Prepared[path] = found
		}
	}
	return nil
}
