package reducer_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"chassis/domain"
	"chassis/domain/delivery"
	"chassis/domain/runlog"
	"chassis/domain/state"
)

// careless is a profile with no checks of its own, whose fork lets a test go to any stage at any time.
const careless = `
authority: {deliver: DELIVER}
stages:
  - {id: read, use: contract_read, at: baseline, next: {read: go, invalid: go, withdrawn: go}}
  - id: go
    fork: {question: Where to, options: [read, work, audit, second, tools, approval, push, branch, back, verify, close, end]}
    next:
      read: {to: read, max: 9}
      work: {to: work, max: 9}
      audit: {to: audit, max: 9}
      second: {to: second, max: 9}
      tools: {to: tools, max: 9}
      approval: {to: approval, max: 9}
      back: {to: back, max: 9}
      verify: {to: verify, max: 9}
      push: push
      branch: branch
      close: close
      end: ok
  - {id: work, agent: {prompt: x, tools: [write]}, next: {done: go}}
  - {id: audit, agent: {prompt: x, role: auditor, certifies: pass}, next: {pass: go, object: go}}
  - {id: second, agent: {prompt: x, role: reviewer, certifies: pass}, next: {pass: go, object: go}}
  - {id: tools, agent: {prompt: x, role: capability_auditor}, next: {pass: go, fail: go}}
  - id: approval
    fork: {question: {expr: '"Push " + run.commit'}, options: {approve: {irreversible: true}, deny: {}}}
    next: {approve: go, deny: go}
  - {id: back, use: read_back, next: {contained: go, absent: go}}
  - {id: verify, use: verify, with: {commands: [x]}, next: {passed: go, failed: go}}
  - {id: push, use: push, next: {pushed: ok, moved: bad, refused: bad}}
  - {id: branch, use: push_branch, next: {pushed: ok, refused: bad}}
  - id: close
    use: issue_close
    with: {ref: "github:a/b#1", version: v1, commit: {expr: run.commit}}
    next: {closed: ok, refused: bad}
`

func contractOf(version, disposition string) reply {
	return returns(`{"outcome":"read","ref":"github:a/b#1","version":%q,"delivery":%q}`, version, disposition)
}

// walk takes a careless run through steps, each a stage or STAGE:OUTCOME.
func walk(t *testing.T, disposition, steps string) *world {
	w := start(t, strings.Replace(careless, "DELIVER", disposition, 1))
	w.finish("read", contractOf("v1", disposition))
	for i, step := range strings.Fields(steps) {
		stage, outcome, _ := strings.Cut(step, ":")
		w.answer(stage)
		switch head := w.s.Commit(); stage {
		case "work":
			w.finish(stage, says("done").writing("file"+strings.Repeat("x", i)))
		case "read":
			w.finish(stage, contractOf("v2", outcome))
		case "approval":
			w.want("the question", w.question().Text, "Push "+string(head))
			w.answer(outcome)
		case "push", "branch", "close":
		default:
			w.finish(stage, returns(`{"outcome":%q,"commit":%q,"tip":%[2]q}`, outcome, head))
		}
	}
	return w
}

func TestNoProfileCanWriteWithoutAuthorityAuditAndApproval(t *testing.T) {
	const direct, human, pull = "direct_main_required", "human_approval_required", "pull_request_required"
	for _, tc := range []struct{ disposition, steps, refusal string }{
		{direct, "work audit:pass push", ""},
		{direct, "work push", "no current audit"},
		{direct, "work audit:object push", "no current audit"},
		{direct, "work audit:pass work push", "no current audit"},
		{direct, "work second:object audit:pass push", "no current audit"},
		{direct, "work audit:pass read:" + direct + " push", "no current audit"},
		{direct, "work read:" + human + " audit:pass push", "no person has approved"},
		{direct, "work audit:pass branch", "authority to deliver is " + direct},
		{"candidate_only", "work audit:pass push", "authority to deliver is candidate_only"},
		{pull, "work audit:pass branch", ""},
		{pull, "work audit:pass push", "authority to deliver is " + pull},
		{pull, "work read:" + direct + " audit:pass push", "the contract asks for " + direct},
		{human, "work audit:pass approval:approve push", ""},
		{human, "work audit:pass push", "no person has approved"},
		{human, "work audit:pass approval:deny push", "no person has approved"},
		{human, "work approval:approve audit:pass push", "no person has approved"},
		{human, "work audit:pass approval:approve work audit:pass push", "no person has approved"},
		{direct, "work audit:pass back:contained verify:passed close", ""},
		{direct, "work audit:pass close", "has not been read back"},
		{direct, "work audit:pass back:absent verify:passed close", "has not been read back"},
		{direct, "work audit:pass verify:passed back:contained close", "has not been read back"},
		{direct, "work audit:pass back:contained verify:failed close", "has not been read back"},
		{direct, "work read:" + direct + " audit:pass back:contained verify:passed close", "at the version that was audited"},
	} {
		t.Run(tc.disposition+" "+tc.steps, func(t *testing.T) {
			w := walk(t, tc.disposition, tc.steps)
			last := w.log[len(w.log)-1]
			if tc.refusal == "" {
				w.want("the last entry", []any{last.Kind, last.Commit, last.Role != ""}, []any{runlog.WriteIntended, w.s.Commit(), true})
			} else if w.s.Ending == nil || !strings.Contains(w.s.Ending.Reasons[0].Sentence(), tc.refusal) {
				w.fail("want the refusal %q", tc.refusal)
			}
		})
	}
}

func TestVerdictsAreThoseOfTheCurrentContract(t *testing.T) {
	w := walk(t, "candidate_only", "work second:object read:candidate_only tools:fail audit:object audit:pass")
	var got []any
	for _, v := range delivery.Verdicts(w.def.Profile, w.s) {
		got = append(got, v.Kind, v.Version, v.Passed)
	}
	w.want("the verdicts", fmt.Sprint(got), "[capability_audit v2 false audit v2 true]")
}

func TestAPushWithNoClearEndIsNotCalledUnintegrated(t *testing.T) {
	w := walk(t, "direct_main_required", "work audit:pass push")
	w.want("before", delivery.Of(w.def.Profile, w.s).Headline, "verified, not integrated")
	for range 3 {
		w.finish("push", fails(domain.TimedOut))
	}
	w.want("after", delivery.Of(w.def.Profile, w.s).Headline, "verified, integration not confirmed")
}

func TestAPolledActionBacksOffAndSpendsNothing(t *testing.T) {
	w := start(t, `stages: [{id: a, use: pull_read, with: {number: 1}, poll: {while: open, every: 20s, up_to: 40s}, next: {merged: ok, closed: bad}}]`)
	var waits []time.Duration
	for _, r := range []reply{says("open"), says("open"), fails(domain.Outage), fails(domain.Quota), fails(domain.Outage), fails(domain.Outage), says("open")} {
		w.finish("a", r)
		w.send(runlog.TakenOver)
		w.want("waiting on", *w.summary().WaitingOn, state.OnRemote)
		waits = append(waits, w.sleep())
	}
	w.want("the waits", fmt.Sprint(waits), "[20s 30s 1m0s 2m0s 4m0s 8m0s 40s]")
	w.finish("a", says("merged"))
	w.wantEnd("ok")
}

func TestAWriteLooksAtTheWatchedActionAgainAfterAPause(t *testing.T) {
	w := start(t, `
watch: {stage: read, to: bad}
stages:
  - {id: read, use: contract_read, next: {read: write, invalid: bad, withdrawn: bad}}
  - {id: write, use: issue_create, with: {title: t, body: b, key: k}, next: {created: ok, unclear: bad, refused: bad}}
`)
	w.finish("read", contractOf("v1", "candidate_only"))
	w.launch("write")
	w.send(runlog.Paused)
	w.finish("write", contractOf("v1", "candidate_only"))
	w.send(runlog.Resumed)
	w.want("the next work", w.work("write").Kind, runlog.Watch)
}
