package rehearsal

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"chassis/domain"
	"chassis/domain/profile"
	"chassis/domain/reducer"
	"chassis/domain/runlog"
	"chassis/domain/state"
)

// report is what some work leaves behind, as far as the turn says.
func (w *walker) report(work *state.Work) *runlog.Report {
	t := w.turn
	switch {
	case work.Kind == runlog.Handover:
		return &runlog.Report{Commit: work.Commit}
	case work.Kind == runlog.Watch && t.watch == "":
		return &runlog.Report{Result: w.s.Track(state.Root).Records[w.p.Watch.Stage].Result}
	case work.Kind == runlog.Watch:
		w.spent = true
		return &runlog.Report{Result: w.putJSON(map[string]any{"outcome": t.watch, blank: work.ID})}
	case t.crash, t.outcome == profile.Error && work.Kind != runlog.Elevation:
		w.spent = t.crash
		return &runlog.Report{Failure: &domain.Failure{Kind: domain.Crashed, Detail: "The script makes it crash."}}
	case work.Kind == runlog.Elevation:
		return &runlog.Report{Result: w.putJSON(map[string]any{"outcome": w.operatorsChoice(work), "reason": scripted})}
	}
	return w.finish(work, w.stage())
}

func (w *walker) operatorsChoice(work *state.Work) string {
	if w.turn.person != "" || w.turn.outcome == profile.Expired {
		return profile.Escalate
	}
	choice := w.answer(w.turn.operator, w.s.Fork(w.visit.Fork))
	if w.turn.operator == "" && !slices.Contains(work.Outcomes, choice) {
		return profile.Escalate
	}
	return choice
}

func (w *walker) finish(work *state.Work, stage *profile.Stage) *runlog.Report {
	outcome := w.wanted()
	w.spent = outcome != "" && !profile.IsReserved(w.turn.outcome)
	if outcome == "" || profile.IsReserved(outcome) && stage.Agent == nil {
		outcome = stage.Outcomes()[0]
		w.assume(stage.ID, "outcome", outcome)
	}
	if outcome == profile.Expired {
		outcome = profile.NeedsScope
	}
	if w.adapter[stage] != "" && stage.Use.Adapter == "" {
		w.assume(stage.ID, "permission", "given")
	}
	report := &runlog.Report{Result: w.putJSON(w.result(work, stage, outcome)), Artifacts: w.artifacts(stage), Exit: w.turn.exit}
	switch {
	case stage.Run != nil && outcome == profile.Failed:
		report.Exit = cmp.Or(report.Exit, 1)
	case stage.Use != nil && (stage.Use.Moves == outcome || outcome == reducer.Combined && len(work.Heads) > 0):
		report.Commit = commitOf(w.s.Head)
		// Heads that follow from the commit need no merge.
		if len(work.Heads) == 1 && w.s.Track(w.visit.Track).Base == work.Commit && stage.Use.From == "" {
			report.Commit = work.Heads[0]
		}
	case stage.Agent != nil:
		w.commit(report, w.changed(work, stage, outcome))
	}
	return report
}

func (w *walker) result(work *state.Work, stage *profile.Stage, outcome string) map[string]any {
	result := map[string]any{"outcome": outcome}
	if stage.Agent != nil {
		if stage.Agent.Returns = w.returns[stage]; stage.Agent.Certifies != "" {
			result["commit"] = work.Commit
		}
	}
	if maps.Copy(result, w.turn.result); w.turn.result != nil {
		return result
	}
	// The id keeps one blank result from counting as the same as another.
	result[blank] = work.ID
	switch {
	case outcome == profile.NeedsScope:
		result["paths"], result["reason"] = []string{neverHeld}, scripted
		w.assume(stage.ID, "paths", neverHeld)
	case outcome == profile.NeedsDecision:
		result["question"], result["options"] = scripted, []string{"yes", "no"}
		w.assume(stage.ID, "options", "yes and no")
	case w.returns[stage] != nil:
		stage.Agent.Returns = nil
		w.assume(stage.ID, "agent.returns", "met")
	}
	return result
}

func (w *walker) artifacts(stage *profile.Stage) map[string]domain.Digest {
	digests := map[string]domain.Digest{}
	if w.turn.artifacts != nil {
		for name, content := range w.turn.artifacts {
			digests[name] = w.put(content)
		}
		return digests
	}
	unknown := w.putJSON(map[string]any{blank: true})
	for _, a := range stage.Artifacts {
		digests[a.Name] = unknown
		w.assume(stage.ID, "artifacts", "present")
	}
	// An action declares none, and may leave any.
	if stage.Use != nil {
		digests[blank] = unknown
	}
	return digests
}

var (
	braces    = regexp.MustCompile(`\{([^{},]*)[^{}]*\}`)
	wildcards = regexp.MustCompile(`\*+`)
)

// changed returns the turn's paths. Without any, a worker that may write changes one file within its bounds, unless it gives up.
func (w *walker) changed(work *state.Work, stage *profile.Stage, outcome string) []string {
	if w.turn.changed != nil || !work.Writes() {
		return w.turn.changed
	}
	edge, routed := stage.Edge(outcome)
	if !routed || profile.IsReserved(outcome) {
		return nil
	}
	if edge.To != profile.ItemFailed && (!w.p.IsTerminal(edge.To) || w.p.Terminals[edge.To]) {
		for _, pattern := range slices.Concat(work.Bounds.Narrow, work.Bounds.Write) {
			if strings.HasSuffix(pattern, "/") {
				pattern += "*"
			}
			if path := wildcards.ReplaceAllString(braces.ReplaceAllString(pattern, "$1"), "unscripted"); work.Bounds.Allows(path) {
				w.madeUp[path] = true
				w.assume(stage.ID, "changed", "a file within its bounds")
				return []string{path}
			}
		}
	}
	w.assume(stage.ID, "changed", "nothing")
	return nil
}

func (w *walker) commit(report *runlog.Report, paths []string) {
	var changes []domain.Change
	for _, path := range paths {
		changes = append(changes, domain.Change{Path: path, Kind: domain.Modified, OldMode: "100644", Mode: "100644", InBaseline: true})
	}
	for _, path := range w.turn.changed {
		delete(w.madeUp, path)
	}
	if changes != nil {
		report.Commit, report.Changes = commitOf(w.s.Head), w.putJSON(changes)
		report.Tree = string(report.Commit)
	}
}
