package runlog

import (
	"cmp"
	"fmt"
)

// NoteAdded is the event by which a person leaves a note for the next dispatch.
const NoteAdded Kind = "note_added"

// The entries that follow from a note, and from the start of a rerun.
const (
	// NoteRead says that a dispatch has started with a person's note in its task.
	NoteRead Kind = "note_read"
	// StageInherited and ItemInherited take over a record, and a settled item, of the run that this one follows.
	StageInherited Kind = "stage_inherited"
	ItemInherited  Kind = "item_inherited"
)

// steeringSentence is "" for an entry that is about no note and no rerun.
func (e Entry) steeringSentence() string {
	ev := cmp.Or(e.Event, &Event{})
	who := cmp.Or(ev.By, "Someone")
	switch {
	case e.Kind == NoteAdded && e.Stage != "":
		return fmt.Sprintf("%s left a note for the next worker at %s: %s", who, e.named(), quoted(ev.Note))
	case e.Kind == NoteAdded:
		return fmt.Sprintf("%s left a note for the next worker: %s", who, quoted(ev.Note))
	case e.Kind == NoteRead:
		return fmt.Sprintf("The %s at %s was given the note from %s.", Words(e.Role), e.named(), e.Person)
	case e.Kind == StageInherited:
		return fmt.Sprintf("The evidence of %s is inherited: %s, at commit %s.", e.named(), Words(cmp.Or(e.Outcome, string(e.Status))), e.Commit.Short())
	case e.Kind == ItemInherited:
		return fmt.Sprintf("Item %s of %s is inherited as %s.", e.Item, quoted(e.Stage), e.Outcome)
	case ev.Start != nil && ev.Start.FromGate != "":
		return fmt.Sprintf("%s started a run of %s from the gate %s of the run %s.", who, quoted(ev.Start.Profile), quoted(ev.Start.FromGate), ev.Start.Follows)
	}
	return ""
}
