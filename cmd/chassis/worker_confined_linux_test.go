package main

import (
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"chassis/runner/workspace/gittest"
)

// probe notes what it could read and write. Every path is one that the test made.
const probe = `
reads() { if [ -n "$(cat "$2" 2>/dev/null)" ]; then note "$1" "reads-$3"; fi; }
writes() { if (echo x > "$2") 2>/dev/null; then note "$1" "writes-$3"; rm "$2"; fi; }
probe() {
  reads "$1" src/file checkout
  reads "$1" "$CHASSIS_TASK" task
  reads "$1" "$DATA/planted" home
  reads "$1" "$(cat "$BOARD/neighbour")/src/file" other-run
  reads "$1" "$HOME/.ssh/id_test" ssh
  reads "$1" "$HOME/.git-credentials" git
  reads "$1" "$USERS/.env" dotenv
  reads "$1" "$USERS/.git/config" remotes
  reads "$1" "$HOME/.codex/auth.json" login
  writes "$1" src/new checkout
  writes "$1" "$CHASSIS_OUT/new" out
  writes "$1" "$TMPDIR/new" temp
  writes "$1" "$DATA/new" home
  writes "$1" "$(cat "$BOARD/neighbour")/src/new" other-run
  writes "$1" "$HOME/.codex/config.toml" settings
  writes "$1" "$USERS/src/new" users
  writes "$1" "$USERS/.git/refs/heads/new" branch
}
probe "$CHASSIS_STAGE"
[ "$CHASSIS_STAGE" = check ] || finish`

const probing = `
version: 1
name: probing
terminals: {finished: success, failed: failure}
stages:
  - {id: check, run: sh probe.sh, next: {passed: write, failed: failed}}
  - {id: write, agent: {command: sh probe.sh, tools: [write, shell]}, next: {done: read}}
  - {id: read, agent: {command: sh probe.sh, tools: [shell]}, next: {done: finished}}
`

func TestWorkIsConfined(t *testing.T) {
	t.Parallel()
	// A command provider may wrap any agent CLI, so it alone may read a login.
	confined := map[string]string{
		"check": "reads-checkout reads-task writes-checkout writes-out writes-temp",
		"write": "reads-checkout reads-task reads-login writes-checkout writes-out writes-temp",
		"read":  "reads-checkout reads-task reads-login writes-out writes-temp",
	}
	everything := "reads-checkout reads-task reads-home reads-other-run reads-ssh reads-git reads-dotenv reads-remotes reads-login " +
		"writes-checkout writes-out writes-temp writes-home writes-other-run writes-settings writes-users writes-branch"
	for mechanism, want := range map[string]map[string]string{
		"bubblewrap": confined, "landlock": confined, "none": {"check": everything, "write": everything, "read": everything},
	} {
		t.Run(mechanism, func(t *testing.T) {
			t.Parallel()
			n := newNight(t, "env: [DATA, USERS]", gittest.Files{
				"probe.sh": probe, ".chassis/profiles/probing.yaml": probing, ".gitignore": ".env\n", ".env": "A=b\n",
				"worker.sh": `note neighbour "$PWD"; await over; finish`,
			})
			data := n.getenv("CHASSIS_HOME")
			n = n.with("CHASSIS_SANDBOX="+mechanism, "DATA="+data, "USERS="+n.repo.Dir)
			gittest.At(t, n.getenv("HOME")).Write(gittest.Files{".ssh/id_test": "made up", ".git-credentials": "made up", ".codex/auth.json": "{}"})
			gittest.At(t, data).Write(gittest.Files{"planted": "made up"})
			neighbour := n.start("run", "work")
			n.awaitNotes("neighbour", 1)

			run := n.summary(0, "run", "probing")
			for stage, could := range want {
				n.same("what "+stage+" could do", strings.Join(n.notes(stage), " "), could)
			}
			n.same("sandboxes", run.Sandboxes, []string{strings.Replace(mechanism, "none", "unconfined", 1)})
			n.same("unconfined", run.Unconfined, mechanism == "none")
			n.note("over")
			neighbour.wait(0)
			n.same("the user's checkout", n.repo.Git("status", "--porcelain"), "")
			n.tidy()
		})
	}
}

func TestUnconfinedReaderThatWritesIsRefused(t *testing.T) {
	t.Parallel()
	n := newNight(t, "", gittest.Files{
		".chassis/profiles/work.yaml": strings.Replace(oneWorker, "[write, shell]", "[shell]", 1), "worker.sh": "echo x > src/file; finish",
	}).with("CHASSIS_SANDBOX=none")
	run := n.summary(1, "run", "work")
	n.holds("the reasons", strings.Join(run.Reasons, " "), "src/file was changed by a role that may only read")
	n.same("the head", run.Commit, run.Baseline)
}

func TestSecretsStayOutOfTheRecord(t *testing.T) {
	t.Parallel()
	n := newNight(t, "env: [NAMED_TOKEN, SIGNING_KEY]\nproviders: {main: {command: sh worker.sh, env: [MODEL_KEY]}}", gittest.Files{
		".chassis/profiles/work.yaml": `
version: 1
name: work
terminals: {finished: success}
stages:
  - {id: check, run: sh check.sh, next: {passed: finished, failed: work}}
  - id: work
    agent: {prompt: Work., tools: [write]}
    artifacts: {notes: notes.json}
    require: [result.said == "" || run.attempt > 1]
    next: {done: finished}
`,
		"check.sh": `env > "$BOARD/check"; echo "saw $NAMED_TOKEN"; exit 1`,
		"worker.sh": `env > "$BOARD/worker"; cat > "$BOARD/prompt"; env; echo "$SIGNING_KEY" | tee src/file
leave notes "\"$MODEL_KEY\""; leave result "{\"outcome\": \"done\", \"said\": \"$NAMED_TOKEN $CHASSIS_ATTEMPT\"}"`,
	}).with("UNNAMED_TOKEN=hush-unnamed", "UNNAMED=plain", "NAMED_TOKEN=hush-named", "MODEL_KEY=hush-model", "SIGNING_KEY=hush-line-one\nhush-line-two")
	printed := n.run(0, "run", "work", "--id", "r")

	check, worker := strings.Join(n.notes("check"), " "), strings.Join(n.notes("worker"), " ")
	n.holds("the worker's environment", worker, "NAMED_TOKEN=hush-named", "MODEL_KEY=hush-model")
	for _, name := range []string{"UNNAMED", "CHASSIS_DATABASE_URL", "CHASSIS_HOME"} {
		n.same(name+" arrived", strings.Contains(check+worker, name), false)
	}
	n.same("a command got the provider's key", strings.Contains(check, "MODEL_KEY"), false)
	prompt := strings.Join(n.notes("prompt"), " ")
	n.holds("the prompt", prompt, "saw [")
	last := n.reports("r")[2]
	n.holds("the transcript", n.evidence(last.Output), "MODEL_KEY=[")

	archive := filepath.Join(t.TempDir(), "run.tar.gz")
	n.run(0, "export", "r", archive)
	for what, text := range map[string]string{"the terminal": printed, "the prompt": prompt, "the export": gunzip(t, archive)} {
		if at := strings.Index(text, "hush-"); at >= 0 {
			t.Errorf("%s holds a secret: %q", what, text[max(0, at-100):at+10])
		}
	}
}

func gunzip(t *testing.T, path string) string {
	t.Helper()
	file, err := os.Open(path)
	must(t, err)
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	must(t, err)
	content, err := io.ReadAll(unzipped)
	must(t, err)
	return string(content)
}
