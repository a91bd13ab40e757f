package rehearsal

import "chassis/domain/runlog"

// Report is what a rehearsal found. It says nothing of what a model or a command would do.
type Report struct {
	Profile string `json:"profile"`
	// Scripted is always true.
	Scripted bool `json:"scripted"`
	// OK says that every scenario went as it expects.
	OK bool `json:"ok"`
	// Scenarios is empty when there was no script, and Exploration is nil when there was one.
	Scenarios   []Walk       `json:"scenarios"`
	Exploration *Exploration `json:"exploration"`
	Taken       []Route      `json:"taken"`
	NeverTaken  []Route      `json:"never_taken"`
}

// Exploration is how far a search without a script went.
type Exploration struct {
	Events int `json:"events"`
	// Cut says that it stopped at its limit.
	Cut     bool         `json:"cut"`
	Assumed []Assumption `json:"assumed"`
}

// Walk is what happened in one scenario.
type Walk struct {
	Name   string `json:"name"`
	Expect string `json:"expect"`
	// Terminal is nil when the walk reached none.
	Terminal *string `json:"terminal"`
	OK       bool    `json:"ok"`
	// Problems says in which ways it did not go as its scenario expects.
	Problems []string     `json:"problems"`
	Steps    []Step       `json:"steps"`
	Assumed  []Assumption `json:"assumed"`
}

// Step is one thing that happened at a stage.
type Step struct {
	// Kind is that of the entry that a run's log would have.
	Kind    runlog.Kind `json:"kind"`
	Stage   string      `json:"stage"`
	Item    string      `json:"item,omitempty"`
	Outcome string      `json:"outcome,omitempty"`
	// DecidedBy is set at a fork.
	DecidedBy runlog.Decider `json:"decided_by,omitempty"`
	To        string         `json:"to,omitempty"`
	Reasons   []string       `json:"reasons,omitempty"`
}

// Happened says the step in a few words.
func (s Step) Happened() string {
	text := s.Outcome + map[runlog.Kind]string{
		runlog.StageSkipped: "skipped", runlog.ResultRefused: "result refused", runlog.WorkFinished: "crashed",
		runlog.CheckReused: "not run again: it failed on this commit", runlog.WatchChanged: ", changed while watched",
		runlog.ForkEscalated: "a person is asked", runlog.RemoteAwaited: "polled again",
	}[s.Kind]
	text += map[runlog.Decider]string{runlog.Rule: ", by rule", runlog.Operator: ", by the operator", runlog.Human: ", by a person"}[s.DecidedBy]
	if s.To != "" {
		text += " -> " + s.To
	}
	return text
}

// Assumption is something that was taken for granted, because nothing gave the data to evaluate it.
type Assumption struct {
	// Stage is empty for the profile's authority.
	Stage string `json:"stage"`
	// Of is a key of the profile, or outcome, answer, changed or permission.
	Of string `json:"of"`
	// As is what was taken in its place.
	As string `json:"as"`
}

// stepsOf tells the entries of one event.
func stepsOf(log []runlog.Sealed) (steps []Step) {
	var reasons []runlog.Reason
	var by runlog.Decider
	for _, e := range log {
		step := Step{Kind: e.Kind, Stage: e.Stage, Item: e.Item, Outcome: e.Outcome, To: e.To}
		switch {
		case e.Kind == runlog.StageFinished:
			reasons = e.Reasons
			continue
		case e.Kind == runlog.ForkDecided && e.ForkName == e.Stage:
			by = e.DecidedBy
			continue
		case e.Kind == runlog.Routed:
			step.Reasons, step.DecidedBy = runlog.Sentences(reasons), by
			reasons, by = nil, ""
		case e.Kind == runlog.ForkDecided && e.DecidedBy != runlog.Rule:
			step.DecidedBy = e.DecidedBy
		case e.Kind == runlog.ResultRefused:
			step.Reasons = runlog.Sentences(e.Reasons)
		case e.Kind == runlog.WorkFinished && e.Event.Report.Failure != nil:
		case e.Kind == runlog.StageSkipped, e.Kind == runlog.CheckReused, e.Kind == runlog.WatchChanged:
		case e.Kind == runlog.ForkEscalated, e.Kind == runlog.RemoteAwaited:
		default:
			continue
		}
		steps = append(steps, step)
	}
	return steps
}
