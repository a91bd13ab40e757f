package main

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"chassis/domain/runlog"
	"chassis/runner/turn"
	"chassis/runner/workspace/gittest"
)

func TestCheckoutIsSetUp(t *testing.T) {
	t.Parallel()
	n := newNight(t, `
setup: sh setup.sh
test: sh check.sh
copy: [.env.test]
env: [FLAVOUR]
services:
  store: {start: sh store.sh, ready: sh ready.sh, stop: sh stop.sh}`, gittest.Files{
		".gitignore": ".env*\nleftover\n", ".env.test": "copied\n", ".env": "private\n",
		"setup.sh": `note setup; cat .env.test > installed`,
		"store.sh": `echo "$CHASSIS_PORT_STORE" > "$TMPDIR/port"; exec sleep 600`,
		"ready.sh": `test -s "$TMPDIR/port"`, "stop.sh": `note stopped`,
		"check.sh": `set -e; [ "$(cat installed) $FLAVOUR $(cat "$TMPDIR/port")" = "copied mint $CHASSIS_PORT_STORE" ]
[ ! -e .env ]; [ ! -e leftover ]; note sound; grep -q mended src/file`,
		"worker.sh": `sh check.sh; echo mended > src/file; touch leftover
leave report '{"changes": ["file"]}'; leave result '{"outcome": "done", "change_count": 1}'`,
	}).with("FLAVOUR=mint")
	n.same("terminal", n.summary(0, "run", "mend", "--id", "r").Terminal, "mended")
	n.same("checkouts that had all they need", len(n.notes("sound")), 3)
	n.same("set-ups, one for each commit", len(n.notes("setup")), 2)
	n.same("stops", len(n.notes("stopped")), 3)
	n.same("the branch's changes", n.repo.Git("diff", "--name-only", "main", "chassis/r"), "src/file")
	n.tidy()
}

func TestCheckoutThatCannotBeHadSpendsNothing(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ config, reason string }{
		"setup":   {"setup: echo no such package; exit 7", "setup command exited with code 7"},
		"service": {"services: {store: {start: echo port in use; exit 1, ready: 'false'}}", "port in use"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := newNight(t, c.config, gittest.Files{"worker.sh": "finish"})
			run := n.summary(1, "run", "work", "--id", "r")
			n.holds("the reasons", strings.Join(run.Reasons, " "), c.reason)
			n.same("endings", n.endings(), "not_started not_started not_started")
			n.same("dispatches", run.Dispatches, 0)
			n.tidy()
		})
	}
}

// crowd notes how many workers are in at once. The first ones wait until WANT have come.
const crowd = `
touch "$BOARD/in.$CHASSIS_RUN.$KEY"; note inside "$(ls "$BOARD" | grep -c '^in\.')"; note came; await came "$WANT"
echo x > "src/$KEY"; rm "$BOARD/in.$CHASSIS_RUN.$KEY"; leave usage '{"cost_usd": 0.01}'; finish`

func TestParallelLimits(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		config, node string
		runs, items  int
		want         string
	}{
		"twenty":   {"parallel: 20", "0", 1, 20, "20"},
		"run":      {"parallel: 3", "0", 1, 5, "3"},
		"node":     {"", "3", 2, 3, "3"},
		"provider": {"providers: {main: {command: sh worker.sh, parallel: 2}}", "0", 2, 3, "2"},
		"day":      {"spend: {day: 10}", "0", 1, 4, "4"},
		"all at once": {`
providers: {main: {command: sh worker.sh, parallel: 3}}
spend: {dispatch: 1, run: 3, day: 4}
services: {store: {start: sleep 600, ready: 'true', shared: true}}`, "2", 2, 4, "1"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := newNight(t, "env: [WANT]\n"+c.config, gittest.Files{"worker.sh": crowd}).with("WANT="+c.want, "CHASSIS_PARALLEL="+c.node)
			var runs []*child
			for range c.runs {
				runs = append(runs, n.start("run", "list", keys(c.items)))
			}
			for _, run := range runs {
				run.wait(0)
			}
			inside := n.notes("inside")
			n.same("dispatches", len(inside), c.runs*c.items)
			most := 0
			for _, count := range inside {
				seen, err := strconv.Atoi(count)
				must(t, err)
				most = max(most, seen)
			}
			n.same("the most at once", strconv.Itoa(most), c.want)
			n.tidy()
		})
	}
}

// lingerer leaves a descendant in a session of its own, which holds a lock for as long as it lives.
const lingerer = `
if [ "$(noted again)" = 0 ]; then
  setsid flock "$BOARD/alive" sh -c 'echo x >> "$0/started"; sleep 600' "$BOARD" &
  await started; leave usage '{"cost_usd": 3}'; echo last words; note spoke; sleep 600
fi
finish`

func (n night) awaitNoDescendant() {
	n.t.Helper()
	if !poll(func() bool {
		lock, err := turn.Try(filepath.Join(n.board, "alive"))
		lock.Release()
		return err == nil && lock != nil
	}) {
		n.t.Fatal("a descendant of the worker lives on")
	}
}

func (n night) live(run string) string {
	n.t.Helper()
	text, err := n.db.Live(n.t.Context(), run, n.entries(run, runlog.WorkStarted)[0].Work, 1<<20)
	must(n.t, err)
	return string(text)
}

func TestCancelledDispatchLeavesItsTranscriptAndSpending(t *testing.T) {
	t.Parallel()
	n := newNight(t, "spend: {day: 2}", gittest.Files{"worker.sh": lingerer})
	run := n.start("run", "work", "--id", "r")
	n.awaitNotes("spoke", 1)
	n.run(0, "cancel", "r")
	run.wait(1)
	n.awaitNoDescendant()
	n.holds("the transcript", n.live("r"), "last words")
	n.same("the day's spending", n.spentToday(), 3)
	n.same("dispatches of the next run", n.summary(3, "run", "work", "--no-wait").Dispatches, 0)
	n.tidy()
}

func TestInterruptedDispatchIsCountedOnce(t *testing.T) {
	t.Parallel()
	n := newNight(t, "", gittest.Files{"worker.sh": lingerer})
	run := n.start("run", "work", "--id", "r")
	n.awaitNotes("spoke", 1)
	run.signal(os.Interrupt)
	run.wait(130)
	n.awaitNoDescendant()
	n.note("again")
	n.same("the run's cost", n.summary(0, "resume", "r").Cost.String(), "at least $3.00")
	n.same("the day's spending", n.spentToday(), 3)
	n.holds("the transcript", n.evidence(n.reports("r")[0].Output), "last words")
}

func TestKilledChassisLeavesNoWorkerAndNoCheckout(t *testing.T) {
	t.Parallel()
	n := newNight(t, "spend: {day: 2}", gittest.Files{"worker.sh": lingerer})
	run := n.start("run", "work", "--id", "r")
	n.awaitNotes("spoke", 1)
	if !poll(func() bool { return strings.Contains(n.live("r"), "last words") }) {
		t.Fatal("the live transcript never showed the worker's words")
	}
	run.signal(syscall.SIGKILL)
	run.wait(killed)
	n.awaitNoDescendant()
	n.note("again")
	// Neither the dead process's slot nor its part of the day's cap holds the next one up.
	n.same("the run's cost", n.with("CHASSIS_PARALLEL=1").summary(0, "resume", "r").Cost.String(), "unknown")
	n.holds("the lost dispatch's transcript", n.live("r"), "last words")
	n.tidy()
}
