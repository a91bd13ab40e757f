//go:build chaos && linux

package chaos

import (
	"flag"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"testing"

	"chassis/domain/runlog"
	"chassis/storage/cluster"
)

var (
	seed     = flag.Uint64("seed", 0, "decides the runs and the faults; 0 picks one")
	runCount = flag.Int("runs", 200, "how many runs meet faults")
	unfenced = flag.Bool("unfenced", false, "remove the fence from the start, which must fail")
)

const mostRuns = 900

func TestMain(m *testing.M) {
	cluster.Main()
	os.Exit(m.Run())
}

func TestASeedDecidesThePlan(t *testing.T) {
	if !reflect.DeepEqual(newPlan(1, 200), newPlan(1, 200)) || reflect.DeepEqual(newPlan(1, 200), newPlan(2, 200)) {
		t.Error("the plan does not follow from the seed alone")
	}
	for seed := range uint64(20) {
		kinds, jobs := map[faultKind]bool{}, 0
		for _, wave := range newPlan(seed, len(shapes)).waves {
			jobs += len(wave.jobs)
			for _, f := range wave.faults {
				kinds[f.kind] = true
			}
		}
		if len(kinds) != len(faultKinds) || jobs != len(shapes) {
			t.Errorf("the smallest plan of seed %d has %d runs, and the faults %v", seed, jobs, slices.Collect(maps.Keys(kinds)))
		}
	}
}

func TestFaults(t *testing.T) {
	if *runCount < len(shapes) || *runCount > mostRuns {
		t.Fatalf("RUNS must be from %d to %d", len(shapes), mostRuns)
	}
	if *seed == 0 {
		*seed = 1 + rand.Uint64N(1_000_000)
	}
	t.Logf("make chaos SEED=%d RUNS=%d", *seed, *runCount)
	p, w := newPlan(*seed, *runCount), newWorld(t, *runCount)
	if *unfenced {
		w.removeFence()
	}
	w.say("one run of each shape, without faults")
	w.play(p.control)
	w.eachNode(func(i int, n *node) error {
		w.say("the clock of %s is off by %s", n.name, p.skews[i])
		n.stop(syscall.SIGTERM)
		return n.start(p.skews[i])
	})
	for i, wave := range p.waves {
		w.say("wave %d of %d, with %d runs", i+1, len(p.waves), len(wave.jobs))
		w.play(wave.jobs, wave.faults[:]...)
	}
	w.staleOwner("stale-owner")
	for _, n := range w.nodes {
		n.proxy.toLose.Store(0)
	}
	w.say("all is quiet, and a node dies")
	takeover := w.deadOwner("dead-owner")
	w.say("its run was at work again after %.1f s; the slowest takeover of all took %.1f s", takeover.Seconds(), w.slowestTakeover())

	f := w.gather()
	f.takeover = takeover
	w.sumUp(f)
	if w.judge(f); t.Failed() {
		return
	}
	w.testTheChecks(f)
}

func (w *world) judge(f facts) {
	for _, c := range checks {
		if problems := c.problems(f); len(problems) > 0 {
			w.t.Errorf("BROKEN: %s\n%s", c.promise, strings.Join(problems[:min(len(problems), 20)], "\n"))
		} else {
			w.say("holds: %s", c.promise)
		}
	}
}

// sumUp says what the faults did, and fails if they did nothing.
func (w *world) sumUp(f facts) {
	kinds, lost := map[runlog.Kind]int{}, int64(0)
	for _, e := range f.runs {
		for _, entry := range e.log {
			// The scenes always abandon work, and show nothing of the waves.
			if e.name != single.name {
				kinds[entry.Kind]++
			}
		}
	}
	for _, n := range w.nodes {
		lost += n.proxy.lost.Load()
	}
	w.say("%d runs, %d acknowledged entries, %d answers, %d refused results, %d takeovers, %d pieces of work abandoned, %d replies lost, %d viewers that never read",
		len(f.runs), len(f.acks), kinds[runlog.Answered], kinds[runlog.ResultRefused], kinds[runlog.TakenOver], kinds[runlog.WorkAbandoned], lost, w.deaf.Load())
	if len(f.answers) == 0 || kinds[runlog.WorkAbandoned] == 0 || lost == 0 || w.deaf.Load() == 0 {
		w.t.Error("the faults and the users left no mark, so nothing was shown")
	}
}

// testTheChecks shows that each can fail: on doctored facts, on a real process that stays, and with the fence really gone.
func (w *world) testTheChecks(f facts) {
	for _, c := range checks {
		for i, spoil := range c.spoilers {
			spoiled := f.clone()
			if spoil(&spoiled); len(c.problems(spoiled)) == 0 {
				w.t.Errorf("the check that %s misses its spoiler %d", c.promise, i+1)
			}
		}
	}
	stray := exec.Command("sleep", "60")
	must(w.t, stray.Start())
	if !w.await(func() bool { return len(w.leftovers()) > 0 }) {
		w.t.Error("a process that is left goes unnoticed")
	}
	must(w.t, stray.Process.Kill())
	_ = stray.Wait() // it was killed

	w.removeFence()
	w.staleOwner("unfenced")
	problems := checks[slices.IndexFunc(checks, func(c check) bool { return c.promise == oneOwner })].problems(w.gather())
	if len(problems) == 0 {
		w.t.Fatal("the checks do not notice that the fence is gone")
	}
	w.say("caught, as it must be: %s", problems[0])
}
