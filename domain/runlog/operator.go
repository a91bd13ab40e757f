package runlog

import (
	"cmp"
	"fmt"

	"chassis/domain"
)

// The events of a conversation that operates a run.
const (
	OperatorAttached  Kind = "operator_attached"
	HandoffClaimed    Kind = "handoff_claimed"
	StopAttempted     Kind = "stop_attempted"
	QuestionAttempted Kind = "question_attempted"
)

// What follows from an attempt to stop, or to ask the user.
const (
	StopBlocked     Kind = "stop_blocked"
	OperatorLetGo   Kind = "operator_let_go"
	QuestionDenied  Kind = "question_denied"
	QuestionAllowed Kind = "question_allowed"
)

// Conversation is the part of an event that comes from a conversation in an agent CLI.
type Conversation struct {
	ID string `json:"id"`
	// Client is the program that holds it.
	Client string `json:"client,omitempty"`
	// Question addresses what it tried to ask the user, and Fork is the escalation that has those words.
	Question domain.Digest `json:"question,omitempty"`
	Fork     string        `json:"fork,omitempty"`
	// Escalates sends a submitted needs_decision to a person, since the operator is who asks.
	Escalates bool `json:"escalates,omitempty"`
}

// operatorSentence is "" for an entry that is not about a conversation.
func (e Entry) operatorSentence() string {
	var c Conversation
	if e.Event != nil {
		c = e.Event.Conversation
	}
	switch e.Kind {
	case OperatorAttached:
		return fmt.Sprintf("The conversation %s, in %s, now operates the run.", c.ID, cmp.Or(c.Client, "an unnamed client"))
	case HandoffClaimed:
		return fmt.Sprintf("The operator claimed the task for %s.", e.named())
	case StopAttempted:
		return "The operator tried to end its turn with work left."
	case StopBlocked:
		return fmt.Sprintf("The stop was blocked, which makes %d since the run last made progress.", e.Attempt)
	case OperatorLetGo:
		return fmt.Sprintf("After %d blocked stops without progress, the operator was let go. The run stays open.", e.Attempt)
	case QuestionAttempted:
		return "The operator tried to ask the user a question."
	case QuestionDenied:
		return "The question was denied, because no escalation authorises it."
	case QuestionAllowed:
		return fmt.Sprintf("The escalation at %s authorises the question, this once.", e.named())
	}
	return ""
}
