package reducer_test

import (
	"flag"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"chassis/domain"
	"chassis/domain/profile"
	"chassis/domain/reducer"
	"chassis/domain/runlog"
	"chassis/domain/state"
)

// TestMain fixes the seed, so that a failure repeats. For a longer search, pass
// -rapid.checks=20000 -rapid.seed=0.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.checks": "500", "rapid.seed": "1", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

// calmSteps is how many events a run may take to close once faults stop.
const calmSteps = 5000

func TestRandomRunsKeepEveryInvariant(t *testing.T) {
	reached := map[string]int{}
	rapid.Check(t, func(t *rapid.T) {
		seed, stream := rapid.Uint64().Draw(t, "seed"), rapid.Uint64().Draw(t, "stream")
		d := newDice(seed, stream)
		yaml, rejected := randomProfile(d)
		configuration := randomConfig(d)
		t.Logf("%s\n%s", yaml, configuration)
		sim := &simulation{world: prepare(t), dice: d, faults: rapid.SampledFrom([]int{40, 15, 75}).Draw(t, "faults")}
		sim.apply(sim.freeze(yaml, configuration, nil))
		for n := rapid.SampledFrom([]int{300, 100, 20}).Draw(t, "steps"); n > 0 && !sim.s.Closed(); n-- {
			sim.move()
		}
		sim.calm()
		for _, ev := range sim.sent[max(len(sim.sent)-3, 0):] {
			if sim.try(ev) == nil {
				sim.fail("a closed run took %s", ev.Kind)
			}
		}
		reached["runs"]++
		reached["rejected drafts"] += rejected
		sim.tally(reached)
		sim.rerunAtRandom(reached)
	})
	for _, feature := range slices.Sorted(maps.Keys(reached)) {
		t.Logf("%7d %s", reached[feature], feature)
	}
	for feature := range strings.FieldsSeq(features) {
		if reached[feature] == 0 && !t.Failed() {
			defer t.Errorf("no random run reached %s", feature)
		}
	}
}

// features is what the random runs must reach for their passing to mean anything.
const features = `
	work_deferred answered time_passed taken_over paused resumed cancel_requested switches_changed authority_widened
	stage_skipped check_reused result_refused work_discarded work_abandoned item_started provider_awaited watch_changed
	fork_elevated fork_escalated fork_voided fork_expired branch_intended
	operator_attached handoff_claimed stop_blocked operator_let_go question_denied question_allowed
	note_added note_read stage_inherited item_inherited
	cause:out_of_bounds cause:read_only cause:check_failed cause:not_evaluable cause:need_stale cause:sent_back
	cause:scope_denied cause:unchanged cause:retries_used cause:passes_used cause:nothing_to_retry cause:cap_reached
	cause:facts_changed cause:no_route cause:switched_off cause:persons_alone cause:dependency_failed cause:schema_broken
	fork:result_invalid fork:evidence_refused fork:retry_unchanged fork:retries_exhausted fork:prerequisite_missing
	fork:provider_unavailable fork:spend_exceeded fork:scope_expansion fork:needs_decision by:rule by:operator by:human
	outcome:all outcome:some outcome:none outcome:combined outcome:conflict outcome:error outcome:exhausted outcome:expired
	end:ok end:bad end:elevated end:cancelled nested_item discarded_item discarded_commit handoff yielding`

func (sim *simulation) tally(reached map[string]int) {
	count := func(feature string, when bool) {
		if when {
			reached[feature]++
		}
	}
	for _, e := range sim.log {
		reached[string(e.Kind)]++
		for _, r := range e.Reasons {
			reached["cause:"+string(r.Cause)]++
		}
		count("fork:"+e.ForkName, e.Kind == runlog.ForkDecided && e.ForkName != e.Stage)
		count("by:"+string(e.DecidedBy), e.Kind == runlog.ForkDecided)
		count("outcome:"+e.Outcome, e.Kind == runlog.Routed)
		count("end:"+e.Outcome, e.Kind == runlog.RunClosed)
		count("nested_item", e.Kind == runlog.ItemStarted && strings.Contains(e.Item, "/"))
		count("discarded_item", e.Kind == runlog.WorkDiscarded && e.Work == 0)
		count("discarded_commit", e.Kind == runlog.WorkDiscarded && sim.audit.barred[e.Commit] && e.Commit != "")
		count("handoff", e.Kind == runlog.WorkStarted && e.Event.Launch.Handoff != "")
	}
	count("yielding", sim.yielded)
}

// simulation makes a run's events at random. Faults is the percentage of work that goes wrong.
type simulation struct {
	*world
	dice
	faults  int
	sent    []runlog.Event
	yielded bool
}

func (sim *simulation) apply(ev runlog.Event) {
	sim.must(sim.try(ev))
	sim.sent = append(sim.sent, ev)
	sim.yielded = sim.yielded || strings.Contains(sim.where(), string(state.Yielding))
}

func (sim *simulation) move() {
	switch n := sim.IntN(1000); {
	case n < 40:
		// Only these can be due again later, so only these may apply twice.
		repeatable := []runlog.Kind{runlog.StageStarted, runlog.TimePassed, runlog.TakenOver, runlog.Paused, runlog.Resumed, runlog.SwitchesChanged}
		repeatable = append(repeatable, runlog.OperatorAttached, runlog.HandoffClaimed, runlog.NoteAdded)
		if ev := pick(sim.dice, sim.sent...); sim.try(ev) == nil && !slices.Contains(repeatable, ev.Kind) {
			sim.fail("%s was applied twice", ev.Kind)
		}
	case n < 70:
		if ev := sim.malformed(); sim.try(ev) == nil {
			sim.fail("the malformed event %+v was applied", ev)
		}
	case n < 90:
		sim.apply(runlog.Event{Kind: runlog.TakenOver, Node: "n\xff"})
	case n < 110:
		ev := runlog.Event{Kind: runlog.SwitchesChanged}
		for range sim.IntN(3) {
			ev.Off = append(ev.Off, pick(sim.dice, "rules", "operator", "dispatch", "provider:codex", "fork:s0", "fork:s1", "fork:s2",
				"fork:needs_decision", "fork:"+string(pick(sim.dice, profile.ControlForks()...))))
		}
		_ = sim.try(ev)
	case n < 122:
		_ = sim.try(runlog.Event{Kind: pick(sim.dice, runlog.Paused, runlog.Resumed), By: "dana", Note: strings.Repeat("é", 3*n*sim.IntN(9))})
	case n < 123, n < 170 && len(sim.s.OpenForks()) > 0:
		_ = sim.try(runlog.Event{Kind: runlog.CancelRequested, By: "dana"})
	case n >= 925 && n < 940:
		_ = sim.try(note("Mind this.", pick(sim.dice, "", "", "s1")))
	case n >= 940:
		sim.converse()
	case !sim.progress():
		sim.release()
	}
}

func (sim *simulation) malformed() runlog.Event {
	work := sim.s.Counts.Works
	events := []runlog.Event{
		{Kind: "nonsense"}, {Kind: runlog.RunClosed}, {Kind: runlog.RunStarted}, {Kind: runlog.Answered, By: "dana"},
		{Kind: runlog.StageStarted, Visit: sim.s.Counts.Visits + 1}, {Kind: runlog.WorkStarted, Work: work},
		{Kind: runlog.WorkFinished, Work: work}, {Kind: runlog.WorkDeferred, Work: work, Report: &runlog.Report{}},
	}
	for _, id := range sim.s.Effects().Perform {
		events = append(events, runlog.Event{Kind: runlog.WorkFinished, Work: id, Report: &runlog.Report{}})
	}
	for _, f := range sim.s.OpenForks() {
		member, other := answerTo(f, f.Choices[0].Name), answerTo(f, f.Choices[0].Name)
		member.Answer.Role, other.Answer.Digest = domain.Member, sim.s.Head
		events = append(events, member, other, answerTo(f, "yes please"))
	}
	return pick(sim.dice, events...)
}

// release undoes whatever a person has done to hold the run.
func (sim *simulation) release() {
	if sim.s.Paused {
		sim.apply(runlog.Event{Kind: runlog.Resumed, By: "dana"})
	} else {
		sim.apply(runlog.Event{Kind: runlog.SwitchesChanged})
	}
}

// calm stops the faults, and demands that the run closes.
func (sim *simulation) calm() {
	sim.faults = 0
	for n := 0; !sim.s.Closed(); n++ {
		if n == calmSteps {
			sim.fail("the run has not closed after %d calm steps", n)
		}
		if !sim.progress() {
			sim.release()
		}
	}
}

// progress does one of the things that the run waits for.
func (sim *simulation) progress() bool {
	var moves []func() runlog.Event
	effects := sim.s.Effects()
	for _, v := range sim.s.Visits {
		switch {
		case slices.Contains(effects.Begin, v.ID):
			moves = append(moves, func() runlog.Event { return runlog.Event{Kind: runlog.StageStarted, Visit: v.ID} })
		case v.Work != nil && slices.Contains(effects.Perform, v.Work.ID):
			moves = append(moves, func() runlog.Event { return sim.starting(v.Work) })
		case v.Work != nil && v.Work.Launch != nil:
			moves = append(moves, func() runlog.Event { return sim.submitted(v, sim.finished(v.Work, sim.reply(v))) })
		}
	}
	for _, f := range sim.s.OpenForks() {
		if (f.With == runlog.Human || sim.chance(10)) && (f.ExpiresAt.IsZero() || f.ExpiresAt.After(sim.now.Add(time.Second))) {
			moves = append(moves, func() runlog.Event {
				if f.Kind != state.Scope && sim.chance(60) {
					return answerTo(f, f.Choices[0].Name)
				}
				return answerTo(f, pick(sim.dice, f.ChoiceNames()...))
			})
		}
	}
	if !effects.WakeAt.IsZero() && (len(moves) == 0 || sim.chance(40)) {
		moves = append(moves, func() runlog.Event {
			if sim.now.Before(effects.WakeAt) {
				sim.now = effects.WakeAt
			}
			return runlog.Event{Kind: runlog.TimePassed}
		})
	}
	if len(moves) > 0 {
		sim.apply(pick(sim.dice, moves...)())
	}
	return len(moves) > 0
}

func (sim *simulation) starting(work *state.Work) runlog.Event {
	ev := started(work)
	switch {
	case sim.chance(sim.faults / 8):
		ev = sim.finished(work, fails(pick(sim.dice, domain.Quota, domain.NotStarted, domain.OverBudget)))
		ev.Kind, ev.Report.DayCap = runlog.WorkDeferred, true
	case work.Kind.IsDispatch() && sim.chance(8):
		ev.Launch.Handoff = "/handoff"
	}
	return ev
}

func (sim *simulation) reply(v *state.Visit) reply {
	work := v.Work
	r := sim.honest(v)
	if sim.chance(sim.faults / 3) {
		r = fails(pick(sim.dice, domain.Crashed, domain.Crashed, domain.TimedOut, domain.Quota, domain.Outage, domain.OverBudget, domain.Interrupted))
		r.report.Failure.Detail = "It printed \xff\x00<."
		if sim.chance(30) {
			r.report.Failure.RetryAt = sim.now.Add(time.Duration(sim.IntN(9)-2) * time.Minute).In(time.FixedZone("", 7200))
		}
	} else if sim.chance(sim.faults) && work.Kind.IsDispatch() {
		r = sim.mischief(v, r)
	}
	if denied := sim.s.Authority.DeniedPaths; denied != nil && work.Kind == runlog.Dispatch && sim.chance(sim.faults) {
		r = asksFor(denied[0])
	}
	if work.Kind.IsDispatch() && sim.chance(85) {
		r = r.costing(pick(sim.dice, 0.1, 0.3, 1))
	}
	if sim.chance(20) {
		r.report.Artifacts = map[string]domain.Digest{}
	}
	return r
}

func (sim *simulation) honest(v *state.Visit) reply {
	work, unlucky := v.Work, sim.chance(30)
	either := func(good, bad string) string { return map[bool]string{false: good, true: bad}[unlucky] }
	switch work.Kind {
	case runlog.Command:
		return exits(map[bool]int{true: 1}[unlucky])
	case runlog.Handover:
		return reply{}
	case runlog.Elevation:
		return chooses(either(work.Outcomes[0], pick(sim.dice, work.Outcomes...)))
	case runlog.Watch:
		if sim.chance(8) {
			return returns(`{"outcome":"passed","n":%d}`, sim.IntN(9))
		}
		return reply{result: string(sim.store[sim.s.Track(state.Root).Records["s0"].Result].Content)}
	case runlog.Action:
		if sim.s.StageIn(sim.def.Profile, v.Track, v.Stage).Use.Action == reducer.Combine {
			return says(either("combined", "conflict"))
		}
		return says(either("passed", "failed"))
	}
	n := sim.IntN(3)
	r := returns(`{"outcome":%q,"n":%d}`, either("done", pick(sim.dice, "done", "cannot")), n).leaving(sim.json(map[string]int{"n": n}))
	if work.Bounds.Allows("src/a") && sim.chance(80) {
		r = r.writing(pick(sim.dice, "src/a", "src/a", "src/a=same"))
	}
	return r
}

func (sim *simulation) mischief(v *state.Visit, honest reply) reply {
	switch sim.IntN(8) {
	case 0, 1:
		return honest.writing("src/a", pick(sim.dice, "src/b", "docs/x", ".ci/run", "docs/x=same"))
	case 2, 3:
		return asksFor(pick(sim.dice, "docs/**", "docs/**", "docs/x", "src/b", ".ci/run")).writing("docs/x")
	case 4:
		return asksWhich()
	case 5:
		honest = honest.leaving(`{"n":99}`)
		honest.wrong = v.Work.Kind == runlog.Dispatch && len(sim.s.StageIn(sim.def.Profile, v.Track, v.Stage).Require) > 0
		return honest
	case 6:
		return says("done")
	}
	r := pick(sim.dice, returns("Done!"), returns("[]"), returns("{}"), reply{}, says("exhausted"), chooses("far off"), says("needs_scope"))
	r.wrong, r.writes = true, honest.writes
	return r
}
