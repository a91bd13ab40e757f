package reducer

import (
	"slices"
	"strings"

	"chassis/domain"
	"chassis/domain/profile"
	"chassis/domain/runlog"
	"chassis/domain/state"
)

// maxUnread bounds the notes that wait. As many read ones stay in the state, for the run's page.
const maxUnread = 10

// WorkerStages lists the stages that dispatch a worker, at any depth.
func WorkerStages(p *profile.Profile) []string {
	var ids []string
	for _, gate := range p.Gates {
		for _, id := range gate.Stages {
			if stage := p.Stage(id); stage.Agent != nil || stage.Repeated() && stage.Body[0].Agent != nil {
				ids = union(ids, id)
			}
		}
	}
	return ids
}

// noteAdded keeps a person's note for the next dispatch. It touches no authority, budget or route.
func (t *step) noteAdded() error {
	if err := t.checkNote(); err != nil {
		return err
	}
	t.log[0].Stage = t.ev.Stage
	note := state.RunNote{Note: state.Note{By: t.ev.By, Text: t.ev.Note}, Seq: t.seq(), At: t.ev.At, Stage: t.ev.Stage}
	t.s.Notes = plus(t.s.Notes, note)
	spent := slices.IndexFunc(t.s.Notes, func(n state.RunNote) bool { return n.Work != 0 && t.s.VisitOf(n.Work) == nil })
	if len(t.s.Notes) > 2*maxUnread && spent >= 0 {
		t.s.Notes = slices.Delete(t.s.Notes, spent, spent+1)
	}
	// A dispatch that is described and has not started is described again, since its task may be written already.
	for _, v := range t.s.Visits {
		if v.Phase == state.Queued && v.Work.Kind == runlog.Dispatch && meantFor(note, v) {
			t.abandonWork(v)
			v.Phase = state.Ready
			break
		}
	}
	return nil
}

func (t *step) checkNote() error {
	stages, unread := WorkerStages(t.p), 0
	for _, note := range t.s.Notes {
		if note.Work == 0 {
			unread++
		}
	}
	switch {
	case t.ev.By == "" || strings.TrimSpace(t.ev.Note) == "":
		return domain.Refuse(domain.Invalid, "The note is empty.").Then("Say what the next worker should know.")
	case t.s.Ending != nil:
		return domain.Refuse(domain.RunClosed, "The run %s has reached %s, so no worker would read the note.", t.s.Run, t.s.Ending.Terminal).
			Then("To go on, start a new run.")
	case len(stages) == 0:
		return domain.Refuse(domain.Invalid, "The profile %s has no worker to read a note.", t.p.Name).Then("Leave it out.")
	case t.ev.Stage != "" && !slices.Contains(stages, t.ev.Stage):
		return domain.Refuse(domain.Invalid, "%q is not a stage that has a worker.", domain.Clip(t.ev.Stage, maxKey)).
			Then("Name one of: %s.", strings.Join(stages, ", "))
	case unread >= maxUnread:
		return domain.Refuse(domain.Conflict, "%d notes are waiting already.", unread).Then("Add this one when a worker has read them.")
	}
	return nil
}

func meantFor(note state.RunNote, v *state.Visit) bool {
	return note.Stage == "" || note.Stage == v.Stage
}

// freeNotes lists the unread notes for a visit's worker that no other dispatch is about to take.
func (t *step) freeNotes(v *state.Visit) []int64 {
	var free []int64
	for _, note := range t.s.Notes {
		holds := func(other *state.Visit) bool {
			return other != v && other.Work != nil && slices.Contains(other.Work.Notes, note.Seq)
		}
		if note.Work == 0 && meantFor(note, v) && !slices.ContainsFunc(t.s.Visits, holds) {
			free = append(free, note.Seq)
		}
	}
	return free
}

// readNotes spends the notes of a dispatch that starts.
func (t *step) readNotes(v *state.Visit) {
	for _, note := range t.markNotes(v.Work, v.Work.ID) {
		t.writeAt(v, runlog.Entry{Kind: runlog.NoteRead, Work: v.Work.ID, Role: v.Work.Role, Person: note.By})
	}
}

// returnNotes leaves to the next dispatch the notes of one that ended with no result.
func (t *step) returnNotes(w *state.Work) { t.markNotes(w, 0) }

func (t *step) markNotes(w *state.Work, readBy int) (marked []state.RunNote) {
	if len(w.Notes) > 0 {
		t.s.Notes = slices.Clone(t.s.Notes)
	}
	for i, note := range t.s.Notes {
		if slices.Contains(w.Notes, note.Seq) {
			t.s.Notes[i].Work, marked = readBy, append(marked, note)
		}
	}
	return marked
}

// answeredWithNote reports whether a visit ends on a person's answer that came with a note.
func (t *step) answeredWithNote(v *state.Visit) bool {
	record := t.s.Track(v.Track).Records[v.Stage]
	return record != nil && record.Fork != "" && t.s.Fork(record.Fork).Note != ""
}
