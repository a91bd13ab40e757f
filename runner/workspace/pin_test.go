package workspace_test

import (
	"os"
	"testing"

	"chassis/runner/workspace"
	"chassis/runner/workspace/gittest"
)

func TestPinningAgainFindsNewSubmodules(t *testing.T) {
	ctx, mirrors := t.Context(), t.TempDir()
	library, origin := gittest.New(t, gittest.Files{"lib.txt": "library\n"}), gittest.New(t, gittest.Files{"a": ""})
	plain := origin.Head()
	origin.Git("submodule", "--quiet", "add", library.Dir, "lib")
	origin.Commit(nil)
	user := gittest.At(t, t.TempDir())
	user.Git("clone", "-q", origin.Dir, ".")
	repo := must(must(workspace.Open(ctx, mirrors, user.Dir)).ForRun("later"))

	check(workspace.Pin(ctx, mirrors, "run", must(workspace.Inspect(ctx, user.Dir, ""))))
	equal(t, must(repo.Has(ctx, library.Head())), false)
	user.Git("-c", "protocol.file.allow=always", "submodule", "--quiet", "update", "--init")
	check(workspace.Pin(ctx, mirrors, "run", must(workspace.Inspect(ctx, user.Dir, ""))))
	equal(t, must(repo.Has(ctx, library.Head())), true)

	source := must(workspace.Inspect(ctx, user.Dir, string(plain)))
	check(workspace.Pin(ctx, mirrors, "run", source))
	check(os.RemoveAll(user.Dir))
	equal(t, must(repo.Has(ctx, plain)), true)
	check(workspace.Pin(ctx, mirrors, "later", source))
}
