package reducer

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"chassis/domain/bounds"
	"chassis/domain/profile"
	"chassis/domain/runlog"
	"chassis/domain/state"
)

// The limits on what a worker may ask.
const (
	maxScopePaths = 50
	maxOptions    = 8
	maxDecisions  = 3
)

func readScopeRequest(result map[string]any) ([]string, []runlog.Reason) {
	paths, err := patternsOf(result["paths"])
	if err != nil {
		return nil, because(runlog.ScopeInvalid, "", "paths: "+err.Error())
	}
	if len(paths) == 0 || len(paths) > maxScopePaths {
		return nil, because(runlog.ScopeInvalid, "", fmt.Sprintf("paths must hold 1 to %d patterns", maxScopePaths))
	}
	if !hasText(result, "reason") {
		return nil, because(runlog.ScopeInvalid, "", "it gives no reason")
	}
	return paths, nil
}

func hasText(result map[string]any, key string) bool {
	text, _ := result[key].(string)
	return strings.TrimSpace(text) != ""
}

// requestScope puts a worker's request to a person, unless a rule already answers it.
func (t *step) requestScope(v *state.Visit, w *state.Work, report *runlog.Report, c claim) {
	if !t.s.Authority.Fixed && !t.authorityKnown() {
		t.refuse(v, w, profile.ResultInvalid, because(runlog.ScopeInvalid, "", "this role only reads, and the run's bounds are not set yet"))
		return
	}
	if reasons := t.fixAuthority(); reasons != nil {
		t.giveUp(v, profile.Error, reasons)
		return
	}
	asked, submodules := c.Asks, union(c.Submodules, refusedSubmodules(v.Effort)...)
	beyond := func(b bounds.Bounds) []string {
		return slices.DeleteFunc(slices.Clone(asked), func(p string) bool {
			return b.Covers(p) && (!slices.Contains(submodules, p) || b.AllowsSubmodule(p))
		})
	}
	paths := beyond(t.nextBounds(v, w))
	var reasons []runlog.Reason
	denied := t.denied(paths)
	switch {
	case len(paths) == 0 && len(beyond(w.Bounds)) > 0 && writes(w):
		// Another item's question opened the paths while this worker ran.
		v.Phase, v.Effort.Refused = state.Ready, nil
		return
	case len(paths) == 0:
		reasons = because(runlog.ScopeAlreadyHeld, strings.Join(asked, ", "), "")
	case denied != "":
		reasons = because(runlog.ScopeDenied, denied, "")
	case t.stopsAt(v, profile.ScopeExpansion, nil):
		return
	case t.join(v, func(f *state.Fork) bool { return f.Kind == state.Scope && slices.Equal(f.Paths(), paths) }):
		return
	case t.s.Counts.ScopeQuestions >= t.p.ScopeQuestions:
		reasons = because(runlog.ScopeLimit, strconv.Itoa(t.p.ScopeQuestions), "")
	}
	if reasons != nil {
		t.refuse(v, w, profile.ResultInvalid, reasons)
		return
	}
	t.askScope(v, paths, report.Result, w.ID)
}

func writes(w *state.Work) bool { return w.Writes() }

// nextBounds is what the visit's next dispatch could write.
func (t *step) nextBounds(v *state.Visit, w *state.Work) bounds.Bounds {
	b := t.s.Authority.Bounds()
	b.Narrowed, b.Narrow = w.Bounds.Narrowed, union(w.Bounds.Narrow, t.s.Track(v.Track).Granted[v.Stage]...)
	return b
}

// refusedSubmodules lists the paths of which the worker was told that a submodule there must be named.
func refusedSubmodules(effort state.Effort) []string {
	var paths []string
	for _, feedback := range effort.Feedback {
		for _, reason := range feedback.Reasons {
			if reason.Cause == runlog.OutOfBounds && reason.Detail == string(bounds.Submodule) {
				paths = append(paths, reason.Subject)
			}
		}
	}
	return paths
}

// denied returns a denied pattern that one of the paths repeats, narrows or widens.
func (t *step) denied(paths []string) string {
	for _, denied := range t.s.Authority.DeniedPaths {
		if slices.ContainsFunc(paths, func(p string) bool { return bounds.Match(denied, p) || bounds.Match(p, denied) }) {
			return denied
		}
	}
	return ""
}

func (t *step) scopeDecided(v *state.Visit, f *state.Fork) {
	paths := f.Paths()
	if f.Choice == state.Approve {
		track := t.track(v.Track)
		track.Granted = with(track.Granted, v.Stage, union(track.Granted[v.Stage], paths...))
	} else {
		t.s.Authority.DeniedPaths = union(t.s.Authority.DeniedPaths, paths...)
	}
	t.reply(v, f)
}

// reply dispatches the stage again with the answer. No retry is spent, and a
// result that was refused before may be right now, unless the answer was no.
func (t *step) reply(v *state.Visit, f *state.Fork) {
	tell(&v.Effort, state.Feedback{Kind: state.Reply, Fork: f.ID, Outcome: f.Choice})
	if f.Kind != state.Scope || f.Choice == state.Approve {
		v.Effort.Refused = nil
	}
	v.Phase = state.Ready
}

// voidOvertakenScope voids the open scope questions that an answer has just
// made untrue: they ask for what is now allowed, or was now denied.
func (t *step) voidOvertakenScope(answered *state.Fork) {
	opened := bounds.Bounds{Write: answered.Paths()}
	for _, f := range t.s.OpenForks() {
		overtaken := t.denied(f.Paths()) != "" || answered.Choice == state.Approve && slices.ContainsFunc(f.Paths(), opened.Covers)
		if f.Kind != state.Scope || !overtaken {
			continue
		}
		t.void(f.ID, because(runlog.FactsChanged, "", ""))
		for v := range t.visits(func(v *state.Visit) bool { return v.Fork == f.ID }) {
			v.Fork = ""
			t.reply(v, answered)
		}
	}
}

func readDecisionRequest(result map[string]any) ([]string, []runlog.Reason) {
	if !hasText(result, "question") {
		return nil, because(runlog.DecisionInvalid, "", "it has no question")
	}
	list, _ := result["options"].([]any)
	var options []string
	for _, item := range list {
		option, _ := item.(string)
		if strings.TrimSpace(option) == "" || len(option) > maxKey || option == profile.Escalate || slices.Contains(options, option) {
			options = nil
			break
		}
		options = append(options, option)
	}
	if len(options) < 2 || len(options) > maxOptions {
		return nil, because(runlog.DecisionInvalid, "",
			fmt.Sprintf("options must be 2 to %d different texts of at most %d bytes, none of them %q", maxOptions, maxKey, profile.Escalate))
	}
	return options, nil
}

// requestDecision elevates a worker's question. Its options are only words, and widen nothing.
func (t *step) requestDecision(v *state.Visit, w *state.Work, report *runlog.Report, options []string) {
	if v.Effort.Decisions >= maxDecisions {
		t.refuse(v, w, profile.ResultInvalid, because(runlog.DecisionLimit, strconv.Itoa(maxDecisions), ""))
		return
	}
	v.Effort.Decisions++
	q := state.Question{Kind: state.Decision, Name: profile.NeedsDecision, Words: report.Result, Work: w.ID}
	for _, option := range options {
		q.Choices = append(q.Choices, state.Choice{Name: option})
	}
	tier, why := t.tighten(q.Name, runlog.Operator)
	if t.ev.Conversation.Escalates {
		tier, why = runlog.Human, because(runlog.OperatorDeclined, "", "")
	}
	t.ask(v, tier, why, q)
}
