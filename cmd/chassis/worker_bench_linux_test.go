package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"chassis/domain/profile"
	"chassis/domain/runlog"
	"chassis/runner"
	"chassis/runner/turn"
	"chassis/runner/workspace"
	"chassis/runner/workspace/gittest"
)

// largeNight has a repository of 10,000 files with the default caches besides the board, and a runner in this process.
func largeNight(b *testing.B, files gittest.Files) (night, *runner.Runner) {
	for i := range 10_000 {
		files[fmt.Sprintf("pkg%d/sub%d/file%d.txt", i%50, i%500, i)] = strings.Repeat(fmt.Sprintf("line %d\n", i), 100)
	}
	files[".chassis/config.yaml"] = "caches: [~/board, go, npm, pnpm, pip, cargo]\nparallel: 14\n"
	n := newNight(b, "", files)
	// Git reads again the files that are as new as its index, which would flatter a ratio.
	n.repo.Sh("sleep 1; git update-index --force-write-index --refresh")
	r, err := runner.New(n.db, runner.Options{Home: n.getenv("CHASSIS_HOME"), Environ: n.env})
	must(b, err)
	b.Cleanup(r.Close)
	return n, r
}

// carry starts a run, calls meanwhile, and waits for its success.
func (n night) carry(r *runner.Runner, req runner.Request, meanwhile func()) (id string) {
	req.Repository = n.repo.Dir
	plan, err := runner.Prepare(n.t.Context(), req)
	must(n.t, err)
	run, _, err := r.StartHere(n.t.Context(), plan, runner.Closed)
	must(n.t, err)
	meanwhile()
	run, err = r.Carry(n.t.Context(), run.State.Run, runner.Closed)
	must(n.t, err)
	if summary := run.Summary(); !*summary.Success || summary.Unconfined {
		n.t.Fatalf("the run ended as %s, in %v: %v", *summary.Terminal, summary.Sandboxes, summary.Reasons)
	}
	return run.State.Run
}

func reportRatio(b *testing.B, task, yardstick time.Duration) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(task.Seconds()*1000/float64(b.N), "ms/op")
	b.ReportMetric(yardstick.Seconds()*1000/float64(b.N), "yardstick-ms/op")
	b.ReportMetric(float64(task)/float64(yardstick), "ratio")
}

// BenchmarkRunGate compares a run gate on an unchanged commit, from one gate's end
// to the next one's, with a bare sh -c true plus git status. The aim is at most 3.
func BenchmarkRunGate(b *testing.B) {
	const gates = 20
	text := fmt.Sprintf("version: 1\nname: gates\nterminals: {g%d: success, failed: failure}\nstages:\n", gates+1)
	for i := range gates + 1 {
		text += fmt.Sprintf("  - {id: g%d, run: 'true', next: {passed: g%d, failed: failed}}\n", i, i+1)
	}
	n, r := largeNight(b, gittest.Files{".chassis/profiles/gates.yaml": text})
	var task, yardstick time.Duration
	for b.Loop() {
		// The first gate makes the checkout, and is left out.
		ends := n.entries(n.carry(r, runner.Request{Profile: "gates"}, func() {}), runlog.StageFinished)
		task += ends[gates].At.Sub(ends[0].At) / gates
		began := time.Now()
		for range gates {
			must(b, exec.Command("sh", "-c", "true").Run())
			n.repo.Git("status", "--porcelain")
		}
		yardstick += time.Since(began) / gates
	}
	reportRatio(b, task, yardstick)
}

// BenchmarkReadOnlyWorkers compares the time from a run's start until its 14
// read-only workers are all running with that of one checkout. The aim is at most 2.
func BenchmarkReadOnlyWorkers(b *testing.B) {
	n, r := largeNight(b, gittest.Files{
		".chassis/profiles/list.yaml": strings.Replace(manyWorkers, "[write, shell]", "[read]", 1),
		"worker.sh":                   `note started; flock -s "$BOARD/gate" true; finish`,
	})
	mirror, err := workspace.Open(b.Context(), filepath.Join(n.getenv("CHASSIS_HOME"), "mirrors"), n.repo.Dir)
	must(b, err)
	req := runner.Request{Profile: "list", Worker: ". ./worker.sh", Inputs: map[string]profile.Given{"keys": {Text: "a,b,c,d,e,f,g,h,i,j,k,l,m,n"}}}
	var task, yardstick time.Duration
	for b.Loop() {
		gate, err := turn.Try(filepath.Join(n.board, "gate"))
		must(b, err)
		before := len(n.notes("started"))
		id := n.carry(r, req, func() {
			n.awaitNotes("started", before+14)
			gate.Release()
		})
		last, err := os.Stat(filepath.Join(n.board, "started"))
		must(b, err)
		task += last.ModTime().Sub(n.entries(id, runlog.RunStarted)[0].At)

		dir, commit := filepath.Join(b.TempDir(), "checkout"), n.repo.Head()
		began := time.Now()
		_, err = mirror.Checkout(b.Context(), commit, dir)
		yardstick += time.Since(began)
		must(b, err)
		must(b, workspace.Remove(dir))
	}
	reportRatio(b, task, yardstick)
}

// BenchmarkFloodMemory reports the peak resident memory of the chassis binary,
// or of the largest program that it started. The aim is under 200 MB.
func BenchmarkFloodMemory(b *testing.B) {
	program := filepath.Join(b.TempDir(), "chassis")
	if out, err := exec.Command("go", "build", "-o", program, ".").CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, out)
	}
	const (
		lines   = `yes 'a line of output, such as a build or a test suite prints all night long' | head -c `
		random  = `head -c 4194304 /dev/urandom > a; head -c 4194304 /dev/urandom > b`
		records = `(echo '['; seq -f "{\"$KEY\": %.0f}," 24000; echo '0]') > a; (printf '"%s' $KEY; head -c 4194000 /dev/zero | tr '\0' x; echo '"') > b`
		// The first attempt is refused for its number of values, and the second leaves none.
		numbers = `[ $CHASSIS_ATTEMPT = 1 ] || exit 0; (printf '[0'; yes ,0 | tr -d '\n' | head -c 4194000; echo ']') > a`
	)
	for _, c := range []struct {
		name, does string
		workers    int
	}{
		{"output", lines + "200000000", 1},
		{"short_lines", `yes | head -c 200000000`, 1},
		{"one_line", `head -c 200000000 /dev/zero | tr '\0' x`, 1},
		{"twenty_outputs", lines + `10000000; note came; await came 20`, 20},
		{"artifacts", random, 1},
		{"twenty_artifacts", random + `; note came; await came 20`, 20},
		{"json", records, 1},
		{"twenty_json", records + `; note came; await came 20`, 20},
		{"too_much_json", numbers, 1},
	} {
		b.Run(c.name, func(b *testing.B) {
			var peak int64
			for b.Loop() {
				n := newNight(b, "parallel: 20", gittest.Files{
					"worker.sh":                   `finish; cd "$CHASSIS_OUT"; touch a b; ` + c.does,
					".chassis/profiles/list.yaml": withStageKey(withStageKey(manyWorkers, "artifacts: {a: a, b: b}"), "require: [has(artifacts.a)]"),
				})
				n.program = program
				run := n.start("run", "list", keys(c.workers))
				run.wait(0)
				peak = max(peak, run.cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
			}
			b.ReportMetric(float64(peak)*1024/1e6, "peak-MB")
		})
	}
}
