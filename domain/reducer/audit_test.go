package reducer_test

import (
	"bytes"
	"encoding/json"
	"maps"
	"reflect"
	"slices"

	"chassis/domain"
	"chassis/domain/reducer"
	"chassis/domain/runlog"
	"chassis/domain/state"
)

// audit holds every step against the invariants, from books that it keeps itself.
type audit struct {
	*world
	// checkpoint is the JSON of the present state, and former that of the one before.
	checkpoint, formerJSON string
	former                 *state.State
	replays                [2]*reducer.Replay

	counts state.Counts
	spent  state.Spent
	// finishes holds the latest entry that gave each place a record.
	finishes map[string]runlog.Entry
	passes   map[string]int
	lastTo   string

	made map[int]made
	// barred holds the commits of workers that were not accepted, or were discarded.
	barred map[domain.Commit]bool
	byItem map[string][]domain.Commit

	conversations conversationBooks
}

func newAudit(w *world) *audit {
	return &audit{
		world: w, checkpoint: "null", formerJSON: "null",
		replays:  [2]*reducer.Replay{reducer.NewReplay(w.def, nil, w.evidence), reducer.NewReplay(w.def, nil, nil)},
		finishes: map[string]runlog.Entry{}, passes: map[string]int{},
		made: map[int]made{}, barred: map[domain.Commit]bool{}, byItem: map[string][]domain.Commit{},
	}
}

// pure checks that Reduce changed nothing, and does the same again from the checkpoint.
func (a *audit) pure(ev runlog.Event, step reducer.Step, err error) {
	if a.json(a.s) != a.checkpoint || a.json(a.former) != a.formerJSON {
		a.fail("%s changed an earlier state", ev.Kind)
	}
	var restored *state.State
	a.must(json.Unmarshal([]byte(a.checkpoint), &restored))
	again, errAgain := reducer.Reduce(a.def, restored, ev, a.evidence)
	if err != nil || errAgain != nil {
		a.want("the error from the checkpoint", errAgain, err)
		a.want("the step of a refused event", step, reducer.Step{})
		if domain.IsRefusal(err, domain.Broken) {
			a.fail("%v", err)
		}
		return
	}
	a.former, a.formerJSON, a.checkpoint = a.s, a.checkpoint, a.json(step.Next)
	a.want("the state from the checkpoint", a.json(again.Next), a.checkpoint)
	a.want("the evidence from the checkpoint", again.Evidence, step.Evidence)
	if !slices.EqualFunc(step.Log, again.Log, func(x, y runlog.Sealed) bool { return bytes.Equal(x.Body, y.Body) }) {
		a.fail("%s gave other entries the second time", ev.Kind)
	}
}

func (a *audit) step(before *state.State, step reducer.Step) {
	if before != nil && before.Closed() {
		a.fail("an event was applied after the run closed")
	}
	a.chain(before, step)
	for _, e := range step.Log {
		a.count(before, e.Entry)
		a.route(e.Entry)
		a.commits(e.Entry)
		a.operators(before, e)
	}
	a.recount()
	a.alive()
	if before != nil {
		a.neverFalls(before, step.Log[0].Entry)
		a.authority(before, step.Log)
		a.visitsRouted(before, step.Log)
		a.heads(before, step.Log)
	}
}

func (a *audit) chain(before *state.State, step reducer.Step) {
	seq, head := int64(0), runlog.Genesis
	if before != nil {
		seq, head = before.Seq, before.Head
	}
	for i, e := range step.Log {
		if seq++; e.Seq != seq || e.Prev != head || e.Hash != domain.DigestOf(e.Body) || (i == 0) != (e.Event != nil) {
			a.fail("the chain breaks at entry %d", e.Seq)
		}
		head = e.Hash
		stored, err := runlog.OpenLine(runlog.Line(e.Body, e.Hash))
		a.must(err)
		for _, replay := range a.replays {
			a.must(replay.Next(stored))
		}
		if stored.Sentence() == string(e.Kind) {
			a.fail("%s has no sentence", e.Kind)
		}
	}
	a.want("the state's position", []any{a.s.Seq, a.s.Head}, []any{seq, head})
	for _, replay := range a.replays {
		a.want("the replayed state", a.json(replay.State()), a.checkpoint)
	}
}

// count keeps the counters from the log alone.
func (a *audit) count(before *state.State, e runlog.Entry) {
	if counter := map[runlog.Decider]*int{runlog.Rule: &a.counts.ByRule, runlog.Operator: &a.counts.ByOperator, runlog.Human: &a.counts.ByHuman}[e.DecidedBy]; counter != nil {
		*counter++
	}
	switch dispatch := e.WorkKind.IsDispatch(); {
	case e.Kind == runlog.WorkStarted && dispatch:
		a.counts.Dispatches++
	case e.Kind == runlog.WorkAbandoned && dispatch:
		a.spent.Unpriced++
	case e.Kind == runlog.WorkFinished && dispatch:
		usage := e.Event.Report.Usage
		if a.spent.Tokens += usage.Tokens(); usage.Cost == nil {
			a.spent.Unpriced++
		} else {
			a.spent.Priced, a.spent.Cost = a.spent.Priced+1, a.spent.Cost+*usage.Cost
		}
	case e.Kind == runlog.TakenOver:
		a.counts.Takeovers++
	case e.Kind == runlog.Resumed:
		a.counts.ManualResumes++
	case e.Kind == runlog.ForkEscalated && len(e.Paths) > 0:
		a.counts.ScopeQuestions++
	case e.Kind == runlog.ForkDecided && e.DecidedBy != runlog.Rule:
		a.want("the status of a fork when it is decided", before.Fork(e.Fork).Status, state.Open)
	case e.Kind == runlog.StageFinished, e.Kind == runlog.StageSkipped, e.Kind == runlog.WatchChanged:
		a.finishes[e.Place()] = e
	}
}

func (a *audit) recount() {
	counts := a.s.Counts
	counts.Visits, counts.Works, counts.Forks, counts.WatchChanges = 0, 0, 0, 0
	a.want("counters against the log", counts, a.counts)
	a.want("spending against the log", a.s.Spent, a.spent)
	unsettled := a.counts.Dispatches - a.spent.Priced - a.spent.Unpriced
	for _, v := range a.s.Visits {
		if v.Work != nil && v.Work.Launch != nil && v.Work.Kind.IsDispatch() {
			unsettled--
		}
		a.recountList(v)
	}
	a.want("dispatches that were never charged, or twice", unsettled, 0)

	tallies := map[string]state.Tally{}
	for _, track := range a.s.Tracks.All() {
		for stage, r := range track.Records {
			tally := tallies[stage]
			*map[runlog.GateStatus]*int{
				runlog.Verified: &tally.Verified, runlog.Unverified: &tally.Unverified, runlog.NotApplicable: &tally.NotApplicable,
			}[r.Status]++
			tallies[stage] = tally
			e := a.finishes[runlog.Place(stage, track.Item.Label)]
			if e.Seq != r.Seq || e.Status != r.Status || e.Outcome != r.Outcome || e.Commit != r.Commit && e.Kind != runlog.StageSkipped {
				a.fail("the record of %s is %+v, and the log says %+v", stage, r, e)
			}
		}
	}
	kept := maps.Clone(a.s.Tallies)
	maps.DeleteFunc(kept, func(_ string, tally state.Tally) bool { return tally == state.Tally{} })
	if !maps.Equal(kept, tallies) {
		a.fail("the tallies are %v, and a recount gives %v", kept, tallies)
	}
}

func (a *audit) recountList(v *state.Visit) {
	if v.Phase != state.Listing {
		return
	}
	n := map[state.ItemStatus]int{}
	for _, id := range v.List.Items {
		n[a.s.Track(id).Item.Status]++
	}
	a.want("active, done and failed items", []int{v.List.Active, v.List.Done, v.List.Failed}, []int{n[state.ItemActive], n[state.ItemDone], n[state.ItemFailed]})
	if v.List.Active < 1 || v.List.Active > v.List.Parallel {
		a.fail("%s has %d active items", v.Stage, v.List.Active)
	}
}

func (a *audit) neverFalls(before *state.State, event runlog.Entry) {
	was, is := reflect.ValueOf(before.Counts), reflect.ValueOf(a.s.Counts)
	fell := a.s.Spent.Cost < before.Spent.Cost || a.s.Spent.Tokens < before.Spent.Tokens
	for i := range was.NumField() {
		fell = fell || is.Field(i).Int() < was.Field(i).Int()
	}
	for id, track := range before.Tracks.All() {
		for key, n := range track.Passes {
			unblocked := event.Kind == runlog.ItemUnblocked && event.Item == track.Item.Label
			fell = fell || a.s.Track(id).Passes[key] < n && !unblocked
		}
		for key, n := range track.Attempts {
			fell = fell || a.s.Track(id).Attempts[key] < n
		}
	}
	for _, old := range before.Visits {
		if v := a.s.Visit(old.ID); v != nil {
			fell = fell || v.Effort.Refusals < old.Effort.Refusals || v.Effort.Crashes < old.Effort.Crashes || v.Effort.Losses < old.Effort.Losses
		}
	}
	if fell {
		a.fail("a counter fell")
	}
}

func (a *audit) authority(before *state.State, log []runlog.Sealed) {
	was, is := before.Authority, a.s.Authority
	if was.Fixed != is.Fixed {
		was.Write, was.Deliver = is.Write, is.Deliver
	}
	grew := !slices.Equal(was.Write, is.Write) || was.Deliver != is.Deliver || is.Spend.Within(was.Spend) != is.Spend || is.DayRaises > was.DayRaises
	if grew && log[0].Kind != runlog.Answered || was.Fixed && !is.Fixed {
		a.fail("the authority went from %+v to %+v with no answer", was, is)
	}
	for _, e := range log {
		if e.Kind != runlog.ForkDecided || e.DecidedBy == runlog.Human {
			continue
		}
		if fork := a.def.Profile.Stage(e.ForkName); fork != nil {
			for _, o := range forkOf(fork).Options {
				if o.Name == e.Outcome && (o.Irreversible || o.Widens != nil) {
					a.fail("%s was chosen by the %s", o.Name, e.DecidedBy)
				}
			}
		}
		off := a.s.IsOff(state.SwitchFork + e.ForkName)
		if e.DecidedBy == runlog.Operator && a.s.IsOff(state.SwitchOperator) || e.DecidedBy == runlog.Rule && off && a.def.Profile.Stage(e.ForkName) != nil {
			a.fail("%s was decided by the %s, which is switched off", e.ForkName, e.DecidedBy)
		}
	}
}

// alive checks that an open run waits for something that can come, and that the summary can say what.
func (a *audit) alive() {
	effects, sum := a.s.Effects(), a.summary()
	if sum.Standing() == "" {
		a.fail("the run has no standing")
	}
	if a.s.Closed() {
		a.want("what a closed run has under way", len(a.s.Visits)+len(a.s.OpenForks()), 0)
		return
	}
	for _, f := range a.s.OpenForks() {
		if !slices.ContainsFunc(a.s.Visits, func(v *state.Visit) bool { return v.Fork == f.ID }) {
			a.fail("nothing waits for the open question %s", f.ID)
		}
	}
	held := slices.ContainsFunc(sum.Active, func(active state.Active) bool { return active.Switch != "" })
	if !effects.Busy() && effects.WakeAt.IsZero() && len(sum.Escalations)+len(sum.Handoffs) == 0 && !a.s.Paused && !held {
		a.fail("the run is stuck at %q", a.where())
	}
}
