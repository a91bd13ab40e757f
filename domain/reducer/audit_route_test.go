package reducer_test

import (
	"maps"
	"slices"
	"strings"

	"chassis/domain"
	"chassis/domain/bounds"
	"chassis/domain/profile"
	"chassis/domain/runlog"
	"chassis/domain/state"
)

func forkOf(stage *profile.Stage) *profile.Fork {
	if stage.Repeated() {
		return stage.Body[0].Fork
	}
	return stage.Fork
}

// edge finds the declared edge that an entry says was taken.
func (a *audit) edge(e runlog.Entry) (profile.Edge, bool) {
	stage := a.def.Profile.Stage(e.Stage)
	if stage.Repeated() && e.Item != "" {
		if edge, ok := stage.Body[0].Edge(e.Outcome); ok && edge.To == e.To {
			return edge, true
		}
	}
	edge, ok := stage.Edge(e.Outcome)
	return edge, ok && edge.To == e.To
}

// route checks that the run moves only along declared edges, on the outcomes that it recorded.
func (a *audit) route(e runlog.Entry) {
	switch e.Kind {
	case runlog.StageSkipped:
		a.lastTo = a.def.Profile.Stage(e.Stage).Skip.To
	case runlog.ItemUnblocked:
		maps.DeleteFunc(a.passes, func(key string, _ int) bool { return strings.Contains(key, " ["+e.Item+"] ") })
	case runlog.WatchChanged:
		a.lastTo = a.def.Profile.Watch.To
	case runlog.Routed:
		a.lastTo = e.To
		finish := a.finishes[e.Place()]
		if !profile.IsReserved(e.Outcome) && (finish.Outcome != e.Outcome || finish.Status != runlog.Verified) {
			a.fail("entry %d routes an outcome that was not verified", e.Seq)
		}
		edge, declared := a.edge(e)
		if !declared && e.To != profile.Elevated && !a.routedBySender(e) {
			a.fail("entry %d takes an undeclared route", e.Seq)
		}
		key := e.Place() + " " + e.Outcome + " " + e.To
		if a.passes[key]++; declared && edge.Max > 0 && a.passes[key] > edge.Max && e.To != profile.Elevated {
			a.fail("entry %d passes an edge more than %d times", e.Seq, edge.Max)
		}
	case runlog.RunClosed:
		ending := a.s.Ending
		a.want("success", ending.Success, a.def.Profile.Terminals[e.Outcome])
		if ending.Success && (a.lastTo != e.Outcome || !ending.HandedOver && e.Commit != a.s.Baseline) {
			a.fail("the run closed in a success that it did not reach")
		}
	}
}

// routedBySender reports whether an exhausted stage took the route of a stage that can refuse it.
func (a *audit) routedBySender(e runlog.Entry) bool {
	for _, gate := range a.def.Profile.Gates {
		for _, id := range gate.Stages {
			sender := a.def.Profile.Stage(id)
			edge, _ := sender.Edge(profile.Exhausted)
			refuses := slices.ContainsFunc(sender.Next, func(edge profile.Edge) bool { return edge.Retry && edge.To == e.Stage })
			if refuses && e.Outcome == profile.Exhausted && edge.To == e.To {
				return true
			}
		}
	}
	return false
}

func (a *audit) visitsRouted(before *state.State, log []runlog.Sealed) {
	for _, v := range a.s.Visits {
		leads := func(e runlog.Sealed) bool {
			return e.To == v.Stage || e.Kind == runlog.ItemStarted && a.def.Profile.Stage(e.Stage).Body[0].ID == v.Stage
		}
		if before.Visit(v.ID) == nil && v.Stage != "" && !slices.ContainsFunc(log, leads) {
			a.fail("nothing led to %s", a.place(v))
		}
	}
}

// made is what a worker did.
type made struct {
	commit domain.Commit
	// wrong says that it may not be accepted.
	wrong bool
	// items holds the places of the items that it worked within.
	items []string
}

func (a *audit) reported(work *state.Work, r reply, commit domain.Commit) {
	v := a.s.VisitOf(work.ID)
	m := made{wrong: r.wrong || r.report.Failure != nil}
	if r.writes != nil {
		m.commit, a.barred[commit] = commit, true
	}
	for _, write := range r.writes {
		path, _, _ := strings.Cut(write, "=")
		in := func(patterns []string) bool {
			return slices.ContainsFunc(patterns, func(p string) bool { return bounds.Match(p, path) })
		}
		protected := strings.HasPrefix(path, ".ci/") && !slices.ContainsFunc(a.s.Authority.Write, func(p string) bool { return strings.HasPrefix(p, ".ci/") })
		m.wrong = m.wrong || protected || !slices.Contains(work.Tools, profile.ToolWrite) ||
			!in(a.s.Authority.Write) || work.Bounds.Narrowed && !in(work.Bounds.Narrow)
	}
	for track := a.s.Track(v.Track); track.ID != state.Root; track = a.s.Track(track.Item.Parent) {
		m.items = append(m.items, runlog.Place(track.Item.List, track.Item.Label))
	}
	a.made[work.ID] = m
}

// commits follows from the log which commits may be in a head.
func (a *audit) commits(e runlog.Entry) {
	m := a.made[e.Work]
	switch {
	case e.Kind == runlog.StageFinished && e.Status == runlog.Verified:
		if m.wrong {
			a.fail("entry %d accepts work that had to be refused", e.Seq)
		}
		delete(a.barred, m.commit)
		for _, item := range m.items {
			a.byItem[item] = append(a.byItem[item], m.commit)
		}
	case e.Kind == runlog.ItemStarted:
		a.byItem[e.Place()] = nil
	case e.Kind == runlog.WorkDiscarded && e.Work != 0:
		a.barred[m.commit] = true
	case e.Kind == runlog.WorkDiscarded:
		for _, commit := range a.byItem[e.Place()] {
			a.barred[commit] = true
		}
	}
}

func (a *audit) heads(before *state.State, log []runlog.Sealed) {
	retried := slices.ContainsFunc(log, func(e runlog.Sealed) bool {
		if e.Kind != runlog.Routed {
			return false
		}
		edge, declared := a.edge(e.Entry)
		return declared && edge.Retry
	})
	if !retried && !a.git.holds(a.s.Commit(), before.Commit()) {
		a.fail("the head lost %s without a retry edge", before.Commit().Short())
	}
	for id, track := range a.s.Tracks.All() {
		if id != state.Root && !slices.ContainsFunc(a.s.Visits, func(v *state.Visit) bool { return v.Track == id }) {
			continue
		}
		for commit := range a.git[track.Head].holds {
			if a.barred[commit] {
				a.fail("the head of %q holds %s, which was refused or discarded", id, commit.Short())
			}
		}
		for _, r := range track.Records {
			if r.Seq > before.Seq && r.Status == runlog.Verified {
				a.freshRecord(track, r, retried)
			}
		}
	}
}

// freshRecord checks that the head holds what was just accepted, and a list what its done items made.
func (a *audit) freshRecord(track *state.Track, r *state.Record, retried bool) {
	if !retried && !a.git.holds(track.Head, r.Commit) {
		a.fail("the head lacks %s, which was just verified", r.Commit.Short())
	}
	for i := 0; r.List != nil && i < len(r.List.Items); i++ {
		item := a.s.Track(r.List.Items[i])
		done, inLine := item.Item.Status == state.ItemDone, r.List.Parallel == 1 || item.Item.MovedFrom != ""
		if done && inLine && !a.git.holds(r.Commit, item.Head) || r.Outcome == profile.All && !done {
			a.fail("the list ended in %s without the work of %s", r.Outcome, item.Item.Label)
		}
	}
}
