package builtin

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"testing"

	"chassis/domain/profile"
	"chassis/domain/runlog"
	"chassis/runner/catalog"
	"chassis/runner/surface/surfacetest"
	"chassis/runner/workspace/gittest"
)

// refusal is bad evidence, and what the gate that it is meant for says of it.
type refusal struct {
	gate, name string
	cure
	// outcome is the gate's, and failed unless it is given. A refused result of a worker has "refused".
	outcome, says string
}

// after changes what the worker does at a stage, once it has done the right thing.
func after(stage, script string) gittest.Files {
	return gittest.Files{".chassis/after_" + stage + ".sh": script}
}

// rewrite changes the worker's result at a stage, with sed.
func rewrite(stage, expression string) gittest.Files {
	return after(stage, "sed -i '"+expression+`' "$CHASSIS_OUT/result.json"`)
}

// cartFix changes the cart's repair. The tax is left alone, to keep the run short.
func cartFix(script string) gittest.Files {
	return with(after("fix", script), after("investigate", "item cart.correctness || nothing"))
}

func with(all ...gittest.Files) gittest.Files {
	files := gittest.Files{}
	for _, more := range all {
		maps.Copy(files, more)
	}
	return files
}

var (
	nothingFound = gittest.Files{".chassis/investigate.sh": "nothing"}
	gaveUp       = cartFix(`git checkout -q . && git clean -fq
		say '{"outcome": "cannot", "findings": [{"id": "F1", "status": "not_fixed", "summary": "No."'"$more"'}]}'`)
)

var preflightRefusals = []refusal{
	{gate: "0.1", name: "an empty commit", cure: cure{empty: true}, says: "holds no files"},
	{gate: "0.2", name: "no budget", cure: cure{inputs: map[string]string{"investigations": "0"}}, says: "investigations must be"},
	{gate: "0.2", name: "a mistyped lens", cure: cure{inputs: map[string]string{"lenses": "injecton"}}, says: `Did you mean \"injection\"`},
	{gate: "0.3", name: "a broken provider", cure: cure{provider: "own", config: "providers: {own: {command: 'if then'}}"}, says: "For the scoper"},
	{gate: "0.4", name: "a failing set-up", cure: cure{config: "setup: exit 3"}, outcome: "error", says: "setup command"},
	{
		gate: "0.5", name: "a broken build", outcome: "broken", says: "build",
		cure: cure{config: "build: exit 1", files: rewrite("baseline_red", "s/proceed/stop/")},
	},
	{gate: "0.5", name: "tests that cannot run", says: "could not run", cure: cure{
		files: with(nothingFound, gittest.Files{".chassis/config.yaml": "test: nonesuch\n"}),
	}},
	{
		gate: "0.6", name: "a migration that fails", says: "001_shop.sql",
		cure: cure{config: "database: {migrations: db}", files: with(nothingFound, gittest.Files{"db/001_shop.sql": "create tabel x;"})},
	},
	{
		gate: "0.7", name: "no production", outcome: "unavailable", says: "CHASSIS_PRODUCTION_URL",
		cure: cure{config: "database: {migrations: none}", files: nothingFound},
	},
}

var auditRefusals = []refusal{
	{gate: "1.1", name: "paths without source", cure: cure{inputs: map[string]string{"paths": "nowhere/**"}}, says: "No source file matches"},
	{
		gate: "1.2", name: "drift", outcome: "drift", says: "people",
		cure: cure{database: true, files: rewrite("drift_found", "s/proceed/stop/")},
	},
	{gate: "1.3", name: "no areas", cure: cure{files: after("scope", `say '{"outcome": "scoped"}'`)}, outcome: "refused", says: "areas"},
	{gate: "1.4", name: "an invented path", cure: cure{files: rewrite("scope", "s|src/tax.sh|src/vat.sh|")}, says: "matches no file"},
	{gate: "1.4", name: "an area out of scope", cure: cure{inputs: map[string]string{"paths": "src/**"}}, says: "lies outside the paths"},
	{gate: "1.4", name: "a lens that was asked for and left out", says: "at least one area", cure: cure{
		inputs: map[string]string{"lenses": "correctness,secrets"},
	}},
	{gate: "1.5", name: "exclusions that the operator never accepts", says: "nobody accepted", cure: cure{files: with(
		nothingFound, rewrite("coverage_gap", "s/accept/rescope/"), gittest.Files{"db/a": "a", "db/b": "b", "db/c": "c", "db/d": "d", "db/e": "e"},
	)}},
	{gate: "1.5", name: "a file in no area", cure: cure{files: with(nothingFound, gittest.Files{"src/pay.sh": "pay"})}, says: "src/pay.sh"},
	{gate: "1.6", name: "a plan over budget", says: "more investigations than the budget", cure: cure{
		inputs: map[string]string{"investigations": "1"}, edits: []string{"budget: {expr: inputs.investigations}", "budget: 9"},
	}},
	{
		gate: "2.1", name: "malformed output of a linter", outcome: "error", says: "sarif",
		cure: cure{config: "detectors: [{name: sarif, run: 'echo {', format: sarif}]", files: nothingFound},
	},
	{gate: "2.1", name: "a linter that crashes", says: "may not have run", cure: cure{config: "lint: echo No settings; exit 2", files: nothingFound}},
	{gate: "2.2", name: "a pack over its limit", says: "the limit is 10000", cure: cure{
		inputs: map[string]string{"pack_bytes": "10000"}, files: gittest.Files{".chassis/lenses/correctness.md": strings.Repeat("Look. ", 2000)},
	}},
	{gate: "2.3", name: "an investigator that writes", outcome: "refused", says: "notes.txt", cure: cure{
		environ: []string{"CHASSIS_SANDBOX=none"}, files: after("investigate", "echo x >notes.txt"),
	}},
	{gate: "2.4", name: "an investigator that gives up", says: "did not return", cure: cure{
		files: after("investigate", `nothing; item cart.correctness || say '{"outcome": "cannot"}'`),
	}},
	{gate: "2.5", name: "three claimed and none saved", says: "claims 3 high findings, and saved 0", cure: cure{
		files: after("investigate", `nothing; item cart.correctness || say '{"outcome": "found", "counts": {"high": 3}}'`),
	}},
	{gate: "2.6", name: "an invented citation", says: "nor anywhere else in the file", cure: cure{
		files: after("investigate", `found Invented "$(cite src/tax.sh 'eval $1')"`),
	}},
	{gate: "2.7", name: "no groups", cure: cure{files: after("merge", `say '{"outcome": "merged"}'`)}, outcome: "refused", says: "groups"},
	{gate: "2.8", name: "a finding lost", cure: cure{files: rewrite("merge", `s/,\["R2"\]//`)}, says: "R2 is missing"},
	{gate: "2.9", name: "a verdict on an invented finding", cure: cure{files: rewrite("audit", "s/F2/F9/")}, says: `F9\" was never given`},
	{gate: "2.10", name: "a question that cannot be put", outcome: "incomplete", says: "F1", cure: cure{
		database: true, files: with(after("investigate", "privilege=FLY; . .chassis/investigate.sh"), rewrite("merge_or_elevate", `s/"merge"/"elevate"/`)),
	}},
	{gate: "2.11", name: "no clusters", cure: cure{files: after("group", `say '{"outcome": "grouped"}'`)}, outcome: "refused", says: "clusters"},
}

// together has each repair pass alone, and breaks the given test or linter once both are there.
const together = `test -f tests/adds_test.sh -a -f tests/rounds_test.sh`

var repairRefusals = []refusal{
	{gate: "3.1", name: "a shared path", cure: cure{files: rewrite("group", "s|src/tax.sh|src/cart.sh|")}, says: "already among the paths of cart"},
	{gate: "3.2", name: "an operator without a reason", outcome: "refused", says: "reason", cure: cure{
		answer: "elevate", files: after("merge_or_elevate", `say '{"outcome": "merge"}'`),
		edits: []string{"'!stages.clusters.result.migrates'", `"false"`},
	}},
	{gate: "3.3", name: "a denial", cure: cure{inputs: map[string]string{"write": "tests/**"}, answer: "deny"}, outcome: "denied"},
	{gate: "3.4", name: "a checkout that can push", cure: cure{
		// The workspace's own gate is spared, so that this one meets it.
		config: "setup: git remote add origin /nowhere",
		edits:  []string{"next: {passed: baseline_tests, failed: elevated}", "next: {passed: baseline_tests, failed: baseline_tests}"},
	}},
	{gate: "3.5", name: "no manifest", cure: cure{files: cartFix(`say '{"outcome": "done"}'`)}, outcome: "refused", says: "findings"},
	{gate: "3.5", name: "a skipped test", outcome: "refused", says: "protected", cure: cure{files: cartFix("sed -i 1d tests/base_test.sh")}},
	{gate: "3.6", name: "another cluster's file", cure: cure{files: cartFix("echo >>src/tax.sh")}, says: "not among the cluster's paths"},
	{gate: "3.7", name: "a finding never given", cure: cure{files: cartFix("manifest F7 src/cart.sh adds")}, says: `F7\" was never given`},
	{gate: "3.8", name: "a proof that passes without the fix", says: "passes without the fix", cure: cure{
		files: cartFix(`echo 'check adds "$(total 1 0)" 1' >tests/adds_test.sh`),
	}},
	{gate: "3.8", name: "drift that is only partly undone", says: "must undo all of this drift", cure: cure{
		database: true, files: gittest.Files{"production.txt": fixture("shop_database")["production.txt"] + "grant delete on people to guest;"},
	}},
	{gate: "3.9", name: "an earlier round's proof that no longer runs", says: "adds proved a repair", cure: cure{
		inputs: map[string]string{"repairs": "1"},
		files: with(rewrite("converge_or_reenter", "s/converge/reenter/"), after("fix", `
			if item cart; then sed -i 's/^/[ -n "$quick" ] || /' tests/adds_test.sh; else echo quick=1 >>src/tax.sh; fi`)),
	}},
	{gate: "3.9", name: "a skipped test that may be edited", says: "skip", cure: cure{
		inputs: map[string]string{"write": "**,tests/pay.test.js"},
		files: with(
			cartFix(`sed -i 's/^it/it.skip/' tests/pay.test.js; sed -i 's|"files": \[|&"tests/pay.test.js", |' "$CHASSIS_OUT/result.json"`),
			rewrite("group", `s|"paths": \[|&"tests/pay.test.js", |`), gittest.Files{"tests/pay.test.js": "it('pays', () => {})\n"}),
	}},
	{gate: "3.9", name: "a broken test", says: "empty_cart", cure: cure{files: cartFix(`echo 'total() { echo 3; }' >src/cart.sh`)}},
	{gate: "4.1", name: "a conflict", outcome: "conflict", says: "notes", cure: cure{files: with(
		rewrite("group", `s|"src/cart.sh"|&, "notes"|; s|"src/tax.sh"|&, "notes/tax"|`),
		after("fix", `file=notes; item cart || { mkdir notes; file=notes/tax; }; echo x >$file; sed -i "s|\"files\": \[|&\"$file\", |" "$CHASSIS_OUT/result.json"`),
	)}},
	{gate: "4.2", name: "repairs that break each other", says: "apart", cure: cure{
		files: gittest.Files{"tests/both_test.sh": `check apart "$(` + together + ` && echo no)" ""`},
	}},
	{gate: "4.2", name: "a red baseline without results", outcome: "incomplete", says: "each test", cure: cure{
		files: cartFix(""),
		edits: []string{
			"with: &suite {command: {expr: config.test}, build: {expr: config.build}}\n", "with: {command: exit 1}\n    env: &suite {command: sh tests/run.sh}\n",
		},
	}},
	{gate: "4.3", name: "a migration that needs production's drift", says: "002_revoke.sql", cure: cure{
		database: true,
		files: after("fix", `echo "do \$\$ begin assert has_table_privilege('guest', 'people', 'update'); end \$\$;" |
			cat - db/migrations/002_revoke.sql >"$TMPDIR/m" && cp "$TMPDIR/m" db/migrations/002_revoke.sql`),
	}},
	{gate: "4.4", name: "a migration that widens access", says: "widened", cure: cure{database: true, files: gittest.Files{
		".chassis/audit.sh":       `say '{"outcome": "audited", "verdicts": [{"id": "F1", "verdict": "confirmed", "reason": "So."}, {"id": "F2", "verdict": "confirmed", "reason": "So."}]}'`,
		".chassis/investigate.sh": `found "The total subtracts" "$(cite src/cart.sh '$1 - $2')"`,
		".chassis/group.sh": `say '{"outcome": "grouped", "clusters": [
			{"id": "cart", "title": "Add", "plan": "Add.", "findings": ["F1", "F2"], "paths": ["src/cart.sh", "tests/adds_test.sh", "db/migrations/002_grant.sql"]}]}'`,
		".chassis/fix.sh": fixture("shop")[".chassis/fix.sh"] + `
			echo 'grant delete on orders to guest;' >db/migrations/002_grant.sql
			sed -i 's|"files": \[|&"db/migrations/002_grant.sql", |; s|"findings": \[|&{"id": "F2", "status": "not_fixed", "summary": "No."}, |' "$CHASSIS_OUT/result.json"`,
	}}},
	{gate: "4.5", name: "a new complaint", says: "new", cure: cure{
		config: `lint: "! grep -Hn + src/cart.sh"`, files: cartFix(""),
	}},
}

var closingRefusals = []refusal{
	{gate: "5.1", name: "a manifest that was never proven", says: "was not proven", cure: cure{
		files: cartFix(`echo 'check adds "$(total 1 0)" 1' >tests/adds_test.sh`),
		edits: []string{"next: {again: {retry: fix}, give_up: item_failed}", "next: {again: tests_kept, give_up: item_failed}"},
	}},
	{gate: "5.2", name: "a misshapen classification", says: "not of schema version 1", cure: cure{
		files: cartFix(""),
		edits: []string{
			"use: audit_classify\n    with: {ledger: {expr: stages.close.result.ledger}}\n    next: {passed: classified,",
			"run: echo '{\"version\":2}' >$CHASSIS_OUT/c.json\n    artifacts: {classification: c.json}\n    next: {passed: classified, failed: score,",
		},
	}},
	{gate: "5.3", name: "a fixer that asks for nothing", cure: cure{files: gaveUp}, says: "the same input"},
	{gate: "5.4", name: "a spent budget of rounds", outcome: "converge", cure: cure{
		inputs: map[string]string{"rounds": "1"},
		files: with(gaveUp, rewrite("converge_or_reenter", "s/converge/reenter/"),
			gittest.Files{".chassis/fix.sh": `more=', "needs_paths": ["src/tax.sh"]'`}),
	}},
	{gate: "6.1", name: "tests of another commit", says: "another commit", cure: cure{
		files: cartFix(""), edits: []string{
			"title: Build and tests are no worse than at baseline\n    skip: {when: 'run.commit == run.baseline ||", "at: baseline\n    skip: {when: 'false ||",
			// Gate 4.2 would notice first that the proof is missing there.
			"stages.proven.result.tests)", "stages.proven.result.tests.slice(0, 0))",
		},
	}},
	{gate: "6.2", name: "production changing twice", says: "a second time", cure: cure{
		database: true, inputs: asks, answer: "approve",
		meanwhile: func(r *cured) { r.production.Exec(r, "create index on people (email)") },
		// A second question holds the run between its last two looks at production.
		edits: []string{
			"next: {passed: production_last, incomplete: production_last, failed: score, error: score}",
			"next: {passed: wait, incomplete: wait, failed: score}\n  - {id: wait, gate: '6.2', fork: {question: Now, options: [approve, no]}, next: {approve: production_last, no: score}}",
		},
	}},
	{gate: "6.3", name: "an unverified gate", says: "a gate is unverified", cure: cure{
		config: "detectors: [{name: sarif, run: 'echo {', format: sarif}]", files: nothingFound,
	}},
	{gate: "6.4", name: "a missing artifact", says: "The plan is missing or misshapen", cure: cure{
		files: nothingFound, edits: []string{"{expr: 'stages.?plan.result.?coverage.orValue({})'}", "{}"},
	}},
	{gate: "7.1", name: "a branch in the way", outcome: "error", says: "already exists", cure: cure{
		files: cartFix(""), inputs: map[string]string{"write": "tests/**"}, answer: "approve",
		meanwhile: func(r *cured) { r.repo.Git("branch", "chassis/run") },
	}},
	{gate: "7.2", name: "damaged evidence", outcome: "error", says: "hash", cure: cure{
		inputs: map[string]string{"write": "tests/**"}, answer: "deny", damaged: true,
		meanwhile: func(r *cured) {
			surfacetest.Database{URL: r.address}.Exec(r,
				`UPDATE evidence_chunks SET content = set_byte(content, 0, 0) WHERE digest IN (SELECT digest FROM run_evidence WHERE kind = 'prompt')`)
		},
	}},
	{gate: "7.3", name: "a change that no manifest lists", says: "which no verified manifest lists", cure: cure{
		files: with(nothingFound, gittest.Files{".chassis/slip.sh": `echo x >src/slipped.sh; say '{"outcome": "done"}'`}),
		edits: []string{"next: {certify: hand_over, residual: hand_over}", "next: {certify: slip, residual: hand_over}\n" +
			"  - {id: slip, gate: '6.4', agent: {prompt: Slip., tools: [write]}, next: {done: hand_over}}"},
	}},
}

func allRefusals() []refusal {
	return slices.Concat(preflightRefusals, auditRefusals, repairRefusals, closingRefusals)
}

func TestCureHasARefusalForEveryGate(t *testing.T) {
	gates := must(catalog.Named("cure-v2", catalog.Dir(t.TempDir()))).Profile.Gates
	if len(gates) != 49 {
		t.Errorf("it has %d gates", len(gates))
	}
	for _, gate := range gates {
		if !slices.ContainsFunc(allRefusals(), func(r refusal) bool { return r.gate == gate.ID }) {
			t.Errorf("no test shows gate %s refusing", gate.ID)
		}
	}
}

func TestCureRefuses(t *testing.T) {
	t.Parallel()
	for _, tc := range allRefusals() {
		t.Run(tc.gate+" "+tc.name, func(t *testing.T) {
			t.Parallel()
			r := tc.run(t)
			if r.State.Ending.Success {
				t.Errorf("the run closed as %s", r.terminal())
			}
			want := cmp.Or(tc.outcome, profile.Failed)
			if !slices.ContainsFunc(r.log, func(e runlog.Sealed) bool {
				refused := e.Kind == runlog.StageFinished && e.Outcome == want || e.Kind == runlog.ResultRefused && want == "refused"
				return refused && r.Profile.Stage(e.Stage).Gate == tc.gate && strings.Contains(r.said(e), tc.says)
			}) {
				t.Errorf("gate %s never gave %s, saying %q", tc.gate, want, tc.says)
			}
		})
	}
}
