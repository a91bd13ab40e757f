package workspace_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"chassis/domain"
	"chassis/runner/workspace"
	"chassis/runner/workspace/gittest"
)

func TestInspectRefuses(t *testing.T) {
	user, empty := gittest.New(t, nil), t.TempDir()
	inspect := func(dir, ref string) error { return second(workspace.Inspect(t.Context(), dir, ref)) }
	refused(t, inspect(filepath.Join(empty, "nope"), ""), domain.NotFound, "no folder")
	refused(t, inspect(empty, ""), domain.Invalid, "not in a git repository")
	gittest.At(t, empty).Git("init", "--quiet")
	refused(t, inspect(empty, ""), domain.Invalid, "no commit")
	for _, ref := range []string{"nope", "--all", "^HEAD", "HEAD^{tree}", "HEAD..HEAD", "a\x00b", strings.Repeat("1", 40)} {
		refused(t, inspect(user.Dir, ref), domain.NotFound, "names no commit")
	}
	// Only root can give a folder away, so git is told to assume that it happened.
	wrapGit(t, "export GIT_TEST_ASSUME_DIFFERENT_OWNER=1")
	refused(t, inspect(user.Dir, ""), domain.Forbidden, "safe.directory")
	t.Setenv("HOME", empty)
	user.Git("config", "--file", empty+"/.gitconfig", "safe.directory", user.Dir)
	equal(t, inspect(user.Dir, ""), nil)

	t.Setenv("PATH", empty)
	refused(t, inspect(user.Dir, ""), domain.Unavailable, "Install git")
}

func TestEveryKindOfSourceMakesARoundTrip(t *testing.T) {
	origin := gittest.New(t, gittest.Files{"src/a.txt": "one\n"})
	origin.Commit(gittest.Files{"src/a.txt": "two\n"})
	origin.Git("config", "uploadpack.allowFilter", "true")
	for name, script := range map[string]string{
		"sub-folder": `git clone -q $O r; cd r/src`,
		"worktree":   `git clone -q $O r; git -C r worktree add -q ../w; cd w`,
		"shallow":    `git clone -q --depth 1 file://$O r; cd r`,
		"partial":    `git clone -q --filter=blob:none file://$O r; cd r`,
		"bare":       `git clone -q --bare $O r; cd r`,
		"borrowing":  `git clone -q --shared $O 'r:"x'; cd 'r:"x'`,
		"line break": "git clone -q $O 'r\nx'; cd 'r\nx'",
		"sha256":     `git init -q --object-format=sha256 r; cd r; mkdir src; echo two >src/a.txt; git add .; git commit -qm x`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := gittest.At(t, t.TempDir()).Sh("O=" + origin.Dir + "; " + script + "; pwd")
			source := must(workspace.Inspect(t.Context(), dir, ""))
			f := mirror(t, gittest.At(t, source.Root))
			equal(t, source.Commit, f.base)
			done := f.work(f.base, `git log --stat >/dev/null; git fsck 2>/dev/null; echo three >>src/a.txt`)

			var bundle strings.Builder
			check(f.repo.Bundle(t.Context(), done.Commit, []domain.Commit{f.base}, &bundle))
			elsewhere := mirror(t, f.user)
			check(elsewhere.repo.Unbundle(t.Context(), "run", strings.NewReader(bundle.String())))
			check(elsewhere.repo.HandOver(t.Context(), "chassis/run", done.Commit))
			equal(t, f.user.Sh("git fsck 2>/dev/null; git show chassis/run:src/a.txt"), "two\nthree")
		})
	}
}

func TestTheUsersSettingsRunNothingAndTheirCheckoutIsUnchanged(t *testing.T) {
	user := gittest.New(t, gittest.Files{"a.txt": "one\n", "b.txt": "two\n", ".gitattributes": "*.txt filter=x diff=x\n"})
	home := t.TempDir()
	user.Sh(`H=` + home + `
		git replace $(git rev-parse HEAD:b.txt) $(git rev-parse HEAD:a.txt)
		printf '#!/bin/sh\ntouch %s/ran\n' $H >$H/program; chmod +x $H/program
		mkdir .git/hooks; for h in reference-transaction post-index-change post-checkout; do cp $H/program .git/hooks/$h; done
		for file in .git/config $H/.gitconfig; do
			for key in core.fsmonitor filter.x.clean filter.x.smudge diff.x.textconv gpg.program; do git config -f $file $key $H/program; done
			git config -f $file filter.x.required true; git config -f $file commit.gpgSign true
		done
		echo ONE >a.txt`)
	for name, value := range map[string]string{"HOME": home, "GIT_DIR": home, "GIT_INDEX_FILE": home + "/ran", "GIT_AUTHOR_NAME": "Other"} {
		t.Setenv(name, value)
	}
	const state = `find . -type f ! -path './.git/objects/*' ! -path '*/chassis/*' -exec cksum {} + | sort`
	before := user.Sh(state)

	source := must(workspace.Inspect(t.Context(), user.Dir, ""))
	f := mirror(t, user)
	baseline := must(f.repo.ImportUncommitted(t.Context(), "run", source))
	done := f.work(baseline, `cat a.txt b.txt >c.txt`)
	check(f.repo.HandOver(t.Context(), "chassis/run", done.Commit))

	equal(t, user.Sh(state), before)
	equal(t, user.Sh(`git cat-file -p chassis/run:c.txt; git log -1 --format=%an chassis/run`), "ONE\ntwo\nChassis")
	equal(t, os.IsNotExist(second(os.Stat(home+"/ran"))), true)
}

func TestUncommittedChanges(t *testing.T) {
	f := newFixture(t)
	equal(t, must(f.repo.ImportUncommitted(t.Context(), "run", must(workspace.Inspect(t.Context(), f.user.Dir, "")))), f.base)

	head := f.user.Commit(gittest.Files{"key.pem": "old\n"})
	f.user.Sh(`echo more >>a.txt; rm -r src; echo file >src; mkdir new; echo x >new/c.txt; echo secret >.env
		git rm -q --cached key.pem; mkdir -p .git/info; echo key.pem >.git/info/exclude; echo secret >key.pem`)
	source := must(workspace.Inspect(t.Context(), f.user.Dir, "main"))
	equal(t, strings.Join(source.Uncommitted, " "), "a.txt key.pem new/c.txt src src/b.txt")
	baseline := must(f.repo.ImportUncommitted(t.Context(), "run", source))
	equal(t, summary(must(f.repo.Changes(t.Context(), head, baseline, ""))), "modified a.txt; deleted key.pem; added new/c.txt; added src; deleted src/b.txt")
	equal(t, f.user.Sh("git cat-file -e "+string(baseline)+" || echo absent"), "absent")

	source.Commit = f.base
	refused(t, second(f.repo.ImportUncommitted(t.Context(), "run", source)), domain.Conflict, "--ref")
}

func TestTwentyRunsStartAtOnce(t *testing.T) {
	user, home := gittest.New(t, gittest.Files{"a.txt": "one\n"}), t.TempDir()
	var runs sync.WaitGroup
	for i := range 20 {
		runs.Go(func() {
			run := fmt.Sprintf("run%d", i)
			source := must(workspace.Inspect(t.Context(), user.Dir, ""))
			repo := must(must(workspace.Open(t.Context(), filepath.Join(home, "mirrors"), source.Root)).ForRun(run))
			check(repo.Import(t.Context(), run, source.Commit))
			checkout := must(repo.Checkout(t.Context(), source.Commit, filepath.Join(home, run)))
			check(os.WriteFile(filepath.Join(checkout.Dir, run), nil, 0o666))
			done := must(checkout.Capture(t.Context(), workspace.CaptureOptions{Run: run}))
			check(repo.HandOver(t.Context(), "chassis/"+run, done.Commit))
		})
	}
	runs.Wait()
	equal(t, len(strings.Fields(user.Git("branch", "--list", "chassis/*"))), 20)
	equal(t, len(must(os.ReadDir(filepath.Join(home, "mirrors")))), 1)
}
