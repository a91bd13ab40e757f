package transport_test

import (
	"errors"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"chassis/domain"
	"chassis/runner/transport"
	"chassis/runner/workspace/gittest"
)

// world is a user's repository, its origin, and a bare repository of Chassis's.
type world struct {
	user, origin *gittest.Repo
	mirror       string
	environ      []string
}

func newWorld(t *testing.T) world {
	w := world{user: gittest.New(t, gittest.Files{"a": "1"}), mirror: t.TempDir()}
	w.origin = w.user.Publish()
	w.environ = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "GIT_CONFIG_NOSYSTEM=1"}
	w.user.Git("init", "--quiet", "--bare", "--template=", w.mirror)
	return w
}

func (w world) remote(t *testing.T) *transport.Remote {
	t.Helper()
	remote, err := transport.Origin(t.Context(), w.user.Dir, w.environ)
	if err != nil {
		t.Fatal(err)
	}
	return remote
}

// commit makes a commit that the mirror holds and origin lacks.
func (w world) commit(text string) domain.Commit {
	commit := w.user.Commit(gittest.Files{"a": text})
	w.user.Git("push", "--quiet", w.mirror, "HEAD:refs/kept/"+text)
	return commit
}

func TestFetchAndPush(t *testing.T) {
	w := newWorld(t)
	w.origin.Git("update-ref", "refs/heads/x/refs/heads/side", "main")
	remote := w.remote(t)
	if tip, err := remote.Fetch(t.Context(), w.mirror, ""); err != nil || tip != (transport.Tip{Branch: "main", Commit: w.user.Head()}) {
		t.Fatalf("fetched %v, %v", tip, err)
	}
	if _, err := remote.Fetch(t.Context(), w.mirror, "side"); !domain.IsRefusal(err, domain.NotFound) {
		t.Errorf("a branch whose name only ends another's: %v", err)
	}
	next := w.commit("2")
	for range 2 {
		if err := remote.Push(t.Context(), w.mirror, next, "main"); err != nil || w.origin.Head() != next {
			t.Fatalf("push: %v", err)
		}
	}
	w.origin.Hook("pre-receive", "echo 'GH006: Protected branch update failed' >&2; exit 1")
	rejected, ok := errors.AsType[*transport.Rejected](remote.Push(t.Context(), w.mirror, w.commit("3"), "main"))
	if !ok || !strings.Contains(rejected.Said, "GH006") || w.origin.Head() != next {
		t.Errorf("a protected branch: %v", rejected)
	}
}

func TestNoArgumentOrSettingForcesOrDeletes(t *testing.T) {
	w := newWorld(t)
	first, ahead := w.user.Head(), w.commit("ahead")
	w.user.Sh("git push --quiet origin main main:side; git reset --quiet --hard HEAD~")
	beside := w.commit("beside")
	w.user.Sh(`git config remote.origin.mirror true; git config remote.origin.push '+refs/*:refs/*'; git config push.followTags true`)
	before, remote := w.origin.Git("for-each-ref"), w.remote(t)
	for _, tc := range []struct {
		commit domain.Commit
		branch string
	}{
		{beside, "side"}, {first, "side"}, {"+" + beside, "side"}, {"", "side"}, {domain.Commit(strings.Repeat("0", 40)), "side"},
		{"--force", "side"}, {"--delete", "side"}, {"--mirror", "side"}, {"refs/kept/beside", "side"},
		{beside, "side --force"}, {beside, "x:refs/heads/side"}, {beside, "*"}, {beside, ""}, {beside, "../heads/side"}, {ahead, "side\n"},
	} {
		if err := remote.Push(t.Context(), w.mirror, tc.commit, tc.branch); err == nil {
			t.Errorf("pushing %q to %q succeeded", tc.commit, tc.branch)
		}
	}
	if after := w.origin.Git("for-each-ref"); after != before {
		t.Errorf("the remote changed from\n%s\nto\n%s", before, after)
	}
}

// Only Push hands git the word push, with the arguments that the test above exercises.
func TestTheProgramHasOnePush(t *testing.T) {
	var calls []string
	err := filepath.WalkDir("../..", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && slices.Contains([]string{".git", ".cache", "node_modules", "gittest", "githubtest"}, entry.Name()) {
			return fs.SkipDir
		}
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		source, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, source, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		// A package that starts no program cannot run git. The other packages' git may use no protocol at all.
		if !slices.ContainsFunc(file.Imports, func(i *ast.ImportSpec) bool { return i.Path.Value == `"os/exec"` }) &&
			!strings.Contains(path, "transport") && !strings.Contains(path, "workspace") {
			return nil
		}
		ast.Inspect(file, func(n ast.Node) bool {
			if literal, ok := n.(*ast.BasicLit); ok && (literal.Value == strconv.Quote("push") || literal.Value == strconv.Quote("send-pack")) {
				line, _, _ := strings.Cut(string(source[literal.Pos()-1:]), "\n")
				calls = append(calls, filepath.Base(path)+": "+line)
			}
			return true
		})
		return nil
	})
	want := []string{`transport.go: "push", "--porcelain", name, string(commit)+":"+heads+branch)`}
	if err != nil || !slices.Equal(calls, want) {
		t.Errorf("got %q and %v, want %q", calls, err, want)
	}
}

func TestCredentialsAreUsedAndNeverReturned(t *testing.T) {
	const secret = "a-token-for-this-test"
	w := newWorld(t)
	w.origin.Git("config", "http.receivepack", "true")
	git, err := exec.LookPath("git")
	if err != nil {
		t.Fatal(err)
	}
	backend := &cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + w.origin.Dir, "GIT_HTTP_EXPORT_ALL=1"}}
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, req *http.Request) {
		if _, password, _ := req.BasicAuth(); password != secret {
			out.Header().Set("WWW-Authenticate", `Basic realm="git"`)
			out.WriteHeader(http.StatusUnauthorized)
			return
		}
		if strings.HasPrefix(req.URL.Path, "/down") {
			http.Error(out, "down for "+secret, http.StatusServiceUnavailable)
			return
		}
		backend.ServeHTTP(out, req)
	}))
	defer server.Close()

	w.user.Git("remote", "set-url", "origin", server.URL+"/")
	if _, err := w.remote(t).Fetch(t.Context(), w.mirror, ""); err == nil || transport.Unreachable(err) {
		t.Errorf("with no credentials: %v", err)
	}
	w.user.Git("config", "credential.helper", "!f() { echo username=me; echo password="+secret+"; }; f")
	if next := w.commit("2"); w.remote(t).Push(t.Context(), w.mirror, next, "main") != nil || w.origin.Head() != next {
		t.Error("the user's credential helper was not used")
	}
	down, err := transport.At(t.Context(), w.user.Dir, strings.Replace(server.URL, "://", "://me:"+secret+"@", 1)+"/down", w.environ)
	if err != nil {
		t.Fatal(err)
	}
	if _, err = down.Fetch(t.Context(), w.mirror, ""); !transport.Unreachable(err) || strings.Contains(err.Error()+down.URL(), secret) {
		t.Errorf("an outage at %s: %v", down.URL(), err)
	}
}
