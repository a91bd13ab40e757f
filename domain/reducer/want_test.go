package reducer_test

import (
	"reflect"
	"slices"
	"strings"

	"chassis/domain"
	"chassis/domain/runlog"
	"chassis/domain/state"
)

// where lists the places under way, each with its phase unless that is queued.
func (w *world) where() string {
	var places []string
	for _, v := range w.s.Visits {
		switch v.Phase {
		case state.Listing:
		case state.Queued:
			places = append(places, w.place(v))
		default:
			places = append(places, w.place(v)+":"+string(v.Phase))
		}
	}
	return strings.Join(places, " ")
}

func (w *world) want(what string, got, want any) {
	w.t.Helper()
	if !reflect.DeepEqual(got, want) {
		w.fail("%s: got %+v, want %+v", what, got, want)
	}
}

func (w *world) wantAt(places string) { w.t.Helper(); w.want("the run is at", w.where(), places) }

// wantEnd hands the commits over, if there are any, and checks the terminal.
func (w *world) wantEnd(terminal string) {
	w.t.Helper()
	if w.where() == "handover" {
		w.finish("handover", reply{})
	}
	if !w.s.Closed() {
		w.fail("the run is at %q, and should have closed in %s", w.where(), terminal)
	}
	w.want("terminal", w.s.Ending.Terminal, terminal)
}

func (w *world) wantFiles(paths ...string) {
	w.t.Helper()
	w.want("files at the head", w.git.paths(w.s.Commit()), paths)
}

func (w *world) wantRefusal(ev runlog.Event, code domain.Code) {
	w.t.Helper()
	if err := w.try(ev); !domain.IsRefusal(err, code) {
		w.fail("%s: got %v, want the refusal %s", ev.Kind, err, code)
	}
}

func (w *world) wantAsked(name string, with runlog.Decider) {
	w.t.Helper()
	f := w.question()
	w.want("the open question", f.Name+" with "+string(f.With), name+" with "+string(with))
}

// wantCause checks the latest entry of a kind.
func (w *world) wantCause(kind runlog.Kind, cause runlog.Cause) {
	w.t.Helper()
	if e := w.last(kind); !slices.ContainsFunc(e.Reasons, func(r runlog.Reason) bool { return r.Cause == cause }) {
		w.fail("entry %d lacks the cause %s", e.Seq, cause)
	}
}

func (w *world) last(kind runlog.Kind) runlog.Entry {
	w.t.Helper()
	for _, e := range slices.Backward(w.log) {
		if e.Kind == kind {
			return e.Entry
		}
	}
	w.fail("the log has no %s", kind)
	return runlog.Entry{}
}

func (w *world) summary() state.Summary { return w.s.Summary(w.def.Profile) }

// told lists the kinds of feedback that the work at a place gets.
func (w *world) told(place string) string {
	w.t.Helper()
	var kinds []string
	for _, f := range w.s.VisitOf(w.work(place).ID).CurrentEffort().Feedback {
		kinds = append(kinds, string(f.Kind))
	}
	return strings.Join(kinds, " ")
}
