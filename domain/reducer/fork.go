package reducer

import (
	"cmp"
	"maps"
	"slices"

	"chassis/domain"
	"chassis/domain/profile"
	"chassis/domain/runlog"
	"chassis/domain/state"
)

// reachFork decides a declared fork by rule, or puts it to the next tier.
func (t *step) reachFork(v *state.Visit) {
	fork := t.stage(v).Fork
	choices, reasons := t.choices(v, fork)
	q := state.Question{Kind: state.Declared, Name: v.Stage, Choices: choices}
	tier, chosen := runlog.Decider(fork.Otherwise), ""
	for i := 0; i < len(fork.Rules) && reasons == nil && chosen == ""; i++ {
		var holds bool
		if holds, reasons = t.holds(v, "rule", fork.Rules[i].When); holds {
			tier, chosen = runlog.Rule, fork.Rules[i].Choose
		}
	}
	if reasons != nil {
		t.giveUp(v, profile.Error, reasons)
		return
	}
	var why []runlog.Reason
	if choice, _ := q.Choice(chosen); choice.PersonsAlone() {
		tier, why = runlog.Human, because(runlog.PersonsAlone, chosen, "")
	}
	if tier == runlog.Rule && t.s.IsOff(state.SwitchRules) {
		tier, why = runlog.Decider(fork.Otherwise), because(runlog.SwitchedOff, state.SwitchRules, "")
	}
	tier, switched := t.tighten(v.Stage, tier)
	if tier == runlog.Operator && chosen != "" && fork.Otherwise == profile.ByHuman {
		// The profile never trusted this fork to the operator.
		tier = runlog.Human
	}
	if tier != runlog.Rule {
		a, reasons := t.wording(v, fork)
		if reasons != nil {
			t.giveUp(v, profile.Error, reasons)
			return
		}
		q.Text, v.Expires = a.Text, a.Expires
		t.ask(v, tier, append(why, switched...), q)
		return
	}
	t.decidedByRule(v, v.Stage, chosen, nil)
	t.conclude(v, &state.Record{Outcome: chosen, Commit: t.commit(v)})
}

// choices evaluates what each option would add to the run's authority.
func (t *step) choices(v *state.Visit, fork *profile.Fork) ([]state.Choice, []runlog.Reason) {
	choices := make([]state.Choice, len(fork.Options))
	for i, o := range fork.Options {
		choices[i] = state.Choice{Name: o.Name, Label: o.Label, Description: o.Description, Irreversible: o.Irreversible}
		if o.Widens == nil {
			continue
		}
		if reasons := t.fixAuthority(); reasons != nil {
			return nil, reasons
		}
		grant, reasons := verdict(t, "widens", func() (state.Grant, []runlog.Reason) {
			value, err := t.eval(v, o.Widens)
			if err != nil {
				return state.Grant{}, notEvaluable("widens", err)
			}
			grant, err := grantOf(value)
			if err != nil {
				return state.Grant{}, notEvaluable("widens", err)
			}
			return grant, nil
		})
		if reasons != nil {
			return nil, reasons
		}
		choices[i].Widens = &grant
	}
	return choices, nil
}

// tighten applies the kill switches to a fork's tier. It can only raise it.
func (t *step) tighten(name string, tier runlog.Decider) (runlog.Decider, []runlog.Reason) {
	var why []runlog.Reason
	if own := state.SwitchFork + name; tier != runlog.Human && t.s.IsOff(own) {
		tier = map[runlog.Decider]runlog.Decider{runlog.Rule: runlog.Operator, runlog.Operator: runlog.Human}[tier]
		why = because(runlog.SwitchedOff, own, "")
	}
	if tier == runlog.Operator && t.s.IsOff(state.SwitchOperator) {
		tier, why = runlog.Human, append(why, runlog.Because(runlog.SwitchedOff, state.SwitchOperator, ""))
	}
	return tier, why
}

func (t *step) nextForkID() string {
	t.s.Counts.Forks++
	return state.ForkID(t.s.Run, t.s.Counts.Forks)
}

func (t *step) decidedByRule(v *state.Visit, name, choice string, reasons []runlog.Reason) {
	t.writeAt(v, runlog.Entry{
		Kind: runlog.ForkDecided, Fork: t.nextForkID(), ForkName: name,
		Outcome: choice, DecidedBy: runlog.Rule, Reasons: reasons,
	})
}

// ask opens a new fork instance. No answer to an earlier one applies to it.
func (t *step) ask(v *state.Visit, tier runlog.Decider, why []runlog.Reason, q state.Question) {
	q.ID, q.Track, q.Stage, q.Commit, q.Cites = t.nextForkID(), v.Track, v.Stage, t.commit(v), t.cite(v)
	f := &state.Fork{Question: q, Digest: domain.DigestOf(t.encode(q)), With: runlog.Operator, AskedAt: t.ev.At, Status: state.Open}
	t.s.Forks = append(t.s.Forks, f)
	v.Fork, v.Work, v.Operator = f.ID, nil, state.Effort{Retries: operatorRetries}
	if q.Kind == state.Declared {
		v.Operator.Retries = v.Effort.Retries
	}
	if tier == runlog.Human || len(operatorsChoices(q)) == 0 {
		t.escalate(v, why)
		return
	}
	f.Why, v.Phase = why, state.Ready
	t.writeAt(v, runlog.Entry{Kind: runlog.ForkElevated, Fork: f.ID, ForkName: f.Name, Digest: f.Digest, Reasons: why})
}

// escalate puts a visit's open fork instance to a person.
func (t *step) escalate(v *state.Visit, why []runlog.Reason) {
	t.abandonWork(v)
	f := t.fork(v.Fork)
	f.With, f.AskedAt, f.Why = runlog.Human, t.ev.At, plus(f.Why, why...)
	wait := t.p.Expires
	if f.Kind == state.Declared {
		wait = cmp.Or(v.Expires, wait)
	}
	if wait > 0 {
		f.ExpiresAt = t.ev.At.Add(wait)
	}
	v.Phase = state.Asking
	t.writeAt(v, runlog.Entry{
		Kind: runlog.ForkEscalated, Fork: f.ID, ForkName: f.Name, Digest: f.Digest,
		Paths: f.Paths(), Until: f.ExpiresAt, Reasons: why,
	})
}

// join makes a visit wait on an open question that is the same as its own, so that a person is asked once.
func (t *step) join(v *state.Visit, same func(*state.Fork) bool) bool {
	for _, f := range t.s.OpenForks() {
		if f.With == runlog.Human && same(f) {
			v.Fork, v.Phase, v.Work = f.ID, state.Asking, nil
			return true
		}
	}
	return false
}

const recentCitations = 6

// cite lists the evidence that a question shows: what its stage reads, and the latest of its track.
func (t *step) cite(v *state.Visit) []state.Citation {
	records := t.s.Track(v.Track).Records
	ids := slices.SortedFunc(maps.Keys(records), func(a, b string) int {
		return cmp.Or(cmp.Compare(records[a].Seq, records[b].Seq), cmp.Compare(a, b))
	})
	var cites []state.Citation
	for _, id := range union(ids[max(len(ids)-recentCitations, 0):], t.stage(v).Reads...) {
		if r, _ := t.s.Find(v.Track, id); r != nil {
			cites = append(cites, state.Citation{
				Stage: id, Status: r.Status, Outcome: r.Outcome, Commit: r.Commit, Digest: r.Digest,
				Current: t.s.Current(t.p, v.Track, id, t.commit(v)), Work: r.Work, Result: r.Result,
			})
		}
	}
	return cites
}

// settle closes a fork instance with a choice, and moves on every visit that waited for it.
func (t *step) settle(id, choice string, by runlog.Decider) {
	f := t.fork(id)
	f.Status, f.Choice, f.DecidedBy, f.ClosedAt = state.Answered, choice, by, t.ev.At
	if by == runlog.Human {
		f.Person, f.Note = t.ev.By, t.ev.Note
	}
	first := true
	for v := range t.visits(func(v *state.Visit) bool { return v.Fork == id }) {
		if first {
			t.writeAt(v, runlog.Entry{Kind: runlog.ForkDecided, Fork: id, ForkName: f.Name, Outcome: choice, DecidedBy: by, Person: f.Person})
			if c, _ := f.Question.Choice(choice); c.Widens != nil {
				t.widen(v, f, *c.Widens)
			}
		}
		first = false
		t.abandonWork(v)
		v.Fork, v.Operator = "", state.Effort{}
		t.follow(v, f)
	}
	if f.Kind == state.Scope {
		t.voidOvertakenScope(f)
	}
}

func (t *step) follow(v *state.Visit, f *state.Fork) {
	if f.Name != string(profile.ProviderUnavailable) {
		v.Hold = nil
	}
	switch f.Kind {
	case state.Declared:
		record := &state.Record{Outcome: f.Choice, Commit: f.Commit, Fork: f.ID}
		if f.DecidedBy == runlog.Operator {
			record.Result = f.Advice
		}
		t.conclude(v, record)
	case state.Scope:
		t.scopeDecided(v, f)
	case state.Spend:
		t.spendDecided(v, f)
	case state.Decision:
		t.reply(v, f)
	case state.Control:
		if f.Note != "" {
			tell(&v.Effort, state.Feedback{Kind: state.Reply, Fork: f.ID, Outcome: f.Choice})
		}
		t.controlDecided(v, profile.ControlFork(f.Name), f.Choice, f.Reasons)
	}
}

// void closes a fork instance with no choice. An answer that comes later is refused.
func (t *step) void(id string, why []runlog.Reason) {
	f := t.fork(id)
	f.Status, f.ClosedAt, f.Why = state.Void, t.ev.At, plus(f.Why, why...)
	t.writeAt(&state.Visit{Track: f.Track, Stage: f.Stage}, runlog.Entry{Kind: runlog.ForkVoided, Fork: id, ForkName: f.Name, Reasons: why})
}
