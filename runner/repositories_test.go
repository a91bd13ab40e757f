package runner

import (
	"fmt"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"chassis/domain"
	"chassis/domain/profile"
	"chassis/runner/workspace/gittest"
)

const editingProfile = `
exclusive: edits
authority: {write: ["**"]}
terminals: {edited: success}
stages:
  - {id: edit, agent: {role: worker, tools: [read, write], provider: script, prompt: Edit.}, next: {done: edited}}
`

// remote registers a bare copy of the repository as shop, by its URL.
func (w *world) remote(r *Runner) *gittest.Repo {
	w.repo.Commit(gittest.Files{
		".chassis/config.yaml": "providers: {script: {command: sh worker.sh}}\ncopy: [.env]",
		"worker.sh":            `echo "$CHASSIS_RUN" > edited; ` + result("done"),
	})
	origin := w.repo.Publish()
	_, err := r.AddRemote(w.ctx, "shop", "file://"+origin.Dir)
	w.must(err)
	return origin
}

func TestAnyNodeCarriesARunOnARemoteAndPushesItsBranch(t *testing.T) {
	w := newWorld(t, editingProfile)
	home := t.TempDir()
	first, second := w.node(Options{Home: home}), w.node(Options{})
	origin := w.remote(first)
	push := func(file string) domain.Commit {
		commit := w.repo.Commit(gittest.Files{file: "pushed after the registration"})
		w.repo.Git("push", "--quiet", "origin", "HEAD:refs/heads/topic")
		return commit
	}
	baseline := push("one")
	request := Registered{Repository: "shop", Profile: "sample", Ref: "topic", ID: "run", By: "test"}
	started, err := first.StartRegistered(w.ctx, request)
	w.must(err)
	w.equal("the repository and the baseline", []any{started.State.Repository, started.State.Baseline}, []any{"file://" + origin.Dir, baseline})
	push("two")

	run := w.carry(second, "run", Closed)
	w.equal(fmt.Sprint("the terminal after ", run.Summary().Reasons), *run.Summary().Terminal, "edited")
	w.equal("the remote's branch and its parent", origin.Git("rev-parse", "chassis/run", "chassis/run^"), run.State.Commit()+"\n"+baseline)
	w.closed(first)

	w.must(os.RemoveAll(filepath.Join(home, "remotes")))
	origin.Git("branch", "chassis/taken", "main")
	request.ID, request.Ref = "taken", ""
	_, err = first.StartRegistered(w.ctx, request)
	w.equal("whether a branch that the remote has is refused", domain.IsRefusal(err, domain.Conflict), true)

	request.ID = "held"
	_, err = first.StartRegistered(w.ctx, request)
	w.must(err)
	request.ID = "rival"
	_, err = second.StartRegistered(w.ctx, request)
	w.equal("whether the exclusive key holds on another node", strings.Contains(fmt.Sprint(err), "Run held holds the exclusive key"), true)
}

func TestAnotherNodeGoesOnFromAClosedRunOnARemote(t *testing.T) {
	t.Parallel()
	w := newWorld(t, editingProfile)
	first, second := w.node(Options{}), w.node(Options{})
	origin := w.remote(first)
	w.repo.Commit(gittest.Files{
		".chassis/config.yaml": "provider: script\nproviders: {script: {command: sh worker.sh}}",
		"worker.sh":            `[ "$CHASSIS_RUN" != night ] || [ ! -f trail ] || exit 1; ` + appendsItsID,
	})
	w.repo.Git("push", "--quiet", "origin", "HEAD")
	_, err := first.StartRegistered(w.ctx, Registered{Repository: "shop", Profile: "tasks", ID: "night", By: "test", Inputs: map[string]profile.Given{
		"goal":  {Text: "A whole trail"},
		"tasks": {Text: "[{task_id: t1, intent: One, required_artifacts: [trail]}, {task_id: t2, intent: Two, required_artifacts: [trail]}]"},
	}})
	w.must(err)
	night := w.carry(first, "night", Closed).State
	w.equal("the first run's terminal", night.Ending.Terminal, "halted")

	_, err = second.ContinueRegistered(w.ctx, "night", "morning", "test")
	w.must(err)
	morning := w.carry(second, "morning", Closed).State
	w.equal("the terminal, and where the work began", []any{morning.Ending.Terminal, morning.FirstBaseline}, []any{"completed", night.Baseline})
	w.equal("the remote's branch", strings.Fields(origin.Git("show", "chassis/morning:trail")), []string{"t1", "t2"})

	third := w.node(Options{})
	again, err := third.RerunRegistered(w.ctx, Rerun{Run: "morning", By: "test"})
	w.must(err)
	rerun := w.carry(third, again.State.Run, Closed).State
	w.equal("the rerun's terminal and branch", []any{rerun.Ending.Terminal, origin.Git("rev-parse", rerun.Branch())}, []any{"completed", morning.Commit()})
}

func TestABranchThatIsNotOnTheRemoteIsNoSuccess(t *testing.T) {
	w := newWorld(t, editingProfile)
	r := w.node(Options{})
	origin := w.remote(r)
	fails := func(id, says string, meanwhile func()) {
		_, err := r.StartRegistered(w.ctx, Registered{Repository: "shop", Profile: "sample", ID: id, By: "test"})
		w.must(err)
		meanwhile()
		sum := w.carry(r, id, Closed).Summary()
		if *sum.Success || sum.Branch != nil || !strings.Contains(fmt.Sprint(sum.Reasons), says) {
			t.Errorf("%s: %s %q", id, sum.Standing(), sum.Reasons)
		}
	}
	theirs := w.repo.Commit(gittest.Files{"theirs": "another's work"})
	fails("diverged", "was not pushed", func() { w.repo.Git("push", "--quiet", "origin", "HEAD:refs/heads/chassis/diverged") })
	w.equal("the other's branch", origin.Git("rev-parse", "chassis/diverged"), theirs)
	fails("dropped", "does not hold", func() { origin.Hook("post-receive", "git update-ref -d refs/heads/chassis/dropped") })
	fails("declined", "no pushes today", func() { origin.Hook("pre-receive", "echo no pushes today; exit 1") })
}

func TestARemoteOverHTTPIsSignedInToAndWaitedFor(t *testing.T) {
	w := newWorld(t, editingProfile)
	origin := w.remote(w.node(Options{}))
	backend := &cgi.Handler{
		Path: filepath.Join(origin.Git("--exec-path"), "git-http-backend"),
		Env:  []string{"GIT_PROJECT_ROOT=" + filepath.Dir(origin.Dir), "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=test"},
	}
	// These would use up a hand-over's attempts, if it did not wait.
	const outages = 3
	var pushes atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, req *http.Request) {
		switch _, password, _ := req.BasicAuth(); {
		case password != "dummy-password":
			reply.Header().Set("WWW-Authenticate", `Basic realm="git"`)
			reply.WriteHeader(http.StatusUnauthorized)
		case req.URL.Query().Get("service") == "git-receive-pack" && pushes.Add(1) <= outages:
			reply.WriteHeader(http.StatusServiceUnavailable)
		default:
			backend.ServeHTTP(reply, req)
		}
	}))
	t.Cleanup(server.Close)
	url := server.URL + "/" + filepath.Base(origin.Dir)
	_, err := w.node(Options{}).AddRemote(w.ctx, "web", url)
	w.equal("whether it is refused with no credentials", domain.IsRefusal(err, domain.Invalid), true)

	w.environ = append(w.environ, "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=credential.helper", "GIT_CONFIG_VALUE_0=!f() { echo username=test; echo password=dummy-password; }; f")
	r := w.node(Options{})
	_, err = r.AddRemote(w.ctx, "web", url)
	w.must(err)
	_, err = r.StartRegistered(w.ctx, Registered{Repository: "web", Profile: "sample", ID: "run", By: "test"})
	w.must(err)
	run := w.carry(r, "run", Closed)
	w.equal(fmt.Sprint("the terminal after ", run.Summary().Reasons), *run.Summary().Terminal, "edited")
	w.equal("the remote's branch", origin.Git("rev-parse", "chassis/run"), run.State.Commit())
}

func TestARemoteIsTriedBeforeItIsRegistered(t *testing.T) {
	w := newWorld(t, editingProfile)
	r := w.node(Options{})
	other := gittest.At(t, t.TempDir())
	refused := func(says string) {
		if _, err := r.AddRemote(w.ctx, "other", "file://"+other.Dir); !strings.Contains(fmt.Sprint(err), says) {
			t.Errorf("got %v, want %q", err, says)
		}
	}
	refused("cannot be read")
	other.Git("init", "--quiet", "--template=", "--object-format=sha256")
	refused("no default branch")
	head := other.Commit(gittest.Files{"file": "text"})
	url, err := r.AddRemote(w.ctx, "other", "file://"+other.Dir+"/")
	w.must(err)
	source, err := r.performer.Inspect(w.ctx, url, "")
	w.must(err)
	w.equal("the head of a SHA-256 remote", source.Commit, head)
}

func TestALabelStartsARunOnARemote(t *testing.T) {
	w := newWorld(t, labelledProfile)
	github := w.withGitHub()
	_, err := w.node(Options{}).AddRemote(w.ctx, "shop", "file://"+w.repo.Publish().Dir)
	w.must(err)
	github.Label(github.AddIssue("guest", "Export", "Export."), "lead", "go")
	poller := &labelPoller{Runner: w.node(Options{})}
	w.must(poller.poll(w.ctx))
	w.equal("the issues that have a run", len(w.authorised(poller.Runner)), 1)
}
