package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"chassis/domain/audit"
	"chassis/domain/runlog"
	"chassis/runner/workspace/gittest"
	"chassis/web/browsertest"
)

// withGo returns a terminal whose PATH has go too, and none of its neighbours.
func (term terminal) withGo() terminal {
	program, err := exec.LookPath("go")
	must(term.t, err)
	dir := filepath.Join(filepath.Dir(term.getenv("HOME")), "go-only")
	must(term.t, os.Mkdir(dir, 0o755))
	must(term.t, os.Symlink(program, filepath.Join(dir, "go")))
	return term.with("PATH=" + term.getenv("PATH") + ":" + dir)
}

// awaitSlow is await for what comes after a cold build, which may outlast one patience on a busy machine.
func (c *child) awaitSlow(text string) {
	c.t.Helper()
	for deadline := time.Now().Add(5 * patience); !strings.Contains(c.output(), text); {
		select {
		case <-c.ended:
			c.await(text)
		case <-time.After(20 * time.Millisecond):
		}
		if time.Now().After(deadline) || !strings.Contains(c.output(), text) && strings.Contains(c.output(), "The dashboard stays up") {
			c.t.Fatalf("%q never printed %s", c.cmd.Args[1:], text)
		}
	}
}

// startDemo starts the demo with a home and a temporary folder of its own, and signs a phone in.
func startDemo(t testing.TB, addGo func(terminal) terminal) (running *child, phone *browsertest.Browser, temp string) {
	temp = t.TempDir()
	running = addGo(newTerminal(t, temp)).with("CHASSIS_HOME=", "TMPDIR="+temp).start("demo", "--listen", "127.0.0.1:0")
	t.Cleanup(func() {
		_ = running.cmd.Process.Signal(syscall.SIGINT) // only an orderly end removes its databases
		<-running.ended
	})
	phone = browsertest.Launch(t, 390, 844)
	phone.Open(running.await(`signs you in once: (\S+)\n`))
	phone.Wait(`location.pathname.startsWith("/runs/")`)
	return running, phone, temp
}

func TestDemo(t *testing.T) {
	t.Parallel()
	running, phone, temp := startDemo(t, terminal.withWarmGo)
	running.await("a script, and no model")
	page := browsertest.Eval[string](phone, "location.origin + location.pathname")
	id := filepath.Base(page)
	phone.WaitText("Scripted worker")

	running.awaitSlow("Answer it on the page")
	phone.WaitText("Analysts can read customers' password digests")
	// The log and the operator's decisions also link to questions.
	const question = `a.button-primary[href^="/e/"]`
	phone.Wait("document.querySelector('" + question + "') !== null")
	lookAt(t, phone, "run-waiting")
	phone.Follow(question)
	phone.WaitText("+ billing/billing.go")
	phone.WaitText("All three are in billing/.")
	phone.WaitText("before the work that needs them")
	lookAt(t, phone, "question")
	phone.Follow(`[name="choice"][value="approve"]`)
	phone.Open(page + "/repairs")
	running.awaitSlow("The dashboard stays up")
	phone.WaitText("TestRefundsAddUp failed before the fix, and passed after it.")
	phone.WaitText("+REVOKE SELECT ON customers FROM guest;")

	wantTheProof(t, logOf(t, phone, id), fetch(phone, "/api/v1/runs/"+id+"/report?format=json"))
	wantRepaired(t, gittest.At(t, running.await(`repository is (\S+)\.\n`)), "chassis/"+id)
	for _, each := range []struct{ name, path, text string }{
		{"run", "", "48 of 49"},
		{"findings", "/findings", "Only the clone's own set-up makes this reachable."},
		{"downgraded", "/findings?status=dismissed", "In production, analyst cannot"},
		{"repairs", "/repairs", "Mend the billing arithmetic"},
		{"scorecard", "/scorecard", "corroboration, and not a rerun"},
		{"counts", "/gates/2.5", "billing.correctness\nfound: 1 high, 1 medium, 1 low"},
		{"proofs", "/gates/3.8", "prove_tests"},
		{"surfaces", "/surfaces", "The production fact"},
	} {
		phone.Open(page + each.path)
		phone.WaitText(each.text)
		phone.WaitText("Scripted worker")
		lookAt(t, phone, each.name)
	}
	equal(t, "the phone's errors", phone.Errors(), "[]")

	running.await(`^Workers: 2 operators, 1 scoper, 14 investigators \(15 dispatches\), 2 aggregators, 1 finding auditor, 3 fixers\.$`)
	running.await(`^Gates +48 of 49 verified, 0 unverified, 1 not applicable$`)
	running.await(`^Post-execution audit +CLEAN`)
	if lines := strings.Count(running.output(), "\n"); lines > 120 {
		t.Errorf("the story takes %d lines", lines)
	}
	running.signal(syscall.SIGINT)
	running.wait(0)
	left, err := os.ReadDir(temp)
	must(t, err)
	equal(t, "what the demo leaves behind", left, "[]")
	equal(t, "its complaints", running.stderr.String(), "")
}

func fetch(b *browsertest.Browser, path string) string {
	return browsertest.Eval[string](b, fmt.Sprintf(`fetch(%q).then(r => r.ok ? r.text() : Promise.reject(r.status))`, path))
}

// logOf reads a run's log from the API, with the browser's session.
func logOf(t testing.TB, b *browsertest.Browser, id string) (log []runlog.Entry) {
	for {
		var more []runlog.Entry
		must(t, json.Unmarshal([]byte(fetch(b, fmt.Sprintf("/api/v1/runs/%s/log?after=%d", id, len(log)))), &more))
		if log = append(log, more...); len(more) == 0 {
			return log
		}
	}
}

// lookAt checks the page on the phone, and takes its screenshots if they are wanted.
func lookAt(t *testing.T, phone *browsertest.Browser, name string) {
	t.Helper()
	equal(t, "whether "+name+" scrolls sideways", phone.ScrollsSideways(), false)
	if name == "findings" || name == "repairs" || name == "scorecard" {
		equal(t, "what axe finds in "+name, phone.AccessibilityFindings(), "[]")
	}
	if os.Getenv("CHASSIS_TEST_SCREENSHOTS") != "" {
		phone.Resize(1440, 900)
		screenshot(t, phone, name+"-1440")
		phone.Resize(390, 844)
		screenshot(t, phone, name+"-390")
	}
}

// wantTheProof holds a run of the sample, by its log and its JSON report, to each point of the story.
func wantTheProof(t *testing.T, log []runlog.Entry, reportJSON string) {
	t.Helper()
	where := func(match func(runlog.Entry) bool, word func(runlog.Entry) string) (words []string) {
		for _, e := range log {
			if match(e) {
				words = append(words, word(e))
			}
		}
		return words
	}
	outcomes := func(stage string) []string {
		return where(func(e runlog.Entry) bool { return e.Kind == runlog.StageFinished && e.Stage == stage }, func(e runlog.Entry) string { return e.Outcome })
	}
	workers := map[string]int{}
	again := where(func(e runlog.Entry) bool {
		if e.Kind == runlog.WorkStarted && e.WorkKind == runlog.Dispatch && e.Attempt == 1 {
			workers[e.Role]++
		}
		return e.Kind == runlog.WorkStarted && e.WorkKind == runlog.Dispatch && e.Attempt > 1
	}, func(e runlog.Entry) string { return e.Item })
	equal(t, "the workers", workers, "map[aggregator:2 finding_auditor:1 fixer:3 investigator:14 scoper:1]")
	equal(t, "who was dispatched again", again, "[billing.correctness]")
	equal(t, "gate 2.5", outcomes("counts"), "[failed passed]")
	equal(t, "the comparison", outcomes("compare"), "[drift]")
	equal(t, "the proofs", outcomes("proven"), "[passed passed passed]")
	equal(t, "the post-execution audit", outcomes("post_audit"), "[passed]")
	equal(t, "what no rule decided",
		where(func(e runlog.Entry) bool { return e.Kind == runlog.ForkDecided && e.DecidedBy != runlog.Rule },
			func(e runlog.Entry) string { return fmt.Sprint(e.ForkName, " ", e.DecidedBy, " ", e.Outcome) }),
		[]string{"drift_found operator proceed", "merge_or_elevate operator merge", "scope_expansion human approve"})
	equal(t, "the questions to a person",
		where(func(e runlog.Entry) bool { return e.Kind == runlog.ForkEscalated }, func(e runlog.Entry) string { return strings.Join(e.Paths, " ") }),
		[]string{"billing/billing.go billing/limits_test.go"})
	equal(t, "the unverified stages", where(func(e runlog.Entry) bool { return e.Status == runlog.Unverified }, runlog.Entry.Sentence), "[]")
	equal(t, "the skipped stages with no reason",
		where(func(e runlog.Entry) bool { return e.Kind == runlog.StageSkipped && len(e.Reasons) == 0 }, runlog.Entry.Sentence), "[]")
	equal(t, "the terminal", log[len(log)-1].Outcome, "clean_certified")

	var report audit.Report
	must(t, json.Unmarshal([]byte(reportJSON), &report))
	card := report.Scorecard
	equal(t, "raw, merged, closed, dismissed and open findings", []int{card.Raw, card.Findings, card.Closed, card.Dismissed, card.Open}, []int{9, 8, 7, 1, 0})
	for _, f := range report.Findings {
		switch {
		case f.Source == audit.FromDrift:
			equal(t, "the drift", fmt.Sprint(f.Access.Claim, " ", f.Status), "{guest SELECT public.customers} closed")
		case f.Status == audit.Dismissed:
			equal(t, "the dismissed finding", fmt.Sprint(f.Access.Role, " ", f.Verdict, " ", f.Access.ProductionFact != "", " ", len(f.Attempts)), "analyst downgraded true 0")
		}
	}
	equal(t, "whether one finding is drift", slices.ContainsFunc(report.Findings, func(f audit.Finding) bool { return f.Source == audit.FromDrift }), true)
}

func wantRepaired(t *testing.T, shop *gittest.Repo, branch string) {
	t.Helper()
	equal(t, "what the branch changes", strings.Fields(shop.Git("diff", "--name-only", "main", branch)), []string{
		"billing/billing.go", "billing/limits_test.go", "catalog/quoting_test.go", "catalog/search.go",
		"db/migrations/0004_close_guest_access.sql", "orders/orders.go", "orders/owner_test.go",
	})
	equal(t, "the user's checkout", shop.Git("status", "--porcelain"), "")
}

func TestDemoNeedsGo(t *testing.T) {
	t.Parallel()
	refused := newTerminal(t, t.TempDir()).start("demo")
	refused.wait(exitRefused)
	refused.await("The demo needs Go, which this machine lacks")
}

// BenchmarkDemo times the whole demo from a cold start: new clusters, and an empty Go build cache.
// The phone is there throughout, and answers at once. Stages whose work took a second or more are reported.
func BenchmarkDemo(b *testing.B) {
	for b.Loop() {
		running, phone, _ := startDemo(b, terminal.withGo)
		running.awaitSlow("Answer it on the page")
		phone.Open(running.await(`on the page: (\S+)\n`))
		phone.Follow(`[name="choice"][value="approve"]`)
		running.awaitSlow("The dashboard stays up")
		spent := map[string]time.Duration{}
		began := map[int]time.Time{}
		for _, e := range logOf(b, phone, running.await(`clean certified\. The result is on the branch chassis/(\S+)\.\n`)) {
			switch e.Kind {
			case runlog.WorkStarted:
				began[e.Work] = e.At
			case runlog.WorkFinished:
				spent[e.Stage] += e.At.Sub(began[e.Work])
			}
		}
		for stage, d := range spent {
			if d >= time.Second {
				b.ReportMetric(d.Seconds(), "s-in-"+stage)
			}
		}
	}
}
