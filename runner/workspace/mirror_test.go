package workspace_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"chassis/domain"
	"chassis/runner/workspace"
	"chassis/runner/workspace/gittest"
)

var unknown = domain.Commit(strings.Repeat("1", 40))

func TestCommitsOutliveGarbageCollection(t *testing.T) {
	f := newFixture(t)
	done := f.work(f.base, `touch new`)
	later := f.user.Commit(gittest.Files{"later": ""})
	check(f.repo.Import(t.Context(), "../odd name.lock", later))
	check(os.RemoveAll(f.user.Dir))
	for _, objects := range f.repo.Objects() {
		f.sh(filepath.Dir(objects), `git gc -q --prune=now; git fsck 2>/dev/null`)
	}
	for commit, want := range map[domain.Commit]bool{done.Commit: true, later: true, unknown: false, "--all": false, domain.Commit(done.Tree): false} {
		equal(t, must(f.repo.Has(t.Context(), commit)), want)
	}
}

func TestUnknownCommitsAreRefused(t *testing.T) {
	f := newFixture(t)
	refused(t, f.repo.Import(t.Context(), "run", unknown), domain.NotFound, "Fetch")
	for commit, code := range map[domain.Commit]domain.Code{unknown: domain.NotFound, "--output=x": domain.Invalid} {
		for _, err := range []error{
			second(f.repo.Checkout(t.Context(), commit, t.TempDir())),
			second(f.repo.Files(t.Context(), commit)),
			second(f.repo.Diff(t.Context(), f.base, commit, 10)),
			second(f.repo.Changes(t.Context(), f.base, commit, "")),
			second(f.repo.Combine(t.Context(), "run", f.base, []domain.Commit{commit}, "")),
			f.repo.Bundle(t.Context(), commit, nil, &bytes.Buffer{}),
			f.repo.HandOver(t.Context(), "x", commit),
		} {
			refused(t, err, code, "commit")
		}
	}
}

func TestBundlesRebuildAMirror(t *testing.T) {
	f := newFixture(t)
	first := f.work(f.base, `echo 1 >c`).Commit
	last := f.work(first, `echo 2 >c`).Commit
	bundle := func(commit domain.Commit, excluding ...domain.Commit) []byte {
		var out bytes.Buffer
		check(f.repo.Bundle(t.Context(), commit, excluding, &out))
		return out.Bytes()
	}
	rebuilt := mirror(t, f.user).repo
	unbundle := func(content []byte) error { return rebuilt.Unbundle(t.Context(), "run", bytes.NewReader(content)) }
	older, newer := bundle(first, f.base), bundle(last, first)

	refused(t, unbundle(newer), domain.NotFound, first.Short())
	for _, damaged := range [][]byte{nil, []byte("text\n"), older[:len(older)-30]} {
		refused(t, unbundle(damaged), domain.Broken, "damaged")
	}
	equal(t, must(rebuilt.Has(t.Context(), first)), false)
	for _, content := range [][]byte{older, newer, newer, bundle(last, last), bundle(last)} {
		check(unbundle(content))
	}
	equal(t, string(must(rebuilt.ReadFile(t.Context(), last, "c", 10))), "2\n")

	f.user.Write(gittest.Files{"bundle": string(older)})
	equal(t, f.user.Sh(`git fetch -q bundle HEAD; git rev-parse FETCH_HEAD`), string(first))
}

func TestCombine(t *testing.T) {
	f := newFixture(t)
	left, right := f.work(f.base, `echo left >a.txt`).Commit, f.work(f.base, `echo right >src/b.txt`).Commit
	rival := f.work(f.base, `echo rival >a.txt`).Commit
	combine := func(heads ...domain.Commit) (workspace.Combined, error) {
		return f.repo.Combine(t.Context(), "run", f.base, heads, "Combine")
	}
	equal(t, must(combine()).Commit, f.base)
	equal(t, must(combine(f.base, left, left)).Commit, left)

	both := must(combine(left, right))
	equal(t, both.Head, -1)
	equal(t, summary(must(f.repo.Changes(t.Context(), f.base, both.Commit, ""))), "modified a.txt; modified src/b.txt")
	conflict := must(combine(left, right, rival))
	equal(t, conflict.Commit, f.base)
	equal(t, conflict.Head, 2)
	equal(t, strings.Join(conflict.Conflicts, " "), "a.txt")

	wrapGit(t, `[ "$1" = version ] && exec echo git version 2.34.1`)
	refused(t, second(combine(left, right)), domain.Unavailable, "2.38")
}

func TestHandOverNeverMovesABranch(t *testing.T) {
	f := newFixture(t)
	done := f.work(f.base, `touch new`).Commit
	exists := func(branch string) bool { return must(workspace.BranchExists(t.Context(), f.user.Dir, branch)) }
	equal(t, exists("chassis/run"), false)
	for range 2 {
		check(f.repo.HandOver(t.Context(), "chassis/run", done))
	}
	equal(t, exists("chassis/run") && !exists("chassis"), true)
	check(f.repo.HandOver(t.Context(), "chassis/same", f.base))

	refused(t, f.repo.HandOver(t.Context(), "main", done), domain.Conflict, "already exists")
	refused(t, f.repo.HandOver(t.Context(), "main/x", done), domain.Conflict, "in the way")
	refused(t, f.repo.HandOver(t.Context(), "a..b", done), domain.Invalid, "name of a branch")
	equal(t, f.user.Git("rev-parse", "main", "chassis/run"), string(f.base+"\n"+done))
}

func TestReadingACommit(t *testing.T) {
	f := newFixture(t)
	commit := f.work(f.base, `ln -s a.txt link; printf 'x\0\n' >'*'; seq 100000 >big`).Commit
	read := func(path string) ([]byte, error) { return f.repo.ReadFile(t.Context(), commit, path, 4) }
	equal(t, string(must(read("./src/b.txt"))), "two\n")
	equal(t, string(must(read("*"))), "x\x00\n")
	for path, code := range map[string]domain.Code{
		"nope": domain.NotFound, "*.txt": domain.NotFound, "src": domain.Invalid, "link": domain.Invalid, "../a.txt": domain.Invalid, "big": domain.TooLarge,
	} {
		refused(t, second(read(path)), code, path)
	}

	files, stop := must(f.repo.Files(t.Context(), commit)), errors.New("stop")
	var seen []string
	check(f.repo.ReadFiles(t.Context(), files, 1<<20, func(file workspace.File, content []byte) error {
		equal(t, int64(len(content)), file.Size)
		seen = append(seen, file.Path)
		return nil
	}))
	equal(t, strings.Join(seen, " "), "* .gitignore a.txt big link src/b.txt")
	equal(t, f.repo.ReadFiles(t.Context(), files, 1<<20, func(workspace.File, []byte) error { return stop }), stop)
}
