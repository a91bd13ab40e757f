package reducer_test

import (
	"testing"

	"chassis/domain"
	"chassis/domain/runlog"
	"chassis/domain/state"
)

// repairing is a check, a worker whose report is recounted, and the check again.
const repairing = `
authority: {write: [src/**]}
stages:
  - {id: test, run: make test, next: {passed: ok, failed: repair}}
  - id: repair
    agent: {role: fixer, prompt: Repair it., tools: [write]}
    artifacts: {report: report.json}
    require: ['result.outcome != "done" || size(artifacts.report) == result.count']
    next: {done: retest, cannot: bad}
  - {id: retest, run: make test, next: {passed: ok, failed: {to: repair, max: 2}}}
`

// working is one worker that may write.
const working = `
authority: {write: [src/**]}
stages: [{id: work, agent: {prompt: Work., tools: [write]}, next: {done: ok, cannot: bad}}]
`

func repaired(count int) reply {
	return returns(`{"outcome":"done","count":%d}`, count).leaving(`["a"]`)
}

func atRepair(t *testing.T) *world {
	t.Helper()
	w := start(t, repairing)
	w.finish("test", exits(1))
	return w
}

func TestACommandsOutcome(t *testing.T) {
	const plain = "stages: [{id: test, run: make, next: {passed: ok, failed: bad}}]"
	const own = "stages: [{id: test, run: make, next: {clean: ok, dirty: bad}}]"
	const checked = "stages: [{id: test, run: make, artifacts: {report: r.json}, require: [artifacts.report.n > 0], next: {passed: ok, failed: bad}}]"
	const leaves = "stages: [{id: test, run: make, artifacts: {report: r.json}, next: {passed: ok, failed: bad}}]"
	for _, tc := range []struct {
		name, yaml string
		reply      reply
		terminal   string
		cause      runlog.Cause
	}{
		{"exit 0", plain, exits(0), "ok", ""},
		{"exit 125", plain, exits(125), "bad", ""},
		{"passed with exit 1", plain, says("passed").exiting(1), "elevated", runlog.Contradiction},
		{"failed with exit 0", plain, says("failed"), "elevated", runlog.Contradiction},
		{"a result that is prose", plain, returns("All good"), "elevated", runlog.ResultUnreadable},
		{"an outcome of its own", own, says("clean"), "ok", ""},
		{"no result where one is due", own, exits(0), "elevated", runlog.ResultUnreadable},
		{"requirement holds", checked, exits(0).leaving(`{"n":1}`), "ok", ""},
		{"requirement is false", checked, exits(0).leaving(`{"n":0}`), "bad", runlog.CheckFailed},
		{"requirement cannot be evaluated", checked, exits(0), "elevated", runlog.NotEvaluable},
		{"artifact missing", leaves, exits(0), "elevated", runlog.ArtifactMissing},
		{"artifact not JSON", leaves, exits(0).leaving("{"), "elevated", runlog.ArtifactUnreadable},
		{"a failure needs no artifact", leaves, exits(1), "bad", ""},
	} {
		t.Run(tc.name, func(t *testing.T) {
			w := start(t, tc.yaml)
			w.finish("test", tc.reply)
			w.wantEnd(tc.terminal)
			if tc.cause != "" {
				w.wantCause(runlog.RunClosed, tc.cause)
			}
		})
	}
}

func TestAMissingProgramNeitherPassesNorFails(t *testing.T) {
	w := start(t, "stages: [{id: test, run: make, next: {passed: bad, failed: ok}}]")
	for _, status := range []int{127, 137, -1} {
		w.finish("test", exits(status))
	}
	w.wantEnd("elevated")
}

func TestAPureGate(t *testing.T) {
	for check, terminal := range map[string]string{"[1 < 2]": "ok", "[1 < 2, 2 < 1]": "bad", "[2 < 1, 1 / run.dispatches == 1]": "elevated"} {
		start(t, "stages: [{id: gate, require: "+check+", next: {passed: ok, failed: bad}}]").wantEnd(terminal)
	}
}

func TestWorkGetsItsValuesAsData(t *testing.T) {
	w := start(t, `
inputs: {name: {type: string, default: "$(reboot)"}}
stages:
  - {id: look, use: recall, with: {key: {expr: inputs.name}}, next: {found: test, missing: bad}}
  - {id: test, run: make, env: {V: {expr: stages.look.result.value}}, next: {passed: ok, failed: bad}}`)
	w.want("values", string(w.store[w.work("look").Values].Content), `{"with":{"key":"$(reboot)"}}`)
	w.finish("look", returns(`{"outcome":"found","value":"a; b"}`))
	w.want("values", string(w.store[w.work("test").Values].Content), `{"command":"make","env":{"V":"a; b"}}`)
}

func TestAProviderIsNeverGuessed(t *testing.T) {
	w := startWith(t, working, "")
	w.wantEnd("elevated")
	w.wantCause(runlog.RunClosed, runlog.NoProvider)

	w = startWith(t, working, "provider: claude\nroles: {worker: 'codex:big'}")
	w.want("provider", w.work("work").Provider+" "+w.work("work").Model, "codex big")
}

func TestNeeds(t *testing.T) {
	const rest = `
  - {id: work, agent: {prompt: Work., tools: [write]}, next: {done: last}}
  - {id: last, require: ['true'], needs: [first], next: {passed: ok, failed: bad}}`
	for _, tc := range []struct {
		name, first string
		writes      []string
		cause       runlog.Cause
	}{
		{"the same commit", "", nil, ""},
		{"another commit", "", []string{"a"}, runlog.NeedStale},
		{"pinned to the baseline", "at: baseline,", []string{"a"}, ""},
		{"skipped", "skip: {when: 'true', to: work},", nil, runlog.NeedMissing},
	} {
		t.Run(tc.name, func(t *testing.T) {
			w := start(t, "stages:\n  - {id: first, "+tc.first+" require: ['true'], next: {passed: work, failed: bad}}"+rest)
			w.finish("work", says("done").writing(tc.writes...))
			if tc.cause == "" {
				w.wantEnd("ok")
				return
			}
			w.wantEnd("elevated")
			w.wantCause(runlog.RunClosed, tc.cause)
		})
	}
}

func TestEvidenceIsStaleOnceWhatItReadHasChanged(t *testing.T) {
	for name, reader := range map[string]string{
		"a gate":       "require: [stages.plan.result.n > 0], next: {passed: {to: plan, max: 1}, failed: bad}",
		"nested items": "for_each: {in: [a]}, stages: [{id: in, require: [stages.plan.result.n > 0], next: {passed: item_done, failed: item_failed}}], next: {all: {to: plan, max: 1}, some: bad, none: bad}",
	} {
		t.Run(name, func(t *testing.T) {
			w := start(t, `
stages:
  - {id: plan, agent: {prompt: Plan.}, next: {draft: reader, final: last}}
  - {id: reader, `+reader+`}
  - {id: last, require: ['true'], needs: [reader], next: {passed: ok, failed: bad}}`)
			w.finish("plan", returns(`{"outcome":"draft","n":1}`))
			w.want("current", w.s.Current(w.def.Profile, state.Root, "reader", w.s.Commit()), true)
			w.finish("plan", returns(`{"outcome":"final","n":2}`))
			w.wantEnd("elevated")
			w.wantCause(runlog.RunClosed, runlog.NeedStale)
		})
	}
}

func TestAStageAtTheBaselineMayNeedEvidenceAboutTheHead(t *testing.T) {
	w := start(t, `
stages:
  - {id: work, agent: {prompt: Work., tools: [write]}, next: {done: before}}
  - {id: before, run: make, at: baseline, needs: [work], next: {passed: bad, failed: ok}}`)
	head := w.finish("work", says("done").writing("a"))
	w.want("commit checked", w.work("before").Commit, w.s.Baseline)
	w.finish("before", exits(1))
	w.wantEnd("ok")
	w.want("head", w.s.Commit(), head)
}

func TestGatesAreCountedByTheirLatestVisit(t *testing.T) {
	w := start(t, `
stages:
  - {id: a, gate: "1", run: make, next: {passed: b, failed: b}}
  - {id: b, gate: "1", run: make, next: {passed: c, failed: c}}
  - {id: c, run: make, skip: {when: 'true', reason: No linter, to: d}, next: {passed: d, failed: d}}
  - {id: d, require: [1 / run.dispatches == 1], next: {passed: e, failed: e, error: e}}
  - {id: e, run: make, next: {passed: ok, failed: {to: a, max: 1}}}`)
	w.finish("a", exits(0))
	w.want("gates", w.summary().Gates, state.GateCounts{Total: 4})
	w.finish("b", exits(1))
	w.want("gates", w.summary().Gates, state.GateCounts{Total: 4, Verified: 1, NotApplicable: 1, Unverified: 1})
	w.finish("e", exits(1))
	w.want("gates", w.summary().Gates, state.GateCounts{Total: 4, Verified: 1, NotApplicable: 1, Unverified: 1})
	w.send(runlog.CancelRequested)
	w.want("gates", w.summary().Gates, state.GateCounts{Total: 4, Verified: 1, NotApplicable: 1, Unverified: 2})
}

func TestAGateThatIsLeftHalfWayIsUnverified(t *testing.T) {
	w := start(t, `
stages:
  - {id: a, gate: both, run: make, next: {passed: b, failed: bad}}
  - {id: b, gate: both, run: make, next: {passed: ok, failed: bad}}`)
	w.launch("a")
	w.send(runlog.Paused)
	w.finish("a", exits(0))
	w.send(runlog.CancelRequested)
	w.want("gates", w.summary().Gates, state.GateCounts{Total: 1, Unverified: 1})
}

func TestAnEdgeIsPassedAtMostMaxTimes(t *testing.T) {
	w := atRepair(t)
	for range 3 {
		w.want("feedback", w.told("repair"), "evidence")
		w.finish("repair", repaired(1).writing("src/a"))
		w.finish("retest", exits(1))
	}
	w.wantEnd("elevated")
	w.wantCause(runlog.RunClosed, runlog.PassesUsed)
	w.want("commits kept", len(w.git[w.s.Commit()].holds), 4)
}

func TestAWorkerThatCrashesGetsThreeAttempts(t *testing.T) {
	w := start(t, working)
	for i, kind := range []domain.FailureKind{domain.Crashed, domain.Interrupted, domain.TimedOut, domain.Silent} {
		w.want("attempt", w.work("work").Attempt, i+1)
		r := says("done").writing("src/a")
		r.report = fails(kind).report
		w.finish("work", r)
	}
	w.wantEnd("elevated")
	w.wantFiles()
}

func TestPauseLetsStartedWorkFinish(t *testing.T) {
	w := start(t, repairing)
	w.launch("test")
	w.send(runlog.Paused)
	w.wantRefusal(runlog.Event{Kind: runlog.Paused}, domain.Stale)
	w.finish("test", exits(1))
	w.wantAt("repair:ready")
	w.wantRefusal(runlog.Event{Kind: runlog.StageStarted, Visit: w.s.Visits[0].ID}, domain.Stale)
	w.want("waiting on", *w.summary().WaitingOn, state.OnPause)
	w.send(runlog.Resumed)
	w.send(runlog.Paused)
	w.wantRefusal(started(w.work("repair")), domain.Stale)
	w.want("manual resumes", w.summary().ManualResumes, 1)
}

func TestCancelKeepsAcceptedCommitsAndRefusesLateWork(t *testing.T) {
	w := atRepair(t)
	w.finish("repair", repaired(1).writing("src/a"))
	late := w.finished(w.launch("retest"), exits(0))
	w.send(runlog.CancelRequested)
	w.wantRefusal(late, domain.Stale)
	w.wantRefusal(runlog.Event{Kind: runlog.CancelRequested}, domain.RunClosed)
	w.wantEnd("cancelled")
	w.want("branch", *w.summary().Branch, "chassis/r1")
}

func TestARunWhoseBranchDoesNotArriveIsNoSuccess(t *testing.T) {
	elsewhere := reply{report: runlog.Report{Commit: "elsewhere"}}
	for name, r := range map[string]reply{"it fails": fails(domain.Crashed), "it is read back elsewhere": elsewhere} {
		t.Run(name, func(t *testing.T) {
			w := start(t, working)
			w.finish("work", says("done").writing("src/a"))
			w.want("terminal before the handover", w.summary().Terminal, (*string)(nil))
			handoff := started(w.work("handover"))
			handoff.Launch.Handoff = "/folder"
			w.wantRefusal(handoff, domain.Invalid)
			for range 3 {
				w.finish("handover", r)
			}
			w.wantEnd("elevated")
			w.wantCause(runlog.RunClosed, runlog.BranchFailed)
			w.want("branch", w.summary().Branch, (*string)(nil))
		})
	}
}
