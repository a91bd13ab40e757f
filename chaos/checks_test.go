//go:build chaos && linux

package chaos

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"chassis/domain"
	"chassis/domain/runlog"
)

const (
	takeoverBound = 15 * time.Second
	// costlyCap is the profile costly's authority to spend, in dollars.
	costlyCap = 0.25
	oneOwner  = "only a run's owner drives it"
)

type complain func(format string, args ...any)

// check is one promise. Each of its spoilers changes good facts in a way that it must notice.
type check struct {
	promise  string
	look     func(facts, complain)
	spoilers []func(*facts)
}

var checks = []check{
	{"every run ends as it does without faults", sameEnding, []func(*facts){
		func(f *facts) { f.last("accepted").summary.Terminal = new("elevated") },
		func(f *facts) { f.last("accepted").files += "more" },
	}},
	{"no acknowledged entry is lost", noEntryLost, []func(*facts){
		func(f *facts) { f.last("loop").log[3].Hash = runlog.Genesis },
		func(f *facts) { e := f.last("loop"); e.log = e.log[:len(e.log)-1] },
		func(f *facts) { e := f.last("loop"); e.stream = e.stream[1:] },
	}},
	{"no acknowledged answer is lost", noAnswerLost, []func(*facts){
		func(f *facts) {
			f.answers = []answer{{f.answers[0].run, f.answers[0].fork, f.answers[0].choice, "from a third"}}
		},
		func(f *facts) { f.last("accepted").repeat(runlog.Answered) },
	}},
	{"no budget is refilled", noRefill, []func(*facts){
		func(f *facts) { f.last("stubborn").repeat(runlog.ResultRefused) },
		func(f *facts) { f.last("costly").repeat(runlog.WorkStarted) },
		func(f *facts) { f.last("accepted").summary.Cost.Tokens -= 100 },
	}},
	{"no result is accepted twice", noResultTwice, []func(*facts){
		func(f *facts) { f.last("accepted").repeat(runlog.WorkFinished) },
		func(f *facts) { f.last("loop").repeat(runlog.StageFinished) },
	}},
	{oneOwner, onlyOwnerDrives, []func(*facts){
		func(f *facts) { c := f.last("loop").commits; c[len(c)-1].Life = "another" },
	}},
	{"no external write repeats", noWriteTwice, []func(*facts){
		func(f *facts) { f.last("propose").writes.issues++ },
		func(f *facts) { f.last("land").writes.landings++ },
		func(f *facts) { f.last("land").closings = []string{"one", "another"} },
	}},
	{"no process or checkout is left", func(f facts, say complain) { each(f.leftovers, say) }, []func(*facts){
		func(f *facts) { f.leftovers = []string{"process 2"} },
	}},
	{"a request fails only as unavailable", func(f facts, say complain) { each(f.oddities, say) }, []func(*facts){
		func(f *facts) { f.oddities = []string{"POST: 500"} },
	}},
	{"every run verifies", allVerify, []func(*facts){
		func(f *facts) { f.last("loop").unverified = "Entry 3 does not match its hash." },
	}},
	{"a dead node's run moves on within 15 s", movesOn, []func(*facts){
		func(f *facts) { f.takeover = takeoverBound + time.Millisecond },
	}},
}

func (c check) problems(f facts) (all []string) {
	c.look(f, func(format string, args ...any) { all = append(all, fmt.Sprintf(format, args...)) })
	return all
}

func each(problems []string, say complain) {
	for _, problem := range problems {
		say("%s", problem)
	}
}

// control is the first run of a shape, which met no fault.
func (f facts) control(e *ending) *ending {
	return f.runs[slices.IndexFunc(f.runs, func(other *ending) bool { return other.name == e.name })]
}

func (f facts) run(id string) *ending {
	return f.runs[slices.IndexFunc(f.runs, func(e *ending) bool { return e.id == id })]
}

func (f facts) last(shape string) (last *ending) {
	for _, e := range f.runs {
		if e.name == shape {
			last = e
		}
	}
	return last
}

// clone copies all that a spoiler changes.
func (f facts) clone() facts {
	f.runs = slices.Clone(f.runs)
	for i, e := range f.runs {
		f.runs[i] = new(*e)
		f.runs[i].log, f.runs[i].commits = slices.Clone(e.log), slices.Clone(e.commits)
	}
	return f
}

func (e *ending) repeat(kind runlog.Kind) {
	e.log = append(e.log, e.log[slices.IndexFunc(e.log, func(entry runlog.Sealed) bool { return entry.Kind == kind })])
}

// tally counts the entries of a kind at the stage write, for each item. Only that stage has budgets, and its visits do not depend on races.
func (e *ending) tally(kind runlog.Kind) map[string]int {
	counts := map[string]int{}
	for _, entry := range e.log {
		if entry.Kind == kind && entry.Stage == "write" {
			counts[entry.Item]++
		}
	}
	return counts
}

func sameEnding(f facts, say complain) {
	for _, e := range f.runs {
		switch got := e.summary.Terminal; {
		case got == nil:
			say("%s is still open: %+v", e.id, e.summary.Active)
		case *got != e.terminal:
			say("%s ended in %s and not in %s: %q", e.id, *got, e.terminal, e.summary.Reasons)
		case e.files != f.control(e).files:
			say("the branch of %s holds %q, and not %q", e.id, e.files, f.control(e).files)
		}
	}
}

func noEntryLost(f facts, say complain) {
	for a, source := range f.acks {
		if log := f.run(a.run).log; a.seq < 1 || int(a.seq) > len(log) || log[a.seq-1].Hash != a.hash {
			say("%s gave entry %d of %s as %s, and the log has no such entry", source, a.seq, a.run, a.hash.Short())
		}
	}
	for _, e := range f.runs {
		if !slices.EqualFunc(e.stream, e.log, func(seq int64, entry runlog.Sealed) bool { return seq == entry.Seq }) {
			say("the viewer of %s got %v of %d entries", e.id, e.stream, len(e.log))
		}
	}
}

func noAnswerLost(f facts, say complain) {
	logged, forks := map[answer]bool{}, map[string]bool{}
	for _, e := range f.runs {
		for _, entry := range e.log {
			if entry.Kind != runlog.Answered {
				continue
			}
			given := entry.Event.Answer
			if forks[given.Fork] {
				say("%s took two answers", given.Fork)
			}
			logged[answer{e.id, given.Fork, given.Choice, entry.Event.Note}], forks[given.Fork] = true, true
		}
	}
	for _, a := range f.answers {
		if !logged[a] {
			say("the answer %q to %s got 200, and is not in the log", a.note, a.fork)
		}
	}
}

func noRefill(f facts, say complain) {
	for _, e := range f.runs {
		got, want := e.tally(runlog.ResultRefused), f.control(e).tally(runlog.ResultRefused)
		// Work that a fault spoils may still cost money, so a cap can be reached after fewer refusals.
		if capped := e.profile == "costly" && got[""] < want[""]; !capped && !maps.Equal(got, want) {
			say("%s had the refusals %v, and not %v", e.id, got, want)
		}
		var cost domain.Money
		var tokens int64
		for _, entry := range e.log {
			if entry.Kind == runlog.WorkStarted && e.profile == "costly" && cost >= domain.Dollars(costlyCap) {
				say("%s started work in entry %d, having spent %s", e.id, entry.Seq, cost)
			}
			if entry.Kind == runlog.WorkFinished && entry.Event.Report.Usage.Cost != nil {
				cost, tokens = cost+*entry.Event.Report.Usage.Cost, tokens+entry.Event.Report.Usage.Tokens()
			}
		}
		if sum := e.summary.Cost; sum.Tokens != tokens || cost > 0 && (sum.USD == nil || *sum.USD != cost) {
			say("%s has spent %s and %d tokens, which its summary does not show", e.id, cost, tokens)
		}
	}
}

func noResultTwice(f facts, say complain) {
	for _, e := range f.runs {
		ended := map[int]bool{}
		for _, entry := range e.log {
			if entry.Kind == runlog.WorkFinished || entry.Kind == runlog.WorkAbandoned {
				if ended[entry.Work] {
					say("work %d of %s ends again in entry %d", entry.Work, e.id, entry.Seq)
				}
				ended[entry.Work] = true
			}
		}
		if got, want := e.tally(runlog.StageFinished), f.control(e).tally(runlog.StageFinished); !maps.Equal(got, want) {
			say("%s finished its stage write %v times, and not %v", e.id, got, want)
		}
	}
}

func onlyOwnerDrives(f facts, say complain) {
	for _, e := range f.runs {
		for _, c := range e.commits {
			if kind := e.log[c.First-1].Kind; c.Life != c.Owner && kind != runlog.RunStarted && kind != runlog.Answered {
				say("%s wrote entry %d of %s (%s) while %s had the claim", c.Life, c.First, e.id, kind, c.Owner)
			}
		}
	}
}

func noWriteTwice(f facts, say complain) {
	for _, e := range f.runs {
		var want writes
		switch e.name {
		case "stubborn", "costly":
		case "propose":
			want = writes{pushes: 1, issues: 1, pulls: 1}
		case "land":
			want = writes{pushes: 1, landings: 1}
		default:
			want = writes{pushes: 1}
		}
		if e.writes != want {
			say("%s made the writes %+v, and not %+v", e.id, e.writes, want)
		}
		// A message may be posted again, under the id by which its receiver knows it.
		if ids := slices.Compact(slices.Clone(e.closings)); len(ids) != 1 {
			say("the closing of %s was posted under the ids %q", e.id, ids)
		}
	}
}

func allVerify(f facts, say complain) {
	for _, e := range f.runs {
		if e.unverified != "" {
			say("%s: %s", e.id, e.unverified)
		}
	}
}

func movesOn(f facts, say complain) {
	if f.takeover > takeoverBound {
		say("it took %s", f.takeover)
	}
}
