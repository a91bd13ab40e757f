package workspace_test

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"chassis/domain"
	"chassis/runner/workspace"
	"chassis/runner/workspace/gittest"
)

func TestCaptureSeesTheWorkingTree(t *testing.T) {
	f := newFixture(t)
	const nested = `mkdir lib; cd lib; echo x >x; git init -q`
	for name, tc := range map[string]struct{ script, want string }{
		"nothing":          {`test -z "$(git status --porcelain; git remote)"; git log -1`, ""},
		"same bytes":       {`echo one >a.txt; touch src/b.txt; mkdir empty`, ""},
		"own commit":       {`echo x >a.txt; git commit -qam x; echo y >c.txt`, "modified a.txt; added c.txt"},
		"commit undone":    {`echo x >a.txt; git commit -qam x; echo one >a.txt`, ""},
		"hidden from git":  {`git update-index --assume-unchanged a.txt; echo x >a.txt; mkdir .git/info; echo c.txt >.git/info/exclude; touch c.txt`, "modified a.txt; added c.txt"},
		"own config":       {`git config filter.x.clean false; git config filter.x.required true; echo '* filter=x' >.gitattributes`, "added .gitattributes"},
		"no .git":          {`rm -rf .git; echo x >a.txt`, "modified a.txt"},
		"forged mtime":     {`cp -p a.txt .env; echo two >a.txt; touch -r .env a.txt`, "modified a.txt"},
		"ignored":          {`mkdir -p build/x .cache; touch .env build/x/y .cache/z; echo '*' >.cache/.gitignore`, ""},
		"ignoring tracked": {`echo '*' >.gitignore; echo x >src/b.txt`, "modified .gitignore; modified src/b.txt"},
		"rename":           {`mv src lib`, "added lib/b.txt; deleted src/b.txt"},
		"mode":             {`chmod +x a.txt; chmod 700 src`, "modified a.txt 100755"},
		"symlinks":         {`rm -r a.txt src; ln -s ../out a.txt; ln -s .git src`, "modified a.txt 120000 ../out; added src 120000 .git; deleted src/b.txt"},
		"file to folder":   {`rm a.txt; mkdir a.txt; touch a.txt/c`, "deleted a.txt; added a.txt/c"},
		"pipes":            {`rm a.txt; mkfifo a.txt p .gitattributes src/.gitignore; touch src/c`, "deleted a.txt; added src/c"},
		"odd names":        {`touch -- ':(top)x' '*' -rf "$(printf 'l\nm')" "q'\"é"`, "added *; added -rf; added :(top)x; added l\nm; added q'\"é"},
		"nested":           {nested + `; git add x; git commit -qm x; git pack-refs --all`, "added lib 160000"},
		"nested, unborn":   {nested, "added lib/x"},
		"nested, ignored":  {`mkdir build; cd build; git init -q; git commit -q --allow-empty -m x`, ""},
		"nested, tracked":  {`cd src; git init -q; echo x >b.txt; git add .; git commit -qm x`, "modified src/b.txt"},
	} {
		t.Run(name, func(t *testing.T) {
			f := fixture{t, f.user, f.repo, f.base}
			done := f.work(f.base, tc.script)
			equal(t, summary(done.Changes), tc.want)
			equal(t, done.Commit == f.base, tc.want == "")
			equal(t, done.Tree, must(f.repo.Tree(t.Context(), done.Commit)))
		})
	}
}

func TestChangesDescribeEachPath(t *testing.T) {
	f := newFixture(t)
	first := f.work(f.base, `rm a.txt; touch c.txt`)
	done := f.work(first.Commit, `echo back >a.txt; rm c.txt`)
	equal(t, done.Changes[0], domain.Change{Path: "a.txt", Kind: domain.Added, Mode: "100644", InBaseline: true})
	equal(t, done.Changes[1], domain.Change{Path: "c.txt", Kind: domain.Deleted, OldMode: "100644"})
	equal(t, strings.Contains(string(done.Diff), "\n+back\n"), true)
	if runtime.GOOS == "linux" { // macOS cannot store such a name
		odd := f.work(f.base, `touch "$(printf 'x\377')"`)
		equal(t, odd.Changes[0], domain.Change{Path: `"x\xff"`, Unreadable: true, Kind: domain.Added, Mode: "100644"})
	}
}

func TestCaptureLimits(t *testing.T) {
	f := newFixture(t)
	checkout := f.checkout(f.base)
	capture := func(options workspace.CaptureOptions) (workspace.Captured, error) {
		options.Run = "run"
		return checkout.Capture(t.Context(), options)
	}
	f.sh(checkout.Dir, `seq 100000 >big; rm a.txt; touch src/b.txt .gitignore`)
	refused(t, second(capture(workspace.CaptureOptions{Limits: workspace.Limits{Files: 1}})), domain.TooLarge, "1 file")
	refused(t, second(capture(workspace.CaptureOptions{Limits: workspace.Limits{Bytes: 1000}})), domain.TooLarge, `"big"`)
	cut := must(capture(workspace.CaptureOptions{Limits: workspace.Limits{Files: 2}, DiffLimit: 300}))
	equal(t, string(cut.Diff[300:]), "\n[The diff is cut here, after 300 bytes.]\n")
	equal(t, summary(must(capture(workspace.CaptureOptions{Ignore: []string{"*"}})).Changes), "deleted a.txt")

	f.sh(checkout.Dir, `mkdir 'git~1'; touch 'git~1/config'`)
	refused(t, second(capture(workspace.CaptureOptions{})), domain.Invalid, "git~1")
	f.sh(checkout.Dir, `cd ..; mv work moved; ln -s moved work`)
	refused(t, second(capture(workspace.CaptureOptions{})), domain.NotFound, "is gone")
}

func TestUnreadableWorkIsNeverTakenForDeleted(t *testing.T) {
	f := newFixture(t)
	for script, readable := range map[string]string{
		`echo x >a.txt; chmod 0 a.txt`:          "modified a.txt",
		`echo x >src/b.txt; chmod 0 src`:        "modified src/b.txt",
		`mkdir new; touch new/c; chmod 400 new`: "added new/c",
	} {
		checkout := f.checkout(f.base)
		f.sh(checkout.Dir, script)
		done, err := checkout.Capture(t.Context(), f.options())
		if os.Geteuid() == 0 {
			equal(t, summary(done.Changes), readable)
		} else {
			refused(t, err, domain.Invalid, "cannot be read")
		}
		check(workspace.Remove(checkout.Dir))
		equal(t, len(must(os.ReadDir(filepath.Dir(checkout.Dir)))), 0)
	}
}

func TestSetUpIsNotTheWorkersChange(t *testing.T) {
	f := newFixture(t)
	f.user.Write(gittest.Files{".env": "secret\n"})
	checkout := f.checkout(f.base)
	copied := must(workspace.CopyIgnored(t.Context(), f.user.Dir, checkout.Dir, []string{".env"}))
	f.sh(checkout.Dir, `echo set-up >a.txt; rm src/b.txt; echo 1 >lock; echo 1 >generated; mkdir build; touch build/x`)
	check(checkout.Settle(t.Context(), copied...))
	equal(t, must(checkout.Capture(t.Context(), f.options())).Commit, f.base)

	f.sh(checkout.Dir, `: >.gitignore; echo more >>.env; git add -f .env; echo set-up >a.txt; echo 1 >lock; echo 2 >generated`)
	reopened := must(f.repo.Reopen(checkout.Dir, f.base))
	done := must(reopened.Capture(t.Context(), f.options()))
	equal(t, summary(done.Changes), "modified .gitignore; added generated")
	refused(t, second(f.repo.Reopen(checkout.Dir, done.Commit)), domain.Stale, "was made of")
	refused(t, second(f.repo.Reopen(t.TempDir(), f.base)), domain.NotFound, "no checkout")
	refused(t, second(f.repo.Checkout(t.Context(), f.base, checkout.Dir)), domain.Conflict, "not empty")
}

func TestLineEndAttributesApply(t *testing.T) {
	f := mirror(t, gittest.New(t, gittest.Files{".gitattributes": "*.bat text eol=crlf\n", "a.bat": "one\n", "b.bat": "one\n"}))
	done := f.work(f.base, `printf 'one\r\n' | cmp - a.bat; printf 'two\r\n' >>a.bat; touch b.bat`)
	equal(t, summary(done.Changes), "modified a.bat")
	equal(t, string(must(f.repo.ReadFile(t.Context(), done.Commit, "a.bat", 100))), "one\ntwo\n")
}

func TestSubmodules(t *testing.T) {
	library := gittest.New(t, gittest.Files{"lib.txt": "library\n", ".gitignore": "*.o\n"})
	user := gittest.New(t, nil)
	user.Git("submodule", "--quiet", "add", library.Dir, "vendor/lib")
	user.Commit(nil)
	f := mirror(t, user)

	equal(t, f.work(f.base, `grep -q library vendor/lib/lib.txt; test -z "$(git status --porcelain)"; touch vendor/lib/x.o`).Commit, f.base)
	equal(t, summary(f.work(f.base, `rm -r vendor`).Changes), "deleted vendor/lib")
	equal(t, summary(f.work(f.base, `cd vendor/lib; git init -q; git commit -q --allow-empty -m x`).Changes), "modified vendor/lib 160000")
	for _, script := range []string{`echo x >vendor/lib/lib.txt`, `rm vendor/lib/lib.txt`, `touch vendor/lib/new`} {
		checkout := f.checkout(f.base)
		f.sh(checkout.Dir, script)
		refused(t, second(checkout.Capture(t.Context(), f.options())), domain.Invalid, "inside the submodule")
	}

	pool := f.pool(t.TempDir())
	for _, script := range []string{`echo x >vendor/lib/lib.txt`, `rm -r vendor`, `touch vendor/lib/new`, `true`} {
		lease := must(pool.Lease(t.Context(), f.base, workspace.LeaseOptions{}))
		equal(t, f.sh(lease.Dir, "cat vendor/lib/*; ls vendor/lib; "+script), "library\nlib.txt")
		lease.Release()
	}

	unfetched := mirror(t, gittest.At(t, f.sh(t.TempDir(), "git clone -q "+user.Dir+" .; pwd")))
	equal(t, f.sh(unfetched.checkout(f.base).Dir, "ls -A vendor/lib"), "")
}
