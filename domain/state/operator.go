package state

import (
	"cmp"
	"slices"
	"time"

	"chassis/domain"
	"chassis/domain/profile"
	"chassis/domain/runlog"
)

// HandoffProvider leaves a dispatch to whoever submits its result.
const HandoffProvider = "handoff"

// MaxBlocks is how many stops in a row are blocked while a run makes no progress.
// It is below the eight at which Claude Code overrides a hook, so that the letting-go is ours, and is logged.
const MaxBlocks = 5

// Operator is the conversation that operates a run. The counts are over all that have.
type Operator struct {
	Conversation string `json:"conversation"`
	// Client is the program that holds the conversation, as it names itself.
	Client string    `json:"client"`
	By     string    `json:"by"`
	Since  time.Time `json:"since"`

	// Attachments counts the times that a conversation began to operate the run.
	Attachments      int `json:"attachments"`
	BlockedStops     int `json:"blocked_stops"`
	TimesLetGo       int `json:"times_let_go"`
	DeniedQuestions  int `json:"denied_questions"`
	AllowedQuestions int `json:"allowed_questions"`
}

// Stall is what the guards have done since the run last made progress.
type Stall struct {
	// Progress is the run's when the stall began.
	Progress int  `json:"progress"`
	Blocks   int  `json:"blocks,omitempty"`
	Denials  int  `json:"denials,omitempty"`
	LetGo    bool `json:"let_go,omitempty"`
}

// Stalled returns the present stall. A claim, a stop and a question are no progress; a judged result is, even when refused.
func (s *State) Stalled() Stall {
	progress := s.Counts.Visits + s.Counts.Works + s.Counts.Forks + s.Counts.ManualResumes
	if s.Stall.Progress != progress {
		return Stall{Progress: progress}
	}
	return s.Stall
}

// OperatedBy reports whether the conversation is the run's operator.
func (s *State) OperatedBy(conversation string) bool {
	return s.Operator != nil && s.Operator.Conversation == conversation
}

// Halted reports whether a person has paused the run, or stopped everything.
func (s *State) Halted() bool { return s.Paused || s.IsOff(SwitchWork) }

// Guards reports whether the conversation's stops and questions are the run's business.
func (s *State) Guards(conversation string) bool {
	return s.OperatedBy(conversation) && !s.Closed() && !s.Halted() && !s.Stalled().LetGo
}

// Writes reports whether the work may change its checkout.
func (w *Work) Writes() bool { return slices.Contains(w.Tools, profile.ToolWrite) }

// Bars reports whether a visit's work would be the conversation's audit of its own change: a dispatch that
// only reads, or a declared fork's elevation, at a commit of the run's, for one that has held a writing task.
// A worker's question and a control fork pass no judgement on a change.
func (s *State) Bars(conversation string, v *Visit) bool {
	w := v.Work
	judges := w.Kind == runlog.Dispatch && !w.Writes() || w.Kind == runlog.Elevation && s.Fork(v.Fork).Kind == Declared
	return judges && w.Commit != s.Baseline && slices.Contains(s.Writers, conversation)
}

// TaskFor returns the handoff that the conversation holds, or else the oldest that it may claim, or nil.
func (s *State) TaskFor(conversation string) *Visit {
	var free *Visit
	for _, v := range s.Visits {
		switch {
		case v.Phase != HandedOff || s.Bars(conversation, v):
		case v.Work.ClaimedBy == conversation:
			return v
		case !s.Halted():
			free = cmp.Or(free, v)
		}
	}
	return free
}

// HasWorkFor reports whether the conversation has a task, or work under way may soon give it one.
func (s *State) HasWorkFor(conversation string) bool {
	return s.TaskFor(conversation) != nil || s.Effects().Busy()
}

// CheckAudit refuses a conversation the audit of its own change.
func (s *State) CheckAudit(conversation string, v *Visit) error {
	if !s.Bars(conversation, v) {
		return nil
	}
	return domain.Refuse(domain.Forbidden, "The task at %s audits changes that this conversation worked on.", v.Stage).
		Then("Another conversation must take it, and needs only the run's id, %s.", s.Run)
}

// CheckSubmitter refuses a handoff's result from anyone who may not give it.
// The conversation is empty for a person, who submits freely until the run has an operator.
func (s *State) CheckSubmitter(conversation string, v *Visit) error {
	switch err := s.CheckAudit(conversation, v); {
	case v.Phase != HandedOff:
		return nil
	case err == nil && s.Operator == nil && s.Operated:
		return domain.Refuse(domain.Forbidden, "A conversation operated the run %s, so only a conversation can submit to its rerun.", s.Follows).
			Then("Have one ask for the next task of %s.", s.Run)
	case err != nil || s.Operator == nil:
		return err
	case !s.OperatedBy(conversation):
		return domain.Refuse(domain.Forbidden, "Another conversation has operated the run %s since %s, and only it can submit.",
			s.Run, s.Operator.Since.Format("15:04 MST on Jan 2")).
			Then("Leave the run to it. If it has ended, asking for the next task takes the run over.")
	case v.Work.ClaimedBy != conversation:
		return domain.Refuse(domain.Forbidden, "This conversation has not claimed work %d.", v.Work.ID).Then("Ask for the next task first.")
	}
	return nil
}
