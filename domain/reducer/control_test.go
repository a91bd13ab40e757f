package reducer_test

import (
	"testing"
	"time"

	"chassis/domain"
	"chassis/domain/profile"
	"chassis/domain/runlog"
	"chassis/domain/state"
)

// controlled needs a stage that the input can skip.
func controlled(control, skip string) string {
	return `
control: {` + control + `}
authority: {write: [src/**], spend: 5}
stages:
  - {id: first, require: ['true'], skip: {when: '` + skip + `', to: work}, next: {passed: work, failed: bad}}
  - {id: work, agent: {prompt: Work., tools: [write]}, needs: [first], retries: 1, next: {done: ok, exhausted: bad, error: invalidated}}`
}

// TestControlFork meets each fork by default, tightened by the profile, and tightened by its kill switch.
func TestControlFork(t *testing.T) {
	for _, tc := range []struct {
		fork    profile.ControlFork
		replies []reply
		// then is where the run is after the default, or its terminal.
		then string
	}{
		{profile.ResultInvalid, []reply{says("perhaps")}, "work"},
		{profile.EvidenceRefused, []reply{says("done").writing("docs/x")}, "work"},
		{profile.RetryUnchanged, []reply{says("perhaps"), says("perhaps")}, "bad"},
		{profile.RetriesExhausted, []reply{says("perhaps"), says("maybe")}, "bad"},
		{profile.PrerequisiteMissing, nil, "invalidated"},
		{profile.ProviderUnavailable, []reply{fails(domain.Quota)}, "work:held"},
		{profile.SpendExceeded, []reply{fails(domain.Crashed).costing(5)}, "work:asking"},
		{profile.ScopeExpansion, []reply{asksFor("docs/**")}, "work:asking"},
	} {
		name := string(tc.fork)
		meet := func(t *testing.T, control string, off ...string) *world {
			w := startWith(t, controlled(control, map[bool]string{true: "true", false: "false"}[tc.replies == nil]), defaultConfig, off...)
			for _, r := range tc.replies {
				w.finish("work", r)
			}
			return w
		}
		wantDefault := func(w *world) {
			if w.s.Closed() {
				w.wantEnd(tc.then)
			} else {
				w.wantAt(tc.then)
			}
		}
		t.Run(name, func(t *testing.T) {
			w := meet(t, name+": stop")
			w.wantEnd("elevated")
			w.wantCause(runlog.RunClosed, runlog.Stopped)

			w = meet(t, "")
			wantDefault(w)
			if tc.then == "work:asking" {
				w.wantAsked(name, runlog.Human)
				return
			}
			w.want("the fork decided", w.last(runlog.ForkDecided).ForkName, name)

			w = meet(t, name+": human")
			w.wantAsked(name, runlog.Human)
			w.answer(state.Continue)
			wantDefault(w)

			w = meet(t, "", "fork:"+name)
			w.wantAsked(name, runlog.Operator)
			w.finish("work", chooses(state.Continue))
			wantDefault(w)

			w = meet(t, name+": operator", "operator")
			w.wantAsked(name, runlog.Human)
			w.answer(state.Stop)
			w.wantEnd("elevated")
		})
	}
}

func TestInvariant6AProvidersOutageBacksOffAndSpendsNothing(t *testing.T) {
	w := start(t, working)
	for _, minutes := range []time.Duration{1, 2, 4, 8, 16, 32, 64, 120, 120} {
		w.finish("work", fails(domain.Outage))
		w.want("waiting on", *w.summary().WaitingOn, state.OnProvider)
		w.want("wait", w.sleep(), minutes*time.Minute)
	}
	w.want("effort", w.s.Visits[0].Effort, state.Effort{Retries: 2})

	quota := fails(domain.Quota)
	quota.report.Failure.RetryAt = w.now.Add(5 * time.Hour)
	deferred := w.finished(w.work("work"), quota)
	deferred.Kind = runlog.WorkDeferred
	w.do(deferred)
	w.want("wait", w.sleep(), 5*time.Hour)
	w.want("dispatches", w.summary().Dispatches, 9)

	w.finish("work", says("perhaps"))
	w.finish("work", fails(domain.SignedOut))
	w.want("wait after a result", w.s.Effects().WakeAt.Sub(w.now), time.Minute)
	w.send(runlog.Resumed)
	w.wantAt("work")
}

func TestAResetTimeThatHasPassedCausesNoBusyLoop(t *testing.T) {
	w := start(t, working)
	quota := fails(domain.Quota)
	quota.report.Failure.RetryAt = w.now.Add(-time.Hour)
	for range 6 {
		w.finish("work", quota)
	}
	w.wantAt("work:held")
}

func TestAnUnansweredControlForkIsNotAskedForEver(t *testing.T) {
	w := start(t, `
expires: 1h
control: {retries_exhausted: human}
stages: [{id: ask, fork: {question: Q, options: [go]}, next: {go: ok, expired: {to: ask, max: 1}}}]`)
	w.sleep()
	w.sleep()
	w.wantEnd("elevated")
}
