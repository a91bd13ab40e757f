package reducer

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"chassis/domain"
	"chassis/domain/profile"
	"chassis/domain/runlog"
	"chassis/domain/state"
)

// CommandProvider is the provider of a run's or a stage's own command.
const CommandProvider = "command"

// operatorRole is the role of the dispatch that settles an elevation.
const operatorRole = "operator"

// enter opens a visit. Nothing more happens until its stage_started event, so
// that each gate is committed before the next one begins.
func (t *step) enter(track state.TrackID, stage string) *state.Visit {
	t.s.Counts.Visits++
	v := &state.Visit{
		ID: t.s.Counts.Visits, Track: track, Stage: stage, Phase: state.Ready,
		Since: t.ev.At, Before: t.s.Track(track).Head,
	}
	t.s.Visits = append(t.s.Visits, v)
	return v
}

func (t *step) leave(v *state.Visit) {
	t.s.Visits = slices.DeleteFunc(t.s.Visits, func(other *state.Visit) bool { return other == v })
}

func (t *step) stageStarted() error {
	v := t.s.Visit(t.ev.Visit)
	if v == nil || v.Phase != state.Ready || t.s.Paused {
		return stale("Visit %d is not ready to start.", t.ev.Visit)
	}
	t.about(v)
	switch {
	case v.Stage == "":
		t.queue(v, &state.Work{Kind: runlog.Handover})
	case v.Fork != "":
		t.queueOperator(v)
	case t.watching(v):
		t.queueWatch(v)
	case v.Leaving != "":
		t.leave(v)
		t.end(v.Leaving, v.Stage, nil)
	case v.Begun || t.admit(v):
		t.begin(v)
	}
	return nil
}

// admit checks, once in a visit, that the stage applies and has what it needs.
func (t *step) admit(v *state.Visit) bool {
	v.Begun = true
	stage := t.stage(v)
	if stage.Skip != nil {
		skip, reasons := t.holds(v, "skip", stage.Skip.When)
		if reasons != nil {
			t.giveUp(v, profile.Error, reasons)
			return false
		}
		if skip {
			t.skip(v, stage.Skip)
			return false
		}
	}
	if reasons := t.unmetNeeds(v); reasons != nil {
		t.control(v, profile.PrerequisiteMissing, reasons)
		return false
	}
	var reasons []runlog.Reason
	if v.Effort.Retries, reasons = t.count(v, "retries", stage.Retries, 0, profile.MaxRetries); reasons != nil {
		t.giveUp(v, profile.Error, reasons)
		return false
	}
	if track := t.s.Track(v.Track); stage.Agent != nil && len(track.Handed) > 0 {
		v.Effort.Feedback = plus(track.Handed, v.Effort.Feedback...)
		t.track(v.Track).Handed = nil
	}
	return true
}

func (t *step) unmetNeeds(v *state.Visit) []runlog.Reason {
	var reasons []runlog.Reason
	for _, id := range t.stage(v).Needs {
		if record, _ := t.s.Find(v.Track, id); record == nil || record.Status != runlog.Verified {
			reasons = append(reasons, runlog.Because(runlog.NeedMissing, id, ""))
		} else if !t.current(v, id) {
			reasons = append(reasons, runlog.Because(runlog.NeedStale, id, ""))
		}
	}
	return reasons
}

// current reports whether a stage's evidence is about the head, or about the baseline that a visit is pinned to.
func (t *step) current(v *state.Visit, id string) bool {
	return t.s.Current(t.p, v.Track, id, t.commit(v)) || t.s.Current(t.p, v.Track, id, t.s.Track(v.Track).Head)
}

func (t *step) begin(v *state.Visit) {
	switch stage := t.stage(v); stage.Kind {
	case profile.KindGate:
		t.check(v, &state.Record{Outcome: profile.Passed, Commit: t.commit(v)})
	case profile.KindFork:
		t.reachFork(v)
	case profile.KindList:
		t.beginList(v)
	case profile.KindAgent:
		t.queueDispatch(v)
	case profile.KindRun:
		t.queueCommand(v)
	case profile.KindUse:
		t.queueAction(v)
	}
}

// queue describes work for the runner.
func (t *step) queue(v *state.Visit, w *state.Work) {
	t.s.Counts.Works++
	w.ID, w.Commit = t.s.Counts.Works, cmp.Or(w.Commit, t.commit(v))
	w.Attempt = t.s.Track(v.Track).Attempts[attemptKey(v, w)] + 1
	v.Work, v.Phase = w, state.Queued
}

// attemptKey keeps a stage's attempts apart from those of other work done on its visit.
func attemptKey(v *state.Visit, w *state.Work) string {
	if w.Kind == runlog.Elevation || w.Kind == runlog.Watch {
		return v.Stage + "/" + string(w.Kind)
	}
	return v.Stage
}

// evaluated keeps a stage's values as evidence, or gives the stage up.
func (t *step) evaluated(v *state.Visit) (domain.Digest, bool) {
	digest, reasons := t.keptValues(v)
	if reasons != nil {
		t.giveUp(v, profile.Error, reasons)
	}
	return digest, reasons == nil
}

func (t *step) keptValues(v *state.Visit) (domain.Digest, []runlog.Reason) {
	return verdict(t, "values", func() (domain.Digest, []runlog.Reason) {
		values, reasons := t.values(v)
		if reasons != nil {
			return "", reasons
		}
		return t.keep(values), nil
	})
}

func (t *step) queueCommand(v *state.Visit) {
	values, ok := t.evaluated(v)
	if !ok {
		return
	}
	if failed := t.s.Track(v.Track).Failed[t.checkKey(v, values)]; failed != nil {
		t.writeAt(v, runlog.Entry{Kind: runlog.CheckReused, Work: failed.Work, Commit: failed.Commit})
		t.conclude(v, new(*failed))
		return
	}
	t.queue(v, &state.Work{Kind: runlog.Command, Values: values})
}

// checkKey identifies a check by everything that its outcome can depend on.
func (t *step) checkKey(v *state.Visit, values domain.Digest) domain.Digest {
	return t.digest(v.Stage, t.commit(v), values, t.s.Track(v.Track).Item.Value, t.read(v), t.s.Changes)
}

func (t *step) queueAction(v *state.Visit) {
	if t.stage(v).Use.Action == Combine {
		t.queueCombine(v)
	} else if t.stage(v).Use.Action == RequestScope {
		t.requestScopeAhead(v)
	} else if values, ok := t.evaluated(v); ok && t.stage(v).Use.Adapter != "" {
		t.queueWrite(v, values)
	} else if ok {
		t.queue(v, &state.Work{Kind: runlog.Action, Values: values})
	}
}

// assignment is who gets a dispatch, and where it may write.
type assignment struct {
	Provider string   `json:"provider,omitempty"`
	Write    []string `json:"write,omitempty"`
}

func (t *step) queueDispatch(v *state.Visit) {
	stage := t.stage(v)
	agent := stage.Agent
	writes := slices.Contains(agent.Tools, profile.ToolWrite)
	var reasons []runlog.Reason
	if writes || t.authorityKnown() {
		reasons = t.fixAuthority()
	}
	var pinned assignment
	if reasons == nil && (agent.Provider != nil || agent.Write != nil) {
		pinned, reasons = verdict(t, "assignment", func() (assignment, []runlog.Reason) { return t.assignment(v) })
	}
	w := &state.Work{Kind: runlog.Dispatch, Role: agent.Role, Tools: agent.Tools, Outcomes: stage.Outcomes(), Notes: t.freeNotes(v)}
	if reasons == nil && !t.assign(w, agent, pinned.Provider) {
		reasons = because(runlog.NoProvider, agent.Role, "")
	}
	if reasons != nil {
		t.giveUp(v, profile.Error, reasons)
		return
	}
	t.divertAudit(v, w, agent)
	if writes {
		w.Bounds = t.s.Authority.Bounds()
		w.Bounds.Narrowed = agent.Write != nil
		if w.Bounds.Narrowed {
			w.Bounds.Narrow = union(pinned.Write, t.s.Track(v.Track).Granted[v.Stage]...)
		}
	}
	var ok bool
	if w.Values, ok = t.evaluated(v); ok && t.allot(v, w) {
		t.queue(v, w)
	}
}

func (t *step) assignment(v *state.Visit) (assignment, []runlog.Reason) {
	agent := t.stage(v).Agent
	var a assignment
	provider, err := t.eval(v, agent.Provider)
	name, text := provider.(string)
	if err == nil && provider != nil && (!text || len(name) > maxKey) {
		err = errors.New("it must give a provider's name")
	}
	if a.Provider = name; err != nil {
		return assignment{}, notEvaluable("agent.provider", err)
	}
	if agent.Write == nil {
		return a, nil
	}
	write, err := t.eval(v, agent.Write)
	if err == nil {
		a.Write, err = patternsOf(write)
	}
	if err != nil {
		return assignment{}, notEvaluable("agent.write", err)
	}
	return a, nil
}

// assign names the provider of a dispatch. None is ever guessed.
func (t *step) assign(w *state.Work, agent *profile.Agent, pinned string) bool {
	if w.Command = cmp.Or(t.s.Worker, agent.Command); w.Command != "" {
		w.Provider, w.Model = CommandProvider, agent.Model
		return true
	}
	name, model, _ := strings.Cut(cmp.Or(pinned, t.def.ProviderFor(t.s.Provider, w.Role)), ":")
	w.Provider, w.Model = name, cmp.Or(agent.Model, model)
	return name != ""
}

// ProviderFor names the provider of a role whose stage pins none: the run's,
// or else the configuration's. It is "" when there is none.
func (d *Definition) ProviderFor(runs, role string) string {
	return cmp.Or(runs, d.Config.Roles[role], d.Config.Provider)
}
