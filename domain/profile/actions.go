package profile

import (
	"maps"
	"math"
	"slices"

	"chassis/domain/expr"
	"chassis/domain/tasklist"
)

const combineAction = "combine"

// action is what a profile must know about a built-in action.
type action struct {
	outcomes []string
	with     map[string]shape
	required []string
	// writes says that it changes the head or the memory, so it cannot be watched.
	writes bool
}

var (
	verdicts     = []string{Passed, Failed}
	reportsShape = map[string]shape{"before": filledShape, "after": filledShape}
	limitShape   = wholeShape(0, math.MaxInt64)
)

// actions needs one row for each action that the runner performs.
var actions = withAuditActions(map[string]action{
	combineAction: {outcomes: []string{"combined", "conflict"}, with: map[string]shape{"from": filledShape}, writes: true},
	"citations":   {outcomes: verdicts, with: map[string]shape{"citations": {want: expr.List}}, required: []string{"citations"}},
	"recall":      {outcomes: []string{"found", "missing"}, with: map[string]shape{"key": filledShape}, required: []string{"key"}},
	"request_scope": {
		outcomes: []string{"held", "denied"}, required: []string{"reason"}, writes: true,
		with: map[string]shape{"change": patternsShape, "create": patternsShape, "reason": filledShape},
	},
	"remember": {
		outcomes: []string{"done"}, with: map[string]shape{"key": filledShape, "value": anyShape},
		required: []string{"key", "value"}, writes: true,
	},
	"providers":          {outcomes: verdicts, with: map[string]shape{"roles": textsShape}, required: []string{"roles"}},
	"hand_over":          {outcomes: []string{"done"}, with: map[string]shape{}, writes: true},
	"archive":            {outcomes: []string{"done"}, with: map[string]shape{}, writes: true},
	tasklist.ReadyAction: {outcomes: verdicts, with: map[string]shape{"task": {want: expr.Map}}, required: []string{"task"}},
	tasklist.ChecksAction: {
		outcomes: []string{Passed, tasklist.AlreadySatisfied, Failed}, required: []string{"task"},
		with: map[string]shape{"task": {want: expr.Map}, "only": filledShape, "proposed": {want: expr.List}, "base": filledShape},
	},
	"regex_safety": {outcomes: verdicts, with: map[string]shape{"patterns": textsShape}, required: []string{"patterns"}},
	"capacity": {
		outcomes: verdicts,
		with:     map[string]shape{"paths": patternsShape, "max_files": limitShape, "max_bytes": limitShape, "max_file_bytes": limitShape},
	},
	"semver": {
		outcomes: verdicts, with: map[string]shape{"version": filledShape, "constraint": filledShape},
		required: []string{"version", "constraint"},
	},
	"structure": {
		outcomes: verdicts, with: map[string]shape{"paths": patternsShape, "symbols": {want: expr.List | expr.Map}},
		required: []string{"paths"},
	},
	"run_tests": {
		outcomes: []string{Passed, Failed, "broken"}, with: map[string]shape{"command": filledShape, "build": textShape},
		required: []string{"command"},
	},
	"compare_tests": {
		outcomes: []string{Passed, Failed, "incomplete"}, required: []string{"before", "after"},
		with: map[string]shape{"before": filledShape, "after": filledShape, "proofs": textsShape},
	},
	"prove_fix": {
		outcomes: []string{Passed, Failed, "incomplete"}, required: []string{"command", "files", "base"},
		with: map[string]shape{"command": filledShape, "build": textShape, "files": textsShape, "base": filledShape, "tests": textsShape},
	},
	"test_changes": {outcomes: verdicts, with: map[string]shape{"base": filledShape, "history": {want: expr.Bool}}, required: []string{"base"}},
	"detect": {
		outcomes: []string{"clean", "found"}, with: map[string]shape{"commands": {want: expr.List}, "tolerant": {want: expr.Bool}},
		required: []string{"commands"},
	},
	"suppressions": {outcomes: verdicts, with: map[string]shape{"base": filledShape}, required: []string{"base"}},
	"recall_defects": {
		outcomes: []string{"new", "nothing_new"}, required: []string{"report", "limit"}, writes: true,
		with: map[string]shape{"report": filledShape, "limit": wholeShape(1, 100), "from": textShape, "ignore": patternsShape},
	},
	"remember_defects": {
		outcomes: []string{"clean", "nothing_new", "disposed", "repaired", "unfinished"},
		with:     map[string]shape{"agenda": filledShape, "before": filledShape, "after": filledShape, "decisions": {want: expr.Map}},
		required: []string{"agenda", "before", "after", "decisions"}, writes: true,
	},
	"compare_defects":    {outcomes: verdicts, with: reportsShape, required: []string{"before", "after"}},
	"clone_build":        {outcomes: []string{"built", Failed, "incomplete"}, with: map[string]shape{"production": textShape}},
	"production_capture": {outcomes: []string{"captured", "unavailable"}, with: map[string]shape{}},
	ContractRead: {
		outcomes: []string{"read", "invalid", "withdrawn"},
		with:     map[string]shape{"contract": textShape, "plan": textShape, "authorised": textShape, "authorised_by": textShape},
	},
	ContractAdmit: {outcomes: []string{"admitted", "ask", "refused"}, with: map[string]shape{"delivery": filledShape}},
	ContractDraft: {
		outcomes: []string{"drafted", "invalid"}, required: []string{"card", "draft", "delivery"},
		with: map[string]shape{"card": filledShape, "draft": anyShape, "delivery": filledShape},
	},
	Candidate:  {outcomes: verdicts, with: map[string]shape{"scope": patternsShape}, required: []string{"scope"}},
	Verify:     {outcomes: verdicts, with: map[string]shape{"commands": textsShape, "commit": filledShape}, required: []string{"commands"}},
	Rebase:     {outcomes: []string{"rebased", "conflict"}, with: map[string]shape{}, writes: true},
	Push:       {outcomes: []string{"pushed", "moved", "refused"}, with: map[string]shape{}, writes: true},
	PushBranch: {outcomes: []string{"pushed", "refused"}, with: map[string]shape{}, writes: true},
	ReadBack:   {outcomes: []string{"contained", "absent"}, with: map[string]shape{"merge_commit": textShape}},
	Installed: {
		outcomes: []string{"confirmed", "unconfirmed"}, with: map[string]shape{"commit": filledShape, "tip": filledShape},
		required: []string{"commit"},
	},
	"issue_create": {
		outcomes: []string{"created", "unclear", "refused"}, required: []string{"title", "body", "key"}, writes: true,
		with: map[string]shape{"repository": textShape, "title": filledShape, "body": textShape, "key": filledShape, "resend": limitShape},
	},
	"issue_close": {
		outcomes: []string{"closed", "refused"}, required: []string{"ref", "commit", "version"}, writes: true,
		with: map[string]shape{"ref": filledShape, "commit": filledShape, "version": filledShape},
	},
	"pull_open": {
		outcomes: []string{"opened", "unclear", "refused"}, required: []string{"branch", "commit", "title", "body"}, writes: true,
		with: map[string]shape{"branch": filledShape, "commit": filledShape, "title": filledShape, "body": textShape, "resend": limitShape},
	},
	"pull_read": {outcomes: []string{"open", "merged", "closed"}, with: map[string]shape{"number": limitShape}, required: []string{"number"}},
	"surface_compare": {
		outcomes: []string{"same", "drift"}, with: map[string]shape{"clone": filledShape, "production": filledShape},
		required: []string{"clone", "production"},
	},
	"surface_lint": {outcomes: verdicts, with: map[string]shape{"clone": textShape, "production": textShape}},
	"surface_claims": {
		outcomes: verdicts, with: map[string]shape{"clone": filledShape, "production": filledShape, "claims": {want: expr.List}},
		required: []string{"clone", "production", "claims"},
	},
	"surface_rehearse": {
		outcomes: []string{Passed, Failed, "incomplete"}, with: map[string]shape{"production": filledShape, "claims": {want: expr.List}},
		required: []string{"production"},
	},
})

// actionNames lists the actions that use may name, sorted.
func actionNames() []string { return slices.Sorted(maps.Keys(actions)) }

func (p *parser) use(d *draft, scope expr.Scope) *Use {
	named, with := d.fields.Get("use"), d.fields.Get("with")
	use := &Use{Action: p.Choice(named, "use", actionNames())}
	chosen, known := actions[use.Action]
	if with == nil {
		with = &node{File: named.File, Line: named.Line, Column: named.Column}
	}
	use.With = p.value(with, "with", scope, shape{want: expr.Map, keys: chosen.with, required: chosen.required})
	if known && use.Action == combineAction {
		use.From = p.combined(d, with)
	}
	return use
}

// combined returns the list whose items a combine stage combines, or "" when it merges its own item.
func (p *parser) combined(d *draft, with *node) string {
	from := with.Get("from")
	if with.Get("expr") != nil || from.Get("expr") != nil {
		p.Problem(with, "What combine combines cannot be an expression.").Then("Write with: {from: ID}, where ID is a list.")
		return ""
	}
	var lists []string
	nearest := ""
	for i, sibling := range d.level.drafts {
		if sibling.isList && !d.isList {
			lists = append(lists, sibling.stage.ID)
			if i < d.stage.Index {
				nearest = sibling.stage.ID
			}
		}
	}
	if from != nil {
		return p.Choice(from, "from, which names a list beside this stage,", lists)
	}
	if nearest == "" && d.level.parent == nil && !d.isList {
		p.Problem(d.fields.Get("use"), "There is nothing to combine: no list comes before this stage, and it is not inside one.").
			Then("Put it after a stage with for_each, or among that stage's nested stages.")
	}
	return nearest
}
