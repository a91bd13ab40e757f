package state

import (
	"slices"
	"time"
)

// RunNote is a person's note for the next dispatch.
type RunNote struct {
	Note
	// Seq is the entry that added it.
	Seq int64     `json:"seq"`
	At  time.Time `json:"at"`
	// Stage is empty when any stage's worker will do.
	Stage string `json:"stage,omitempty"`
	// Work is the dispatch that has read it, or zero.
	Work int `json:"work,omitempty"`
}

// NotesFor returns the notes that a piece of work is given.
func (s *State) NotesFor(w *Work) []Note {
	var notes []Note
	for _, note := range s.Notes {
		if slices.Contains(w.Notes, note.Seq) {
			notes = append(notes, note.Note)
		}
	}
	return notes
}
