package workspace

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"chassis/domain"
)

// Repo is the bare mirror of one of the user's repositories. Any number of
// goroutines and processes may use it at once.
type Repo struct {
	dir    string
	source userRepo
	// shared is set on one run's part of a mirror: the mirror itself, which holds only the user's history.
	shared  *Repo
	answers answers
	// made is the set of commits that this Repo has made.
	made sync.Map
}

// Open returns the mirror of the repository at sourceRoot, and creates it in
// mirrorsDir when there is none. Linked worktrees share one mirror.
func Open(ctx context.Context, mirrorsDir, sourceRoot string) (*Repo, error) {
	source, err := locate(ctx, sourceRoot)
	if err != nil {
		return nil, err
	}
	return openMirror(mirrorsDir, source)
}

func openMirror(mirrorsDir string, source userRepo) (*Repo, error) {
	mirrorsDir, err := filepath.Abs(mirrorsDir)
	if err != nil {
		return nil, err
	}
	name := domain.DigestOf([]byte(source.format + source.common))[:24]
	repo := &Repo{dir: filepath.Join(mirrorsDir, string(name)+".git"), source: source}
	if err := repo.create(); err != nil {
		return nil, fmt.Errorf("create the mirror of %s: %w", source.root, err)
	}
	return repo, nil
}

// ForRun returns one run's part of the mirror. It borrows the user's history and
// holds the run's own commits, so that no worker of another run can read them.
func (r *Repo) ForRun(run string) (*Repo, error) {
	part := &Repo{dir: filepath.Join(r.dir, "runs", partName(run)), source: r.source, shared: r}
	if err := part.create(); err != nil {
		return nil, fmt.Errorf("make room for the run %s in the mirror: %w", run, err)
	}
	return part, nil
}

// SourceRoot is the folder of the user's repository.
func (r *Repo) SourceRoot() string { return r.source.root }

// SourceConfig is the git configuration file of the user's repository, where a remote's URL may hold a token.
func (r *Repo) SourceConfig() string { return filepath.Join(r.source.common, "config") }

// create builds the mirror aside and renames it, so nobody sees half of one.
func (r *Repo) create() error {
	if r.Exists() {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(r.dir), 0o700); err != nil {
		return err
	}
	draft, err := os.MkdirTemp(filepath.Dir(r.dir), "new-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(draft)
	err = writeGitDir(draft, map[string]string{
		"HEAD":        "ref: refs/heads/none\n",
		"config":      r.config(true),
		"description": "Chassis's mirror of " + r.source.common + "\n",
	})
	if err == nil && r.shared != nil {
		err = errors.Join(
			os.WriteFile(filepath.Join(draft, "objects", "info", "alternates"), []byte("../../../objects\n"), 0o666),
			os.Symlink("../../shallow", filepath.Join(draft, "shallow")),
		)
	}
	if err != nil {
		return err
	}
	return install(draft, r.dir)
}

func (r *Repo) config(bare bool) string {
	if r.source.format == "sha1" {
		return fmt.Sprintf("[core]\n\trepositoryformatversion = 0\n\tbare = %t\n", bare)
	}
	return fmt.Sprintf("[core]\n\trepositoryformatversion = 1\n\tbare = %t\n[extensions]\n\tobjectformat = %s\n", bare, r.source.format)
}

// writeGitDir makes dir a git folder with these files, and leaves alone those
// that are there. Unlike git init, it takes no template and starts no process.
func writeGitDir(dir string, files map[string]string) error {
	for _, sub := range []string{"objects/info", "objects/pack", "refs/heads", "refs/tags"} {
		if err := os.MkdirAll(filepath.Join(dir, sub), 0o777); err != nil {
			return err
		}
	}
	for name, content := range files {
		if path := filepath.Join(dir, name); !exists(path) {
			if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *Repo) git() git { return mirrorGit(r.dir) }

func (r *Repo) objects() string { return filepath.Join(r.dir, "objects") }

// Objects lists the folders from which checkouts borrow their history. A sandbox
// must leave them readable, and never writable.
func (r *Repo) Objects() []string {
	if r.shared == nil {
		return []string{r.objects()}
	}
	return []string{r.objects(), r.shared.objects()}
}

// Has reports whether the mirror holds the commit.
func (r *Repo) Has(ctx context.Context, commit domain.Commit) (bool, error) {
	if !r.isObjectName(string(commit)) {
		return false, nil
	}
	// A commit that was made here has a file of its own, unless the mirror has lost it.
	if _, made := r.made.Load(commit); made && exists(filepath.Join(r.objects(), string(commit[:2]), string(commit[2:]))) {
		return true, nil
	}
	held, err := heldCommits(ctx, r.git(), []string{string(commit)})
	return len(held) == 1, err
}

// heldCommits returns those of the names that are commits where g runs.
func heldCommits(ctx context.Context, g git, names []string) ([]string, error) {
	out, err := g.withRecords(names, "\n").output(ctx, "cat-file", "--batch-check=%(objectname) %(objecttype)")
	var held []string
	for line := range strings.Lines(out) {
		if name, ok := strings.CutSuffix(line, " commit\n"); ok {
			held = append(held, name)
		}
	}
	return held, err
}

func (r *Repo) isObjectName(name string) bool {
	raw, err := hex.DecodeString(name)
	return err == nil && len(raw) == r.newHash().Size() && name == strings.ToLower(name)
}

// checkNames keeps anything but a full object name off git's command line.
func (r *Repo) checkNames(commits ...domain.Commit) error {
	for _, commit := range commits {
		if !r.isObjectName(string(commit)) {
			return domain.Refuse(domain.Invalid, "%q is not the full name of a commit.", commit).Then("Give the name that git rev-parse prints.")
		}
	}
	return nil
}

// explain turns git's failure into a refusal when one of the commits is missing.
func (r *Repo) explain(ctx context.Context, err error, commits ...domain.Commit) error {
	if _, failed := complaintOf(err); !failed {
		return err
	}
	for _, commit := range commits {
		if has, hasErr := r.Has(ctx, commit); hasErr == nil && !has {
			return missingCommit(commit)
		}
	}
	return err
}

func missingCommit(commit domain.Commit) error {
	return domain.Refuse(domain.NotFound, "The mirror does not hold the commit %s.", commit.Short()).
		Then("Import the run's baseline and its bundles, oldest first.")
}

// keep gives the commit a ref of the run. A ref is named after its value, so
// it is written by a rename: no writer waits, and a killed one leaves no lock.
func (r *Repo) keep(run string, commit domain.Commit) error {
	if run == "" {
		return errors.New("keep a commit: no run is named")
	}
	folder := strings.NewReplacer(".", "%2E", "~", "%7E").Replace(url.QueryEscape(run))
	ref := filepath.Join(r.dir, "refs", "runs", folder, string(commit))
	if err := os.MkdirAll(filepath.Dir(ref), 0o777); err != nil {
		return err
	}
	return replaceFile(r.dir, ref, []byte(commit+"\n"))
}

// commit records a tree and keeps the commit for the run.
func (r *Repo) commit(ctx context.Context, run, tree, message string, parents ...domain.Commit) (domain.Commit, error) {
	args := []string{"commit-tree", "--no-gpg-sign", tree}
	for _, parent := range parents {
		args = append(args, "-p", string(parent))
	}
	message = domain.Clip(domain.Printable(strings.TrimSpace(message)), 16<<10)
	if message == "" {
		message = "Record the work of run " + domain.OneLine(run)
	}
	name, err := r.git().withRecords([]string{message}, "\n").line(ctx, args...)
	if err != nil {
		return "", err
	}
	r.answers.remember(treeQuestion(domain.Commit(name)), tree)
	r.made.Store(domain.Commit(name), true)
	return domain.Commit(name), r.keep(run, domain.Commit(name))
}

// readShallow returns the commits at which the history in a git folder is cut off.
func readShallow(gitDir string) ([]string, error) {
	content, err := os.ReadFile(filepath.Join(gitDir, "shallow"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return strings.Fields(string(content)), err
}
