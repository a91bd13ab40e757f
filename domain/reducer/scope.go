package reducer

import (
	"errors"
	"slices"

	"chassis/domain"
	"chassis/domain/profile"
	"chassis/domain/runlog"
	"chassis/domain/state"
)

// RequestScope is the action that asks for wider scope ahead of the work that needs it. The reducer performs it.
const RequestScope = "request_scope"

// Its outcomes.
const (
	scopeHeld   = "held"
	scopeDenied = "denied"
)

// wanted is the part of a request that the run's authority does not cover.
type wanted struct {
	Outside []string `json:"outside"`
	// Result holds Outside and the request's reason.
	Result domain.Digest `json:"result"`
}

// requestScopeAhead puts every path that is neither held nor denied into one
// question. The visit begins again with the answer, and then has nothing to ask.
func (t *step) requestScopeAhead(v *state.Visit) {
	reasons := t.fixAuthority()
	var w wanted
	if reasons == nil {
		w, reasons = verdict(t, "scope", func() (wanted, []runlog.Reason) {
			w, err := t.wantedAt(v)
			if err != nil {
				return w, notEvaluable("with", err)
			}
			return w, nil
		})
	}
	if reasons != nil {
		t.giveUp(v, profile.Error, reasons)
		return
	}
	paths := slices.DeleteFunc(slices.Clone(w.Outside), func(p string) bool { return t.denied([]string{p}) != "" })
	if len(paths) > 0 && t.stopsAt(v, profile.ScopeExpansion, nil) {
		return
	}
	if len(paths) > 0 && t.s.Counts.ScopeQuestions < t.p.ScopeQuestions && len(v.Effort.Feedback) == 0 {
		t.askScope(v, paths, w.Result, 0)
		return
	}
	record := &state.Record{Outcome: scopeHeld, Commit: t.commit(v), Result: w.Result}
	if len(w.Outside) > 0 {
		record.Outcome = scopeDenied
	}
	t.check(v, record)
}

func (t *step) wantedAt(v *state.Visit) (wanted, error) {
	value, err := t.eval(v, t.stage(v).Use.With)
	with, ok := value.(map[string]any)
	if err != nil || !ok {
		return wanted{}, errors.Join(err, errors.New("it must give a map"))
	}
	w := wanted{Outside: []string{}}
	for _, key := range []string{"change", "create"} {
		paths, err := optionalPatterns(with, key)
		if err != nil {
			return w, err
		}
		for _, path := range paths {
			if t.s.Authority.Bounds().Check([]domain.Change{{Path: path, InBaseline: key == "change"}}) != nil {
				w.Outside = union(w.Outside, path)
			}
		}
	}
	if !hasText(with, "reason") {
		return w, errors.New("reason must be text that says why the paths are needed")
	}
	w.Result = t.keep(map[string]any{"outside": w.Outside, "reason": with["reason"]})
	return w, nil
}

// askScope raises a scope question. The words are those of the result that asked, if a dispatch did.
func (t *step) askScope(v *state.Visit, paths []string, words domain.Digest, work int) {
	t.s.Counts.ScopeQuestions++
	t.ask(v, runlog.Human, nil, state.Question{
		Kind: state.Scope, Name: string(profile.ScopeExpansion), Words: words, Work: work,
		Choices: []state.Choice{{Name: state.Approve, Widens: &state.Grant{Write: paths}}, {Name: state.Deny}},
	})
}
