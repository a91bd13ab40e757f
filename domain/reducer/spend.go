package reducer

import (
	"slices"

	"chassis/domain"
	"chassis/domain/profile"
	"chassis/domain/runlog"
	"chassis/domain/state"
)

// allot gives a dispatch the most that it may spend. Dispatches under way hold
// their part of the run's cap, so that together they stay within it. When it
// reports false, the visit has been dealt with.
func (t *step) allot(v *state.Visit, w *state.Work) bool {
	limit := t.s.Authority.Spend
	if limit.Reached(t.s.Spent.Cost, t.s.Spent.Tokens) {
		t.capReached(v, state.RunCap)
		return false
	}
	w.Cap, w.CapOf = t.dispatchCap(v), state.DispatchCap
	if limit == (domain.Cap{}) {
		return true
	}
	cost, tokens, holders, takers := t.s.Spent.Cost, t.s.Spent.Tokens, 0, int64(1)
	for _, other := range t.s.Visits {
		switch {
		case other == v || other.Stage == "":
		case other.Work != nil && other.Work.Kind.IsDispatch() && other.Phase != state.HandedOff:
			cost, tokens, holders = cost+other.Work.Cap.USD, tokens+other.Work.Cap.Tokens, holders+1
		case other.Phase == state.Ready && t.stage(other).Agent != nil && !v.Alone:
			takers++
		}
	}
	if holders > 0 && (v.Alone || limit.Reached(cost, tokens)) {
		v.Phase = state.Yielding
		return false
	}
	share := limit.Left(cost, tokens, takers)
	if narrowed := w.Cap.Within(share); narrowed != w.Cap {
		w.Cap, w.CapOf, w.Shared = narrowed, state.RunCap, holders > 0 || takers > 1
	}
	return true
}

func (t *step) dispatchCap(v *state.Visit) domain.Cap {
	return t.def.Config.Spend.Dispatch.Times(1 + v.CapRaises)
}

// raised adds to the limits that are set.
func raised(c, by domain.Cap) domain.Cap {
	if c.USD > 0 {
		c.USD += by.USD
	}
	if c.Tokens > 0 {
		c.Tokens += by.Tokens
	}
	return c
}

// charge adds what a dispatch used. Work that ended unseen has an unknown cost, and not none.
func charge(spent *state.Spent, usage domain.Usage) {
	spent.Tokens += usage.Tokens()
	if usage.Cost == nil {
		spent.Unpriced++
		return
	}
	spent.Cost += *usage.Cost
	spent.Priced++
	spent.Equivalent = spent.Equivalent || usage.Equivalent
}

// overBudget follows a dispatch that was stopped at its cap, or held back by the day's.
func (t *step) overBudget(v *state.Visit, w *state.Work, report *runlog.Report) {
	var cost domain.Money
	if report.Usage.Cost != nil {
		cost = *report.Usage.Cost
	}
	switch {
	case report.DayCap:
		t.capReached(v, state.DayCap)
	case t.dispatchCap(v).Reached(cost, report.Usage.Tokens()):
		// The run's cap may have narrowed one limit, and the work met the other.
		t.capReached(v, state.DispatchCap)
	case w.Shared:
		v.Alone, v.Phase = true, state.Ready
	default:
		t.capReached(v, w.CapOf)
	}
}

// capReached asks a person whether to raise a cap, by as much as it first was.
func (t *step) capReached(v *state.Visit, kind state.CapKind) {
	reasons := because(runlog.CapReached, string(kind), "")
	if v.Fork != "" {
		t.escalate(v, reasons)
		return
	}
	if slices.Contains(t.s.Authority.DeniedCaps, kind) {
		t.decidedByRule(v, string(profile.SpendExceeded), state.Deny, reasons)
		t.giveUp(v, profile.Exhausted, reasons)
		return
	}
	if t.stopsAt(v, profile.SpendExceeded, reasons) {
		return
	}
	if kind != state.DispatchCap && t.join(v, func(f *state.Fork) bool { return f.Cap == kind }) {
		return
	}
	raise := map[state.CapKind]domain.Cap{
		state.DispatchCap: t.def.Config.Spend.Dispatch, state.RunCap: t.s.Authority.FirstSpend, state.DayCap: t.def.Config.Spend.Day,
	}[kind]
	t.ask(v, runlog.Human, nil, state.Question{
		Kind: state.Spend, Name: string(profile.SpendExceeded), Cap: kind, Reasons: reasons,
		Choices: []state.Choice{{Name: state.Approve, Widens: &state.Grant{Spend: raise}}, {Name: state.Deny}},
	})
}

func (t *step) spendDecided(v *state.Visit, f *state.Fork) {
	if f.Choice == state.Approve {
		v.Phase = state.Ready
		return
	}
	if f.Cap != state.DispatchCap {
		t.s.Authority.DeniedCaps = union(t.s.Authority.DeniedCaps, f.Cap)
	}
	t.giveUp(v, profile.Exhausted, f.Reasons)
}

// wakeYielding lets the visits that waited for other work look again.
func (t *step) wakeYielding() {
	for _, v := range t.s.Visits {
		if v.Phase == state.Yielding {
			v.Phase = state.Ready
		}
	}
}
