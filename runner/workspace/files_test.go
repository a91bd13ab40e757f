package workspace_test

import (
	"math"
	"path/filepath"
	"strings"
	"testing"

	"chassis/domain"
	"chassis/runner/workspace"
	"chassis/runner/workspace/gittest"
)

func TestReadOutput(t *testing.T) {
	out := gittest.At(t, t.TempDir())
	out.Sh(`mkdir d; echo abc >d/ok; : >empty; echo abcd >big; ln -s d/ok link; ln -s d via; mkfifo pipe`)
	equal(t, string(must(workspace.ReadOutput(out.Dir, "d/ok", 4))), "abc\n")
	equal(t, len(must(workspace.ReadOutput(out.Dir, "empty", 4))), 0)
	for path, code := range map[string]domain.Code{
		"nope": domain.NotFound, "pipe/x": domain.NotFound, "link": domain.Forbidden, "via/ok": domain.Forbidden,
		"pipe": domain.Invalid, "d": domain.Invalid, "../x": domain.Invalid, out.Dir + "/d/ok": domain.Invalid, "big": domain.TooLarge,
	} {
		refused(t, second(workspace.ReadOutput(out.Dir, path, 4)), code, path)
	}
	refused(t, second(workspace.ReadOutput(filepath.Join(out.Dir, "via"), "ok", 4)), domain.Forbidden, "symlink")
}

func TestCopyIgnored(t *testing.T) {
	f, outside := newFixture(t), gittest.At(t, t.TempDir())
	outside.Write(gittest.Files{"key": "outside"})
	f.user.Sh(`mkdir -p build/deep; echo 1 >.env; echo 2 >src/.env; echo 3 >build/deep/tool; chmod +x build/deep/tool; touch untracked
		cd build; ln -s ../.env inside; ln -s ../../x up; ln -s ` + outside.Dir + ` out; mkfifo pipe`)
	for patterns, want := range map[string]string{
		".env":           ".env",
		"**/.env":        ".env src/.env",
		"build/":         "build/deep/tool build/inside",
		"build/out/key":  "",
		"{a.txt,untr*d}": "",
		"./src/* nope":   "src/.env",
	} {
		dir := t.TempDir()
		equal(t, strings.Join(must(workspace.CopyIgnored(t.Context(), f.user.Dir, dir, strings.Fields(patterns))), " "), want)
		equal(t, f.sh(dir, `echo $(find . ! -type d | cut -c3- | sort)`), want)
	}

	into := gittest.At(t, t.TempDir())
	into.Sh(`echo mine >.env; ln -s ` + outside.Dir + ` src`)
	must(workspace.CopyIgnored(t.Context(), f.user.Dir, into.Dir, []string{"**"}))
	equal(t, into.Sh(`test -x build/deep/tool; cat .env; ls -A src/`), "mine\nkey")
	refused(t, second(workspace.CopyIgnored(t.Context(), f.user.Dir, into.Dir, []string{"../*"})), domain.Invalid, "pattern")
}

func TestRemoveFollowsNoSymlink(t *testing.T) {
	top := gittest.At(t, t.TempDir())
	top.Sh(`mkdir -p keep gone/a/b; touch keep/x gone/a/b/y; ln -s ../../keep gone/a/link; ln -s keep link; chmod 0 gone/a/b; chmod 500 gone/a gone`)
	for _, name := range []string{"gone", "link/", "absent"} {
		check(workspace.Remove(top.Dir + "/" + name))
	}
	equal(t, top.Sh(`find . | sort`), ".\n./keep\n./keep/x")
}

func TestCheckDisk(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "not", "yet")
	equal(t, workspace.CheckDisk(dir, 1), nil)
	refused(t, workspace.CheckDisk(dir, math.MaxInt64), domain.Unavailable, "Free some space")
}
