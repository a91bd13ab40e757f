package runner

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"chassis/domain/profile"
	"chassis/domain/runlog"
)

// appendsItsID is a scripted worker that adds its task's id to the file trail, and finds every goal met.
const appendsItsID = `id=$(sed -n 's/^  "key": "\(.*\)",$/\1/p' "$CHASSIS_TASK"); outcome=met
	[ -z "$id" ] || { echo "$id" >>trail; outcome=done; }
	echo '{"outcome": "'$outcome'", "reason": "All there."}' >"$CHASSIS_OUT/result.json"`

// taskPlan plans a run of n tasks, whose ids it returns, each with the given check.
func (w *world) taskPlan(id string, n int, check string) (*Plan, []string) {
	w.Helper()
	var list strings.Builder
	ids := make([]string, n)
	for i := range ids {
		ids[i] = fmt.Sprint("t", i+1)
		fmt.Fprintf(&list, `{"task_id": %q, "intent": "Leave a trail", %s}`+"\n", ids[i], strings.ReplaceAll(check, "ID", ids[i]))
	}
	p, err := Prepare(w.ctx, Request{
		Profile: "tasks", Repository: w.repo.Dir, ID: id, Worker: appendsItsID, Scripted: true, By: "test",
		Inputs: map[string]profile.Given{"goal": {Text: "A whole trail"}, "tasks": {Text: list.String()}},
	})
	w.must(err)
	return p, ids
}

func TestKilledAndCompetingProcessesAcceptEachTaskOnceAndInOrder(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	ctx, cancel := context.WithTimeout(t.Context(), 4*patience)
	defer cancel()
	w.ctx = ctx
	r := w.node(Options{})
	p, ids := w.taskPlan("run", 50, `"required_artifacts": ["trail"]`)
	_, _, err := r.Start(w.ctx, p)
	w.must(err)

	// Each has a home of its own, so whoever takes over rebuilds the commits from the database.
	homes := [2]string{t.TempDir(), t.TempDir()}
	rivals := [2]*exec.Cmd{w.process(rivalArg, homes[0], "run"), w.process(rivalArg, homes[1], "run")}
	seed := rand.Uint64()
	t.Logf("seed %d", seed)
	dice, kills, owner := rand.New(rand.NewPCG(seed, 0)), 0, ""
	next := 10 + dice.Int64N(100)
	w.must(r.Follow(w.ctx, "run", 0, func(e runlog.Sealed) error {
		if e.Kind == runlog.WorkStarted {
			owner = e.Event.Launch.Node
		}
		for i, rival := range rivals {
			if e.Seq >= next && strings.Contains(owner, fmt.Sprintf("-%d-", rival.Process.Pid)) {
				time.Sleep(time.Duration(dice.IntN(30_000)) * time.Microsecond) // so that the kill falls anywhere within a step
				_ = rival.Process.Signal(syscall.SIGKILL)                       // it has ended if the run has
				rivals[i], next, kills = w.process(rivalArg, homes[i], "run"), e.Seq+20+dice.Int64N(200), kills+1
			}
		}
		return nil
	}))

	run, log := w.closed(r)
	var accepted []string
	for _, e := range log {
		if e.Kind == runlog.ItemSettled {
			accepted = append(accepted, e.Item)
		}
	}
	w.equal("terminal", run.State.Ending.Terminal, "completed")
	w.equal("accepted", accepted, ids)
	w.equal("the branch", strings.Fields(w.repo.Git("show", "chassis/run:trail")), ids)
	t.Logf("%d kills, %d takeovers", kills, run.State.Counts.Takeovers)
	w.equal("owners were lost", run.State.Counts.Takeovers > 0, true)
}

// BenchmarkTasks takes the tasks profile through the real runner, with Postgres, git and the sandbox,
// a scripted worker and a test command for each task. ms/task is the time that passes, and cpu-ms/task
// what this process and its children use, which a busy machine disturbs less. Neither may grow with the list.
func BenchmarkTasks(b *testing.B) {
	for _, n := range []int{100, 1000} {
		b.Run(fmt.Sprint(n, " tasks"), func(b *testing.B) {
			w := newWorld(b, "")
			w.ctx = b.Context()
			r := w.node(Options{})
			own, children := cpuTime(b, syscall.RUSAGE_SELF), cpuTime(b, syscall.RUSAGE_CHILDREN)
			for b.Loop() {
				p, _ := w.taskPlan("", n, `"test_command": "grep -qx ID trail"`)
				run, _, err := r.StartHere(w.ctx, p, Closed)
				w.must(err)
				w.equal("terminal", w.carry(r, run.State.Run, Closed).State.Ending.Terminal, "completed")
			}
			each := func(d time.Duration) float64 { return d.Seconds() * 1000 / float64(b.N*n) }
			own, children = cpuTime(b, syscall.RUSAGE_SELF)-own, cpuTime(b, syscall.RUSAGE_CHILDREN)-children
			b.ReportMetric(each(b.Elapsed()), "ms/task")
			b.ReportMetric(each(own+children), "cpu-ms/task")
			b.ReportMetric(each(own), "own-cpu-ms/task")
		})
	}
}

func cpuTime(b *testing.B, who int) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(who, &usage); err != nil {
		b.Fatal(os.NewSyscallError("getrusage", err))
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
