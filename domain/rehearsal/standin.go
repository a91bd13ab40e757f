package rehearsal

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"chassis/domain"
	"chassis/domain/expr"
	"chassis/domain/profile"
	"chassis/domain/reducer"
)

const (
	// blank is the key that marks a map whose other members no script gave.
	blank = "$unscripted"
	// neverHeld is a path that a run has to ask for.
	neverHeld = ".chassis/unscripted"

	scopeHeld, scopeDenied = "held", "denied"
	notEvaluated           = "not evaluated"
)

// known says how much of a value the script gave.
func (w *walker) known(name string, value any) expr.Knowledge {
	madeUp := func(value any) bool {
		text, _ := value.(string)
		return w.madeUp[text]
	}
	switch value := value.(type) {
	case map[string]any:
		if _, marked := value[blank]; marked && len(value) == 1 {
			return expr.Nothing
		} else if marked {
			return expr.Part
		}
	case []any:
		if name == "changed" && slices.ContainsFunc(value, madeUp) {
			return expr.Nothing
		}
	case string:
		if name == "item" && madeUp(value) {
			return expr.Nothing
		}
	}
	return expr.Whole
}

// guess returns a value in place of one that is not known, and the words for it.
type guess func(expr.Vars) (value any, as string)

func always(value any, as string) guess {
	return func(expr.Vars) (any, string) { return value, as }
}

// standIn evaluates an expression for real, and guesses only if its value depends on what is not known.
func (w *walker) standIn(stage, of string, eval func(expr.Vars) (any, error), g guess) func(expr.Vars) (any, error) {
	return func(vars expr.Vars) (any, error) {
		if vars.Known = w.known; w.exploring {
			vars.Config = map[string]any{blank: true}
		}
		value, err := eval(vars)
		if !errors.Is(err, expr.ErrUnknown) {
			return value, err
		}
		if w.turn.outcome == profile.Error && w.visit.Stage == stage {
			w.assume(stage, of, "an error")
			return nil, errors.New("the script makes it fail")
		}
		value, as := g(vars)
		w.assume(stage, of, as)
		return value, nil
	}
}

func (w *walker) guessValue(stage, of string, v **expr.Value, g guess) {
	*v = (*v).Instead(w.standIn(stage, of, (*v).Eval, g))
}

func (w *walker) guessExpr(stage, of string, e **expr.Expr, g guess) {
	if *e != nil {
		*e = (*e).Instead(w.standIn(stage, of, (*e).Eval, g))
	}
}

func (w *walker) guessCondition(stage, of string, e **expr.Expr, holds func() bool) {
	source := domain.Clip(strings.Join(strings.Fields((*e).Source()), " "), 100)
	w.guessExpr(stage, of, e, func(expr.Vars) (any, string) { return holds(), strconv.FormatBool(holds()) + ": " + source })
}

func (w *walker) addStandIns() {
	w.guessValue("", "authority", &w.p.Authority, always(map[string]any{"write": []any{"**"}}, "any path that is not protected"))
	for _, stage := range stagesOf(w.p.Stages) {
		w.addConditions(stage)
		w.addValues(stage)
		if stage.ForEach != nil {
			w.addList(stage)
		}
	}
}

// addConditions lets the turn decide the conditions that nothing else does.
func (w *walker) addConditions(stage *profile.Stage) {
	id := stage.ID
	if stage.Skip != nil {
		w.guessCondition(id, "skip", &stage.Skip.When, func() bool { return w.turn.skip })
	}
	for i := range stage.Require {
		w.guessCondition(id, "require", &stage.Require[i].Check, func() bool { return stage.Kind != profile.KindGate || w.wanted() != profile.Failed })
	}
	for i, edge := range stage.Next {
		w.guessExpr(id, "items", &stage.Next[i].Items, func(expr.Vars) (any, string) {
			var keys []any
			if record, _ := w.s.Find(w.visit.Track, edge.To); record != nil && record.List != nil {
				for _, item := range record.List.Items {
					keys = append(keys, w.s.Track(item).Item.Key)
				}
			}
			return keys, "every item of " + edge.To
		})
	}
	if stage.Fork == nil {
		return
	}
	for i, rule := range stage.Fork.Rules {
		w.guessCondition(id, "fork.rules", &stage.Fork.Rules[i].When, func() bool { return w.wanted() == rule.Choose })
	}
}

func (w *walker) addValues(stage *profile.Stage) {
	id, none := stage.ID, always(map[string]any{}, notEvaluated)
	w.guessValue(id, "retries", &stage.Retries, always(int64(2), "2"))
	w.guessValue(id, "env", &stage.Env, none)
	w.guessValue(id, "run", &stage.Run, always(scripted, notEvaluated))
	if agent := stage.Agent; agent != nil {
		w.returns[stage] = agent.Returns
		w.guessValue(id, "agent.provider", &agent.Provider, always("", notEvaluated))
		w.guessValue(id, "agent.write", &agent.Write, always([]any{"**"}, "all of the run's authority"))
		w.guessValue(id, "agent.context", &agent.Context, none)
	}
	if use := stage.Use; use != nil && use.Action == reducer.RequestScope {
		w.guessValue(id, "with", &use.With, func(expr.Vars) (any, string) {
			if w.turn.person != "" || w.turn.outcome == scopeDenied || w.turn.outcome == profile.Expired {
				return map[string]any{"reason": scripted, "create": []any{neverHeld}}, "a path that the run does not hold"
			}
			return map[string]any{"reason": scripted}, "paths that the run holds"
		})
	} else if use != nil {
		w.adapter[stage] = use.Adapter
		w.guessValue(id, "with", &use.With, none)
	}
	if fork := stage.Fork; fork != nil {
		w.guessValue(id, "fork.question", &fork.Asks, always(scripted, notEvaluated))
		w.guessValue(id, "expires", &fork.ExpiresAfter, always("1d", "1d"))
		for i := range fork.Options {
			w.guessValue(id, "widens", &fork.Options[i].Widens, always(map[string]any{}, "nothing"))
		}
	}
}

func (w *walker) addList(stage *profile.Stage) {
	id, each := stage.ID, stage.ForEach
	w.guessValue(id, "for_each.in", &each.In, func(expr.Vars) (any, string) {
		keys := w.itemsOf(stage, w.s.Track(w.visit.Track).Item.Label)
		items := make([]any, len(keys))
		for i, key := range keys {
			items[i], w.madeUp[key] = key, true
		}
		return items, "the items " + strings.Join(keys, ", ")
	})
	w.guessExpr(id, "for_each.key", &each.Key, func(vars expr.Vars) (any, string) { return vars.Item, notEvaluated })
	w.guessExpr(id, "for_each.after", &each.After, always([]any{}, "nothing"))
	w.guessExpr(id, "for_each.paths", &each.Paths, always([]any{}, "nothing"))
	w.guessValue(id, "for_each.parallel", &each.Parallel, func(expr.Vars) (any, string) {
		if w.turn.together {
			return int64(2), "2"
		}
		return int64(1), "1"
	})
	w.guessValue(id, "for_each.halt_on_failure", &each.HaltOnFailure, func(expr.Vars) (any, string) { return w.turn.halts, strconv.FormatBool(w.turn.halts) })
}
