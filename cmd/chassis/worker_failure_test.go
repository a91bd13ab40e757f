package main

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"chassis/domain"
	"chassis/domain/runlog"
	"chassis/runner/workspace/gittest"
)

func withStageKey(profile, key string) string {
	return strings.Replace(profile, "    agent:", "    "+key+"\n    agent:", 1)
}

func TestFailuresOfTheWorkerAreToldApart(t *testing.T) {
	t.Parallel()
	n := newNight(t, "", gittest.Files{
		".chassis/profiles/work.yaml": withStageKey(oneWorker, "timeout: 5s"),
		"worker.sh": `case $CHASSIS_ATTEMPT in
1) echo half > src/file; echo '429 rate limit: please log in'; exit 1;;
2) leave result '{"outcome": "splendid"}';;
3) finish; sleep 600;;
*) ;;
esac`,
	})
	run := n.summary(1, "run", "work", "--id", "r")
	n.same("endings", n.endings(), "crashed result timed_out crashed")
	n.same("terminal", run.Terminal, "elevated")
	n.same("waits for the provider", len(n.entries("r", runlog.ProviderAwaited)), 0)
	n.holds("what the crashed worker had changed", n.evidence(n.reports("r")[0].Diff), "+half")
}

func TestSleepIsNoHang(t *testing.T) {
	t.Parallel()
	n := newNight(t, "", gittest.Files{
		".chassis/profiles/work.yaml": withStageKey(oneWorker, "timeout: 5s"),
		"worker.sh":                   `note started; await awake; sleep 0.5; finish`,
	})
	run := n.start("run", "work", "--id", "r")
	n.awaitNotes("started", 1)
	run.signal(syscall.SIGSTOP)
	time.Sleep(6 * time.Second) // the sleep itself, which outlasts the timeout
	run.signal(syscall.SIGCONT)
	n.note("awake")
	run.wait(0)
	n.same("endings", n.endings(), "result")
}

// unavailable fails as the board's note says, for as long as there is one.
const unavailable = `
note tried
if [ "$(noted back)" = 0 ]; then leave unavailable "{\"kind\": \"$KIND\"}"; fi
finish`

// lastWait is how long the run's latest wait for a provider was to be, in minutes.
func (n night) lastWait(run string) float64 {
	waits := n.entries(run, runlog.ProviderAwaited)
	last := waits[len(waits)-1]
	return last.Until.Sub(last.At).Round(time.Minute).Minutes()
}

func TestUnavailableProviderIsAwaited(t *testing.T) {
	t.Parallel()
	for kind, waits := range map[domain.FailureKind][]float64{
		domain.Quota: {1, 2, 4, 8, 16, 32, 64, 120, 120}, domain.SignedOut: {1}, domain.Outage: {1},
	} {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			n := newNight(t, "env: [KIND]", gittest.Files{
				"worker.sh": unavailable, ".chassis/profiles/work.yaml": withStageKey(oneWorker, "retries: 0"),
			}).with("KIND=" + string(kind))
			run := n.summary(3, "run", "work", "--id", "r", "--no-wait")
			n.same("waiting on", run.WaitingOn, "provider")
			n.same("why", run.Active[0].Hold.Kind, kind)
			for i, minutes := range waits {
				if i > 0 {
					n.run(3, "resume", "r", "--no-wait")
				}
				// The hold is set a moment before the entry is written, so a slow machine can only shorten it.
				if got := n.lastWait("r"); got > minutes || got < minutes-1 {
					t.Errorf("wait %d is %v minutes, want %v", i+1, got, minutes)
				}
			}
			other := n.summary(3, "run", "work", "--id", "other", "--no-wait")
			n.same("dispatches of another run", other.Dispatches, 0)
			n.same("tries", len(n.notes("tried")), len(waits))

			n.note("back")
			n.run(0, "resume", "r")
			n.same("refusals", len(n.entries("r", runlog.ResultRefused)), 0)
			n.run(0, "run", "work", "--no-wait")
		})
	}
}

func TestQuotaEndsAtItsReset(t *testing.T) {
	t.Parallel()
	n := newNight(t, "providers: {main: {command: sh worker.sh, parallel: 1}}", gittest.Files{"worker.sh": `
if [ "$(noted reset)" = 0 ]; then
  at=$(( $(date +%s) + 4 )); note reset $at
  leave unavailable "{\"kind\": \"quota\", \"retry_at\": \"$(date -u -d @$at +%FT%TZ 2>/dev/null || date -u -r $at +%FT%TZ)\"}"
elif [ "$(date +%s)" -lt "$(cat "$BOARD/reset")" ]; then note early
fi
finish`})
	run := n.summary(0, "run", "list", keys(3))
	n.same("dispatches before the reset", len(n.notes("early")), 0)
	n.same("dispatches", run.Dispatches, 4)
	n.same("manual resumes", run.ManualResumes, 0)
}

func TestFallbackTakesOver(t *testing.T) {
	t.Parallel()
	n := newNight(t, `
env: [KIND]
providers:
  main: {command: sh worker.sh, fallback: spare}
  spare: {command: sh spare.sh, model: small}`, gittest.Files{
		"worker.sh": unavailable, "spare.sh": `note spare "$CHASSIS_MODEL"; finish`,
	}).with("KIND=outage")
	n.same("dispatches", n.summary(0, "run", "work", "--id", "r", "--no-wait").Dispatches, 2)
	n.same("the provider that the log names", n.entries("r", runlog.WorkStarted)[1].Event.Launch.Provider, "spare")
	n.same("dispatches of the next run", n.summary(0, "run", "work", "--no-wait").Dispatches, 1)
	n.same("tries of the first provider", len(n.notes("tried")), 1)
	n.same("the fallback's models", n.notes("spare"), []string{"small", "small"})
}

func TestConversationsAreKeptApart(t *testing.T) {
	t.Parallel()
	n := newNight(t, "", gittest.Files{
		".chassis/profiles/work.yaml": `
version: 1
name: work
terminals: {finished: success}
stages:
  - {id: help, agent: {role: helper, prompt: Help., conversation: project}, next: {done: work}}
  - {id: work, agent: {prompt: Work., tools: [write]}, require: [run.attempt > 1], next: {done: audit}}
  - {id: audit, agent: {role: auditor, prompt: Audit., conversation: project}, next: {done: finished}}
`,
		"worker.sh": `
for other in $(cat "$BOARD/folders"); do [ "$other" = "$CHASSIS_STATE" ] || cat "$other/memory" >> "$BOARD/overheard"; done
note folders "$CHASSIS_STATE"; printf '%s,' "$CHASSIS_STAGE" >> "$CHASSIS_STATE/memory"; note memories "$(cat "$CHASSIS_STATE/memory")"
leave result "{\"outcome\": \"done\", \"attempt\": $CHASSIS_ATTEMPT}"`,
	})
	n.run(0, "run", "work")
	n.run(0, "run", "work", "--id", "r")
	n.same("what each dispatch remembered", strings.Join(n.notes("memories"), " "),
		"help, work, work,work, audit, help,help, work, work,work, audit,audit,")
	n.same("what was read of other conversations", n.notes("overheard"), []string{})
	var resumed []bool
	for _, report := range n.reports("r") {
		resumed = append(resumed, report.Resumed)
	}
	n.same("resumed", resumed, []bool{true, false, true, true})
	n.tidy()

	must(t, os.RemoveAll(filepath.Join(n.getenv("CHASSIS_HOME"), "conversations")))
	n.run(0, "run", "work", "--id", "afresh")
	n.same("a conversation that is gone was resumed", n.reports("afresh")[0].Resumed, false)
}

func TestHoldReachesDispatchesThatWaitForAService(t *testing.T) {
	t.Parallel()
	n := newNight(t, "env: [KIND]\nservices: {store: {start: sleep 600, ready: 'true', shared: true}}", gittest.Files{"worker.sh": unavailable}).with("KIND=quota")
	n.same("dispatches", n.summary(3, "run", "list", keys(4), "--no-wait").Dispatches, 1)
}
