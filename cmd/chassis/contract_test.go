package main

import (
	"path/filepath"
	"strings"
	"testing"

	"chassis/domain/runlog"
	"chassis/domain/state"
	"chassis/runner/tracker/githubtest"
	"chassis/runner/workspace"
	"chassis/runner/workspace/gittest"
)

func TestContractIsCorrectedAuditedAgainAndDelivered(t *testing.T) {
	t.Parallel()
	s := newContractJob(t, "direct_main_required", `
worker() { case $CHASSIS_ATTEMPT in 1) echo draft > src/r;; 2) ;; *) echo right > src/r;; esac; finish; }
auditor() { if grep -q right src/r; then pass; else note audited "$CHASSIS_COMMIT"; verdict request_changes "" '"Put it right."'; fi; }`,
		"installed: git rev-parse --short HEAD")
	s.moveMain(gittest.Files{"theirs": "not yet fetched"})
	s.repo.Commit(gittest.Files{"src/unpushed": "only here"})

	printed := s.begin(fromIssue).wait(0)
	run := s.deliveredAndClosed()
	audited := s.notes("audited")
	s.same("the audits", []any{len(audited), audited[0] != audited[1], audited[1]}, []any{2, true, run.Commit})
	s.same("main", []any{s.origin.Head(), s.pushes(), s.origin.Git("log", "-1", "--format=%s")}, []any{run.Commit, 1, "Add a file"})
	s.same("main's files", s.origin.Git("ls-tree", "-r", "--name-only", "main", "src", "theirs"), "src/file\nsrc/r\ntheirs")
	s.same("the writes", s.intents(), []string{"delivery_adapter", "closure_adapter"})
	var roles []string
	for _, rung := range run.Delivery.Rungs {
		roles = append(roles, rung.Role)
		s.same("the proof of "+string(rung.State), []any{rung.Commit, rung.Evidence != ""}, []any{run.Commit, true})
	}
	s.same("the roles", roles, []string{"worker", "auditor", "delivery_adapter", "integration_auditor", "closure_adapter"})
	s.holds("the report", printed, "the auditor requested changes, and nothing was changed",
		"a candidate exists", "main contains it", "the issue is closed", "installed: commit "+run.Commit.Short())
	s.run(0, "verify", "r")

	again := s.summary(1, "run", "contract", fromIssue)
	s.same("a run on the closed issue", []any{again.Terminal, again.Dispatches}, []any{"invalidated", 0})
}

func TestACleanReviewChangesNothingAndPasses(t *testing.T) {
	t.Parallel()
	s := newContractJob(t, "direct_main_required", "worker() { finish; }")
	s.holds("the report", s.begin(fromFile).wait(0), "with nothing changed", "there is no issue to close", "installation not checked")
	s.stands("delivered", state.Integrated, "main contains it", "open")
	s.same("pushes", s.pushes(), 0)
}

func TestAnAuditOfAnotherCommitOrWithEditsCertifiesNothing(t *testing.T) {
	t.Parallel()
	s := newContractJob(t, "direct_main_required", `
auditor() { if [ "$CHASSIS_ATTEMPT" = 1 ]; then echo mine > src/r; pass; else verdict pass "$(git rev-parse HEAD~)"; fi; }`)
	// In a sandbox the edit itself would fail.
	s.night = s.with("CHASSIS_SANDBOX=none")
	printed := s.begin(fromIssue).wait(1)
	s.holds("the log", printed, "src/r was changed by a role that may only read", "An audit counts only for the commit that it was given")
	s.stands("not_delivered", state.CandidateProduced, "a candidate exists, not verified", "open")
	s.same("pushes", s.pushes(), 0)
}

func TestMainMovesBetweenAuditAndPush(t *testing.T) {
	t.Parallel()
	s := newContractJob(t, "human_approval_required", "")
	s.moveMain(gittest.Files{"theirs": "old"})
	first := s.contract(3, fromIssue, "--no-wait").Commit
	s.moveMain(gittest.Files{"theirs": "new"})
	s.holds("the first question", s.answer("approve"), string(first))

	second := s.summary(3, "resume", "r", "--no-wait").Commit
	s.same("the approval of one commit pushes no other", []any{s.pushes(), second != first}, []any{0, true})
	s.holds("the second question", s.answer("approve"), string(second))
	// The user's repository has neither the baseline nor what the rebased commit builds on.
	must(t, workspace.Remove(filepath.Join(s.getenv("CHASSIS_HOME"), "mirrors")))
	s.run(0, "resume", "r")
	s.deliveredAndClosed()
	s.same("the audits", s.notes("audited"), []any{first, second})
	s.same("main", []any{s.origin.Head(), s.origin.Git("show", "main:theirs"), s.origin.Git("rev-list", "--merges", "main")}, []any{second, "new", ""})
	s.run(0, "verify", "r")
}

func TestSiblingsEndUpOnMainOrSayThatTheyDidNot(t *testing.T) {
	t.Parallel()
	// All three have a candidate before any is audited. The runs a and b write the same file.
	s := newContractJob(t, "direct_main_required", `
worker() { if [ "$CHASSIS_RUN" = c ]; then echo c > src/c; else echo "$CHASSIS_RUN" > src/file; fi; finish; }
auditor() { note ready; await ready 3; pass; }`)
	var owners []*child
	for _, id := range []string{"a", "b", "c"} {
		owners = append(owners, s.start("run", "contract", fromFile, "--id", id))
	}
	owners[2].wait(0)
	owners[0].await("^Delivery: ")
	owners[1].await("^Delivery: ")
	winner := s.origin.Git("show", "main:src/file")
	loser := map[string]string{"a": "b", "b": "a"}[winner]
	s.same("c's file", s.origin.Git("show", "main:src/c"), "c")
	s.same("the winner", s.summary(0, "show", winner).Terminal, "delivered")
	s.holds("the other's report", s.run(0, "show", loser), "Not done", "verified, not integrated", "src/file conflicts with what main now holds")
}

func TestVerifiedButNotIntegrated(t *testing.T) {
	t.Parallel()
	t.Run("a protected branch", func(t *testing.T) {
		s := newContractJob(t, "direct_main_required", "")
		s.origin.Hook("pre-receive", "echo 'GH006: Protected branch update failed' >&2; exit 1")
		s.holds("the report", s.begin(fromIssue).wait(1), "GH006")
		s.notIntegrated()
		s.same("other ways tried", []int{s.pushes(), s.github.Requests(githubtest.OpenPull)}, []int{0, 0})

		s.github.Protect("main")
		s.holds("a run that can see it", s.run(1, "run", "contract", fromIssue), "main is protected", "Dispatches  none")
	})
	t.Run("a denial", func(t *testing.T) {
		s := newContractJob(t, "human_approval_required", "")
		s.contract(3, fromIssue, "--no-wait")
		s.answer("deny")
		s.holds("the report", s.run(1, "resume", "r"), "its delivery was denied")
		s.notIntegrated()
	})
	t.Run("an expired approval", func(t *testing.T) {
		s := newContractJob(t, "human_approval_required", "")
		s.holds("the report", s.begin(fromIssue, "--input=approval_expires=50ms").wait(1), "the request for approval expired")
		s.notIntegrated()
	})
}

func TestAChangedContractVoidsTheAuditAndTheApproval(t *testing.T) {
	t.Parallel()
	s := newContractJob(t, "human_approval_required", "")
	s.contract(3, fromFile, "--no-wait")
	s.moveMain(gittest.Files{"contract.md": strings.Replace(contractText("direct_main_required"), `"src/**"`, `"src/**", "docs/**"`, 1)})
	s.answer("approve")

	run := s.summary(3, "resume", "r", "--no-wait")
	s.same("on the old audit", []any{run.Delivery.State, len(s.intents()), run.Dispatches}, []any{state.CandidateProduced, 0, 2})
	s.holds("the question", s.answer("accept"), "Its scope adds docs/**", "direct_main_required, in place of human_approval_required")
	s.run(0, "resume", "r")
	s.stands("delivered", state.Integrated, "main contains it", "open")
	s.same("audits: the old, the new, and the rebased", len(s.notes("audited")), 3)
}

func TestAnIssueThatChangesInMidRun(t *testing.T) {
	t.Parallel()
	s := newContractJob(t, "direct_main_required", `auditor() { note auditing; await "go$CHASSIS_ATTEMPT"; pass; }`)
	owner := s.begin(fromIssue)
	s.awaitNotes("auditing", 1)
	edited := strings.Replace(contractText("direct_main_required"), "It is there", "It is still there", 1)
	s.github.Edit(1, "reporter", edited)
	s.note("go1")

	s.awaitNotes("auditing", 2)
	s.same("pushes on the old audit", s.pushes(), 0)
	s.github.Edit(1, "reporter", strings.NewReplacer("- It", "* [x] It", "Objective", "OBJECTIVE", "\n", "\r\n").Replace(edited))
	s.note("go2")
	owner.wait(0)
	s.deliveredAndClosed()
	s.same("changes, of which a ticked box is none", len(s.entries("r", runlog.WatchChanged)), 1)
}

func TestABadContractIsRefusedBeforeAnyDispatch(t *testing.T) {
	t.Parallel()
	s := newContractJob(t, "merge_required", "")
	good := contractText("direct_main_required")
	s.holds("a file", s.run(1, "run", "contract", fromFile), "contract.md:4", `"merge_required" is retired`, "Dispatches  none")
	s.holds("no file", s.run(1, "run", "contract", "--input=contract=none.md"), "There is no contract none.md on main at origin")
	s.holds("no input", s.run(1, "run", "contract"), "give either the input contract or the input card")
	s.holds("a local commit", s.start("run", "contract", fromFile, "--ref=HEAD").await("starts from.*"), "default branch of origin")
	for want, text := range map[string]string{
		"on-goals":             strings.Replace(good, "## Non-goals\nNone.\n", "", 1),
		".github/workflows/**": strings.Replace(good, "src/**", ".github/workflows/**", 1),
	} {
		s.github.Edit(1, "reporter", text)
		s.holds("an issue", s.run(1, "run", "contract", fromIssue), want, "invalidated", "Dispatches  none")
	}
}

func TestAnEditAfterTheLabelIsAnEscalationUnlessAListedPersonMadeIt(t *testing.T) {
	t.Parallel()
	s := newContractJob(t, "candidate_only", "")
	labelled := []string{fromIssue, "--no-wait", "--input=authorised=" + strings.Repeat("0", 64), "--input=authorised_by=lead"}
	s.github.Label(1, "lead", "chassis")
	s.github.Edit(1, "deputy", strings.Replace(contractText("candidate_only"), "a file", "one file", 1))
	s.contract(0, labelled...)
	run := s.stands("candidate_only", state.CandidateVerified, "verified, not integrated", "open")
	s.same("the branch", []any{s.repo.Git("rev-parse", "chassis/r"), s.pushes()}, []any{run.Commit, 0})

	s.github.Edit(1, "stranger", contractText("direct_main_required"))
	run = s.summary(3, append([]string{"run", "contract"}, labelled...)...)
	s.same("dispatches", run.Dispatches, 0)
	s.holds("the question", run.Escalation.Question, "not the text that was authorised", "direct_main_required")
}

func TestAPullRequestWaitsForAPersonThroughRestartsAndLimits(t *testing.T) {
	t.Parallel()
	s := newContractJob(t, "pull_request_required", "")
	run := s.contract(3, fromIssue, "--no-wait")
	s.same("waiting", []any{run.WaitingOn, run.Delivery.State, run.Delivery.PullRequest != ""}, []any{"remote", state.IntegrationPending, true})
	s.same("origin", []any{s.origin.Git("rev-parse", "chassis/r"), s.origin.Head()}, []any{run.Commit, run.Baseline})
	for range 4 {
		s.github.Limit(githubtest.ReadPull, 429, 3600)
		s.same("under a rate limit", s.summary(3, "resume", "r", "--no-wait").Active[0].Hold.Kind, "quota")
	}
	s.moveMain(gittest.Files{"theirs": "new"})
	squashed, err := s.github.Squash(2)
	must(t, err)
	s.run(0, "resume", "r")
	run = s.deliveredAndClosed()
	s.same("the commit on main", run.Delivery.Rungs[3].Commit, squashed)
	s.same("pull requests and dispatches", []int{s.github.Writes(githubtest.OpenPull), run.Dispatches}, []int{1, 2})
	s.run(0, "verify", "r")
}

func TestVerificationThatFailsOnMainLeavesTheIssueOpen(t *testing.T) {
	t.Parallel()
	s := newContractJob(t, "pull_request_required", "")
	s.contract(3, fromIssue, "--no-wait")
	s.moveMain(gittest.Files{"src/broken": "by someone else"})
	_, err := s.github.Merge(2)
	must(t, err)
	s.run(1, "resume", "r")
	s.stands("not_delivered", state.IntegrationPending, "main contains it, not verified there", "open")
}

func TestAFailedCapabilityAuditStartsNoWork(t *testing.T) {
	t.Parallel()
	s := newContractJob(t, "direct_main_required", `capability_auditor() { leave result '{"outcome": "fail", "missing": ["a compiler"]}'; }`)
	run := s.contract(1, fromFile, "--input=capability_audit=true")
	s.same("the run", []any{run.Terminal, run.Dispatches, run.Delivery.Headline}, []any{"not_delivered", 1, "no candidate"})
}

func TestTheContractFileIsProtectedAndAShrunkenScopeIsUndone(t *testing.T) {
	t.Parallel()
	s := newContractJob(t, "candidate_only", `
worker() { case $CHASSIS_ATTEMPT in 1) echo mine > contract.md;; 2) echo x > src/r; echo x > wide;; 3) ;; *) rm wide;; esac; finish; }
auditor() { note auditing; await go; pass; }`)
	s.moveMain(gittest.Files{"contract.md": strings.Replace(contractText("candidate_only"), "src/**", "**", 1)})
	owner := s.begin(fromFile)
	s.awaitNotes("auditing", 1)
	s.moveMain(gittest.Files{"contract.md": contractText("candidate_only")})
	s.note("go")
	s.holds("the log", owner.wait(0), "contract.md is protected", "“candidate” failed")
	s.same("the candidate", s.repo.Git("diff", "--name-only", string(s.summary(0, "show", "r").Baseline), "chassis/r"), "src/r")
}
