package workspace_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"chassis/domain"
	"chassis/runner/workspace"
	"chassis/runner/workspace/gittest"
)

func TestGitIsAskedOnceAboutACommit(t *testing.T) {
	ctx, f := t.Context(), newFixture(t)
	made := f.work(f.base, "echo new >c.txt").Commit
	calls := filepath.Join(t.TempDir(), "calls")
	check(os.WriteFile(calls, nil, 0o600))
	wrapGit(t, "echo $1 >>"+calls)
	ask := func() string {
		files := must(f.repo.Files(ctx, made))
		defer clear(files) // a caller may do as it likes with its answer
		return fmt.Sprint(files, must(f.repo.Tree(ctx, made)), must(f.repo.Has(ctx, made)), summary(must(f.repo.Changes(ctx, made, f.base, ""))))
	}
	equal(t, ask(), ask())
	equal(t, fmt.Sprint(strings.Fields(string(must(os.ReadFile(calls))))), "[ls-tree diff-tree]")
	equal(t, must(f.repo.Tree(ctx, made)), f.sh(f.repo.Dir(), "git rev-parse "+string(made)+"^{tree}"))
}

func TestACommitThatWasMissingIsFoundOnceItArrives(t *testing.T) {
	t.Parallel()
	ctx, mirrors, user := t.Context(), t.TempDir(), gittest.New(t, gittest.Files{"a": ""})
	ours, theirs := must(workspace.Open(ctx, mirrors, user.Dir)), must(workspace.Open(ctx, mirrors, user.Dir))
	equal(t, must(ours.Has(ctx, user.Head())), false)
	refused(t, second(ours.Files(ctx, user.Head())), domain.NotFound, "does not hold")
	check(theirs.Import(ctx, "run", user.Head()))
	equal(t, must(ours.Has(ctx, user.Head())), true)
	equal(t, len(must(ours.Files(ctx, user.Head()))), 1)
}

func TestWhatTheMirrorLosesIsMissedUntilItIsBack(t *testing.T) {
	t.Parallel()
	ctx, f := t.Context(), newFixture(t)
	made := f.work(f.base, "echo new >c.txt").Commit
	blob := f.sh(f.repo.Dir(), "git rev-parse "+string(made)+":c.txt")
	without := func(object string, try func()) {
		file := filepath.Join(f.repo.Objects()[0], object[:2], object[2:])
		check(os.Rename(file, file+".gone"))
		try()
		check(os.Rename(file+".gone", file))
	}
	without(string(made), func() { equal(t, must(f.repo.Has(ctx, made)), false) })
	without(blob, func() { equal(t, second(f.repo.Files(ctx, made)) != nil, true) })
	equal(t, must(f.repo.Has(ctx, made)), true)
	equal(t, len(must(f.repo.Files(ctx, made))), 4)
}
