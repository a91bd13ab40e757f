package workspace

import (
	"cmp"
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"chassis/domain"
)

// Source is the user's repository at the moment a run starts.
type Source struct {
	// Root is the top of the working tree, or the folder of a bare repository.
	Root string
	// URL is set when Root is only this node's clone of a remote.
	URL    string
	Commit domain.Commit
	// Uncommitted lists the unignored paths that differ from HEAD, sorted.
	// Names that are not UTF-8 are Go-quoted.
	Uncommitted []string

	repo userRepo
}

// Name is how runs know the repository: by its URL, or else its folder.
func (s Source) Name() string { return cmp.Or(s.URL, s.Root) }

// Inspect finds the repository that holds dir and resolves ref in it, HEAD when
// ref is empty. It takes no lock and writes nothing.
func Inspect(ctx context.Context, dir, ref string) (Source, error) {
	repo, err := locate(ctx, dir)
	if err != nil {
		return Source{}, err
	}
	commit, err := repo.resolve(ctx, cmp.Or(ref, "HEAD"))
	if err != nil {
		return Source{}, err
	}
	pending, err := repo.uncommitted(ctx)
	if err != nil {
		return Source{}, err
	}
	source := Source{Root: repo.root, Commit: commit, repo: repo}
	for _, path := range slices.Sorted(maps.Keys(pending)) {
		name, _ := readable(path)
		source.Uncommitted = append(source.Uncommitted, name)
	}
	return source, nil
}

// Top returns the top folder of the repository that holds dir, which need not have a commit.
// Outside any repository, and without git, that is dir.
func Top(ctx context.Context, dir string) (string, error) {
	repo, err := locate(ctx, dir)
	if domain.IsRefusal(err, domain.Invalid) || domain.IsRefusal(err, domain.Unavailable) {
		return dir, nil
	}
	return repo.root, err
}

// userRepo is where one of the user's repositories keeps its parts.
type userRepo struct {
	root   string
	common string // the git folder that linked worktrees share
	format string // sha1 or sha256
	bare   bool
}

func (u userRepo) git() git { return userGit(u.root) }

func (u userRepo) objects() string { return filepath.Join(u.common, "objects") }

func locate(ctx context.Context, dir string) (userRepo, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return userRepo{}, err
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return userRepo{}, domain.Refuse(domain.NotFound, "There is no folder at %q that Chassis can open.", dir).
			Then("Give the folder of a git repository.")
	}
	// Without a working tree, git answers all but the last question and then fails.
	out, err := userGit(dir).line(ctx, "rev-parse", "--is-inside-work-tree", "--show-object-format", "--path-format=absolute", "--git-common-dir", "--show-toplevel")
	inside, rest, _ := strings.Cut(out, "\n")
	format, paths, _ := strings.Cut(rest, "\n")
	_, failed := complaintOf(err)
	bare := inside == "false"
	switch {
	case err != nil && (!failed || !bare):
		return userRepo{}, explainUnopened(dir, err)
	case !filepath.IsAbs(paths):
		return userRepo{}, domain.Refuse(domain.Unavailable, "The installed git is too old for Chassis.").Then("Install git 2.38 or later.")
	case failed:
		return userRepo{root: paths, common: paths, format: format, bare: true}, nil
	}
	common, root, _ := strings.Cut(paths, "\n")
	if strings.Contains(root, "\n") { // a path has a line break in it
		root, err = userGit(dir).line(ctx, "rev-parse", "--show-toplevel")
		common = strings.TrimSuffix(paths, "\n"+root)
	}
	if bare {
		root = common
	}
	return userRepo{root: root, common: common, format: format, bare: bare}, err
}

func explainUnopened(dir string, err error) error {
	said, ok := complaintOf(err)
	switch {
	case !ok:
		return err
	case strings.Contains(said, "dubious ownership"), strings.Contains(said, "unsafe repository"):
		return domain.Refuse(domain.Forbidden, "The repository at %q belongs to another user, so git does not trust it.", dir).
			Then("Run Chassis as its owner, or trust its top folder with: git config --global --add safe.directory FOLDER")
	case strings.Contains(said, "not a git repository"):
		return domain.Refuse(domain.Invalid, "%q is not in a git repository.", dir).
			Then("Give a repository with --repo, or run git init there and commit.")
	default:
		return domain.Refuse(domain.Broken, "Git cannot open the repository at %q: %s.", dir, said).
			Then("Repair it until git status works there.")
	}
}

func (u userRepo) resolve(ctx context.Context, ref string) (domain.Commit, error) {
	unknown := domain.Refuse(domain.NotFound, "%q names no commit in the repository at %q.", ref, u.root).
		Then("Give a branch, tag or commit that exists there; fetch it first if it is remote.")
	if strings.ContainsRune(ref, 0) || strings.HasPrefix(ref, "^") {
		return "", unknown
	}
	name, err := u.git().line(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", ref+"^{commit}")
	if _, failed := complaintOf(err); !failed {
		return domain.Commit(name), err
	}
	if ref == "HEAD" {
		return "", domain.Refuse(domain.Invalid, "The repository at %q has no commit on its current branch.", u.root).
			Then("Make a first commit, or name another branch with --ref.")
	}
	return "", unknown
}

// settingsLike returns the user's configuration values whose keys match a regular expression.
func (u userRepo) settingsLike(ctx context.Context, keys string) ([]setting, error) {
	records, err := u.git().records(ctx, "config", "-z", "--get-regexp", keys)
	if err != nil && !saidNo(err) {
		return nil, err
	}
	var found []setting
	for _, record := range records {
		key, value, hasValue := strings.Cut(record, "\n")
		if !hasValue {
			value = "true"
		}
		found = append(found, setting{key, value})
	}
	return found, nil
}

// uncommitted maps each path that differs from HEAD to whether the file on disk
// counts. It does not for a file that the user has untracked and now ignores.
func (u userRepo) uncommitted(ctx context.Context) (map[string]bool, error) {
	if u.bare {
		return map[string]bool{}, nil
	}
	// Status would run the clean filter of every file that it has to read.
	filters, err := u.settingsLike(ctx, `^filter\.`)
	if err != nil {
		return nil, err
	}
	for i := range filters {
		filters[i].value = ""
	}
	records, err := u.git().withSettings(filters...).records(ctx,
		"status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=dirty")
	if err != nil {
		return nil, explainUnopened(u.root, err)
	}
	pending := make(map[string]bool, len(records))
	for _, record := range records {
		state, path := record[:2], record[3:]
		pending[path] = pending[path] || state != "D "
	}
	return pending, nil
}
