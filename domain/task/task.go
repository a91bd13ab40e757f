// Package task describes one piece of work to whoever does it: as the JSON of
// CHASSIS_TASK, and as a prompt.
package task

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"chassis/domain"
	"chassis/domain/bounds"
	"chassis/domain/profile"
	"chassis/domain/reducer"
	"chassis/domain/runlog"
	"chassis/domain/state"
)

// Task is the content of CHASSIS_TASK. Its JSON is part of the worker protocol.
type Task struct {
	Run      string         `json:"run"`
	Stage    string         `json:"stage"`
	Role     string         `json:"role"`
	Attempt  int            `json:"attempt"`
	Commit   domain.Commit  `json:"commit"`
	Baseline domain.Commit  `json:"baseline"`
	Inputs   map[string]any `json:"inputs"`
	// Item and Key are set inside a list.
	Item    any    `json:"item"`
	Key     string `json:"key,omitempty"`
	Context any    `json:"context,omitempty"`
	// Finished is set where the stage asks for a recap. Notes are from people: those who unblocked the item, then those who left one for this dispatch.
	Finished *Recap       `json:"finished,omitempty"`
	Notes    []state.Note `json:"notes,omitempty"`

	Tools  []profile.Tool `json:"tools"`
	Bounds Bounds         `json:"bounds"`

	Outcomes     []string `json:"outcomes"`
	ResultSchema any      `json:"result_schema"`
	// Artifacts maps each name to its path in the output folder.
	Artifacts    map[string]string `json:"artifacts"`
	Requirements []string          `json:"requirements"`

	Refusals []Refusal  `json:"refusals"`
	Evidence []Evidence `json:"evidence"`
	Answers  []Answer   `json:"answers"`
	// Fork is set for the operator.
	Fork *Fork `json:"fork,omitempty"`

	// Values and Instructions are not for the file: they reach the work as its command, environment and prompt.
	Values       state.Values `json:"-"`
	Instructions string       `json:"-"`
}

// Bounds says what may change.
type Bounds struct {
	Write []string `json:"write"`
	// Within, when set, is the run's authority, which a path must match as well.
	Within []string `json:"within,omitempty"`
	// Protected paths open only when Write names them. ProtectedIfExisting are those that may still be added.
	Protected           []string `json:"protected"`
	ProtectedIfExisting []string `json:"protected_if_existing"`
}

// Refusal is why an earlier attempt did not count.
type Refusal struct {
	Attempt int      `json:"attempt"`
	Reasons []string `json:"reasons"`
}

// Evidence is what another stage found.
type Evidence struct {
	Stage   string   `json:"stage"`
	Outcome string   `json:"outcome"`
	Reasons []string `json:"reasons,omitempty"`
	Result  any      `json:"result,omitempty"`
	// Output is the end of what it printed.
	Output string `json:"output,omitempty"`
	// Stale says that it is about another commit than the task's.
	Stale bool `json:"stale,omitempty"`
}

// Answer is how a question was decided.
type Answer struct {
	Question string         `json:"question"`
	Choice   string         `json:"choice"`
	By       runlog.Decider `json:"by"`
	Paths    []string       `json:"paths,omitempty"`
	// Note is the person's note or the operator's reason. It grants nothing.
	Note string `json:"note,omitempty"`
}

// Fork is what the operator is to decide.
type Fork struct {
	ID       string   `json:"id"`
	Question string   `json:"question"`
	Policy   string   `json:"policy,omitempty"`
	Reasons  []string `json:"reasons,omitempty"`
	Options  []Option `json:"options"`
	// Diff is what the run has changed so far. The runner, which has git, fills it in.
	Diff string `json:"diff,omitempty"`
}

// Option is one choice at a fork.
type Option struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	// PersonOnly options are shown so that the operator knows when to escalate.
	PersonOnly bool `json:"person_only,omitempty"`
}

// Reader gives a task the evidence that it quotes.
type Reader interface {
	Document(domain.Digest) (*reducer.Document, error)
	// Tail returns the last bytes of a transcript.
	Tail(domain.Digest) ([]byte, error)
}

// For describes the work of a visit.
func For(def *reducer.Definition, s *state.State, v *state.Visit, evidence Reader) (Task, error) {
	w, item := v.Work, s.Track(v.Track).Item
	stage := s.StageIn(def.Profile, v.Track, v.Stage)
	b := &builder{s: s, evidence: evidence}
	t := Task{
		Run: s.Run, Stage: v.Stage, Role: w.Role, Attempt: w.Attempt, Commit: w.Commit, Baseline: s.Baseline, Inputs: b.inputs(def),
		Key: item.Key, Notes: slices.Concat(item.Notes, s.NotesFor(w)), Item: b.value(item.Value), Tools: filled(w.Tools), Bounds: boundsOf(w.Bounds), Outcomes: w.Outcomes,
		Artifacts: map[string]string{}, Requirements: []string{}, Refusals: []Refusal{}, Evidence: []Evidence{}, Answers: []Answer{},
	}
	if w.Kind == runlog.Elevation {
		b.addFork(&t, stage, s.Fork(v.Fork))
	} else {
		b.addStage(&t, stage, w)
	}
	if w.Kind == runlog.Dispatch && stage.Agent.Recap > 0 {
		t.Finished = b.recap(item, stage.Agent.Recap)
	}
	for _, f := range v.CurrentEffort().Feedback {
		b.addFeedback(&t, f)
	}
	return t, b.err
}

// ValuesOf reads a work's evaluated values.
func ValuesOf(doc *reducer.Document) state.Values {
	object, _ := doc.Value.(map[string]any)
	values := state.Values{Command: doc.Field("command"), Context: object["context"], Env: map[string]string{}}
	values.With, _ = object["with"].(map[string]any)
	env, _ := object["env"].(map[string]any)
	for name, value := range env {
		values.Env[name], _ = value.(string)
	}
	return values
}

// JSON is the task as its file holds it.
func (t Task) JSON() ([]byte, error) {
	content, err := indented(t)
	if err != nil {
		return nil, fmt.Errorf("encode the task: %w", err)
	}
	return content, nil
}

func indented(value any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(value)
	return out.Bytes(), err
}

func boundsOf(b bounds.Bounds) Bounds {
	shown := Bounds{
		Write:     filled(b.Write),
		Protected: slices.Concat(b.Protect, bounds.AlwaysProtected()), ProtectedIfExisting: filled(b.ProtectExisting),
	}
	if b.Narrowed {
		shown.Write, shown.Within = filled(b.Narrow), b.Write
	}
	return shown
}

// filled keeps an empty list from being written as null.
func filled[T any](list []T) []T { return append([]T{}, list...) }
