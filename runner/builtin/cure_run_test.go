package builtin

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"chassis/domain/audit"
	"chassis/domain/profile"
	"chassis/domain/state"
	"chassis/runner"
	"chassis/runner/workspace/gittest"
)

func TestCureRepairsARepositoryWithoutADatabase(t *testing.T) {
	t.Parallel()
	r := cure{}.run(t)
	r.equal("terminal", r.terminal(), "clean_certified")
	r.equal("gates", r.Summary().Gates, state.GateCounts{Total: 49, Verified: 39, NotApplicable: 10})
	r.equal("findings", r.findings(), "[F1:high:confirmed:closed F2:high:confirmed:closed]")
	r.equal("decisions that no rule made", r.Summary().Decisions.Elevated+r.Summary().Decisions.Human, 0)
	r.equal("the branch's changes", strings.Fields(r.repo.Git("diff", "--name-only", "HEAD", "chassis/run")),
		"[src/cart.sh src/tax.sh tests/adds_test.sh tests/rounds_test.sh]")
	r.contains("the report", r.artifact(audit.MarkdownArtifact),
		"Nothing was deployed", "The worker was a script", "proven by adds", "No database is configured", "`chassis/run`")
}

func TestCureHoldsFindingsAgainstProduction(t *testing.T) {
	t.Parallel()
	r := cure{database: true}.run(t)
	r.equal("terminal", r.terminal(), "clean_certified")
	r.equal("findings", r.findings(), "[F1:info:downgraded:dismissed F2:high:confirmed:closed]")
	r.contains("the report", r.artifact(audit.MarkdownArtifact), "Only the clone's own set-up", "proven on the rehearsal clone")
}

// asks makes the run stop for a person between its two looks at production.
var asks = map[string]string{"write": "src/**"}

func TestCureRepeatsItsChecksWhenProductionChanges(t *testing.T) {
	t.Parallel()
	r := cure{database: true, inputs: asks, answer: "approve", meanwhile: func(r *cured) {
		r.production.Exec(r, "grant select on orders to guest")
	}}.run(t)
	r.equal("terminal", r.terminal(), "closed_uncertified")
	r.equal("the finding that production now allows", r.findings()[0], "F1:high:confirmed:open")
	r.equal("gates not reached", r.report().Scorecard.NotReached, "[]")
}

func TestCureCertifiesWhenNothingIsFound(t *testing.T) {
	t.Parallel()
	r := cure{files: gittest.Files{".chassis/investigate.sh": "nothing"}}.run(t)
	r.equal("terminal", r.terminal(), "clean_certified")
	r.equal("dispatches", r.Summary().Dispatches, 3)
	r.equal("gates accounted for", r.Summary().Gates.Verified+r.Summary().Gates.NotApplicable, 49)
	r.equal("branch", r.Summary().Branch, "<nil>")
}

func TestCureGoesOnFromARedBaseline(t *testing.T) {
	t.Parallel()
	r := cure{files: gittest.Files{"tests/old_test.sh": "check long_broken 1 2"}}.run(t)
	r.equal("terminal", r.terminal(), "clean_certified")
	r.contains("the report", r.artifact(audit.MarkdownArtifact), `These failed already: long\_broken`)
}

func TestCureStopsAfterTheAuditOfSomePathsAndLenses(t *testing.T) {
	t.Parallel()
	r := cure{
		inputs: map[string]string{"repair": "false", "paths": "src/tax.sh", "lenses": "money"},
		files: gittest.Files{
			".chassis/lenses/money.md":      "\ufeffCents.\r\n\r\nLook for lost cents.\r\n",
			".chassis/scope.sh":             `say '{"outcome": "scoped", "areas": [{"id": "tax", "title": "Tax", "paths": ["src/tax.sh"], "lenses": ["money"]}]}'`,
			".chassis/after_investigate.sh": `grep -q "Look for lost cents" "$CHASSIS_TASK" || nothing`,
		},
	}.run(t)
	r.equal("terminal", r.terminal(), "closed_uncertified")
	r.equal("findings", r.findings(), "[F1:high:confirmed:open]")
	r.equal("reasons", r.report().Scorecard.Reasons, "[Still open: 1 finding.]")
	r.equal("authority", r.State.Authority.Write, "[]")
	r.equal("dispatches", r.Summary().Dispatches, 4)
}

func TestCureSaysWhatItsBudgetLeftOut(t *testing.T) {
	t.Parallel()
	files := gittest.Files{
		".chassis/investigate.sh": "nothing",
		".chassis/scope.sh":       `say '{"outcome": "scoped", "areas": [{"id": "all", "title": "All", "paths": ["**"], "lenses": ["tests", "secrets"]}]}'`,
	}
	for i := range 600 {
		files[fmt.Sprintf("lib/%d/part.rb", i)] = "puts 1\n"
	}
	r := cure{files: files, inputs: map[string]string{"investigations": "3"}}.run(t)
	r.equal("terminal", r.terminal(), "closed_uncertified")
	r.equal("investigators", r.dispatches("investigate"), "[all.tests.1 all.tests.2 all.tests.3]")
	r.contains("the report", r.artifact(audit.MarkdownArtifact), "given 450 of the 604 source files", "Not covered, for the budget: 604 of the 604 files")
}

func TestCureCarriesAThousandFindings(t *testing.T) {
	t.Parallel()
	words := strings.Repeat("It goes wrong. ", 40)
	r := cure{inputs: map[string]string{"repairs": "1", "rounds": "1"}, files: gittest.Files{".chassis/investigate.sh": `
		file=src/tax.sh; ! item cart.correctness || file=src/cart.sh
		seq 500 | sed "s|.*|{\"title\": \"Defect &\", \"description\": \"` + words + `\", \"severity\": \"high\", $(cite $file echo)}|" |
			paste -sd, - | sed 's/.*/{"findings": [&]}/' >"$CHASSIS_OUT/findings.json"
		say '{"outcome": "found", "counts": {"high": 500}}'`,
	}}.run(t)
	card := r.report().Scorecard
	r.equal("findings, closed and open", []int{card.Findings, card.Closed, card.Open}, "[1000 1 999]")
	r.equal("reasons", card.Reasons, "[Still open: 999 findings.]")
	r.equal("auditors", len(r.dispatches("audit")), 20)
	var sarif struct {
		Runs []struct{ Results []json.RawMessage }
	}
	must(0, json.Unmarshal([]byte(r.artifact(audit.SARIFArtifact)), &sarif))
	r.equal("results in SARIF", len(sarif.Runs[0].Results), 1000)
	r.equal("the post-execution audit", r.State.Tallies["certified"].Verified, 1)
}

func TestCureDispatchesOnlyTheRefusedInvestigatorAgain(t *testing.T) {
	t.Parallel()
	r := cure{files: gittest.Files{".chassis/after_investigate.sh": `
		if item tax.correctness && [ "$CHASSIS_ATTEMPT" = 1 ]; then rm "$CHASSIS_OUT/findings.json"; fi`,
	}}.run(t)
	r.equal("terminal", r.terminal(), "clean_certified")
	r.equal("investigators", r.dispatches("investigate"), "[cart.correctness tax.correctness tax.correctness]")
}

func TestCureAsksOnceForAllThePathsThatItLacks(t *testing.T) {
	t.Parallel()
	r := cure{inputs: map[string]string{"write": "docs/**,tests/**"}, answer: "approve"}.run(t)
	r.equal("terminal", r.terminal(), "clean_certified")
	r.equal("questions", len(r.asked), 1)
	r.equal("paths", r.asked[0].Paths(), "[src/cart.sh src/tax.sh]")
}

func TestCureGoesRoundAgainWithWhatAFixerLacked(t *testing.T) {
	t.Parallel()
	r := cure{files: gittest.Files{
		".chassis/after_converge_or_reenter.sh": `say '{"outcome": "reenter", "reason": "It named a path."}'`,
		".chassis/after_fix.sh": `if item tax && ! grep -q needs_paths\":.\\[ "$CHASSIS_TASK"; then
			git checkout -q . && git clean -fq
			say '{"outcome": "cannot", "findings": [{"id": "F2", "status": "not_fixed", "summary": "No.", "needs_paths": ["src/rates.sh"]}]}'
		fi`,
	}}.run(t)
	r.equal("terminal", r.terminal(), "clean_certified")
	r.equal("fixers", r.dispatches("fix"), "[cart tax tax]")
	r.equal("rounds", r.report().Round, 2)
}

func TestCureRestoresADisputedFinding(t *testing.T) {
	t.Parallel()
	r := cure{files: gittest.Files{
		".chassis/after_audit.sh":            `sed -i 's/confirmed/rejected/' "$CHASSIS_OUT/result.json"`,
		".chassis/after_finding_disputed.sh": `say '{"outcome": "restore", "reason": "It does subtract."}'`,
	}}.run(t)
	r.equal("findings", r.findings(), "[F1:high:confirmed:closed F2:high:confirmed:closed]")
	r.equal("decisions by the operator", r.Summary().Decisions.Elevated, 1)
}

func TestCureKeepsWhatWasFoundWhenOneInvestigatorNeverReturns(t *testing.T) {
	t.Parallel()
	r := cure{inputs: map[string]string{"repair": "false"}, files: with(
		rewrite("investigation_incomplete", "s/proceed/again/"),
		after("investigate", `if item tax.correctness; then say "{\"outcome\": \"cannot\", \"reason\": \"Try $CHASSIS_ATTEMPT.\"}"
			elif [ "$CHASSIS_ATTEMPT" = 1 ]; then found Slip "$(cite src/cart.sh misquoted)"; fi`),
		rewrite("audit", `s/"reason"/"severity": null, "access": null, &/`),
	)}.run(t)
	r.equal("terminal", r.terminal(), "closed_uncertified")
	r.equal("findings", r.findings(), "[F1:high:confirmed:open]")
	r.equal("not returned", r.report().NotReturned, "[tax.correctness]")
}

func TestAFixPassTakesWhatAnAuditLeftOpen(t *testing.T) {
	t.Parallel()
	r := cure{database: true, inputs: map[string]string{"repair": "false"}, files: gittest.Files{
		".chassis/investigate.sh": `found "The total subtracts" "$(cite src/cart.sh '$1 - $2')"`,
		".chassis/fix.sh": `echo 'total() { echo $(($1 + $2)); }' >src/cart.sh
			echo 'check adds "$(total 1 2)" 3' >tests/adds_test.sh
			say '{"outcome": "done", "proof_files": ["tests/adds_test.sh"], "fixed": ['"$(grep -o '"fingerprint": *"[^"]*"' "$CHASSIS_TASK" | cut -d: -f2)]}"`,
	}}.run(t)
	r.equal("findings", r.findings(), "[F1:high:confirmed:open F2:high:confirmed:open]")

	node := must(runner.New(r.db, runner.Options{Home: t.TempDir(), Environ: []string{"PATH=/usr/bin:/bin", "HOME=" + t.TempDir()}}))
	defer node.Close()
	_, _, err := node.Start(t.Context(), must(runner.Prepare(t.Context(), runner.Request{
		ID: "pass", Profile: "cure-v3", Repository: r.repo.Dir, Worker: `. .chassis/worker.sh`, Scripted: true,
		Inputs: map[string]profile.Given{"from": {Text: "run"}},
	})))
	must(0, err)
	r.equal("dispatches", must(node.Carry(t.Context(), "pass", runner.Waiting)).Summary().Dispatches, 1)
	r.contains("the pass's report", string(must(node.Report(t.Context(), "pass", "markdown")).Content),
		"# Pass pass: repaired", "## Fixed (1)", "src/cart.sh:1: The total subtracts", "## Deferred (1)", "public.people")
}
