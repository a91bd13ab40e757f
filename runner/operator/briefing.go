package operator

import (
	"cmp"
	"context"
	"fmt"

	"chassis/domain/reducer"
	"chassis/domain/runlog"
	"chassis/domain/state"
	"chassis/runner"
)

// Briefing is what every step returns: how the run stands, and what to do now. Its JSON is a promise.
type Briefing struct {
	// Submission is "accepted" or "refused" after a step that submitted. A later gate may still send the work back.
	Submission string   `json:"submission,omitempty"`
	Refusals   []string `json:"refusals,omitempty"`

	Run       string       `json:"run"`
	Status    state.Status `json:"status"`
	WaitingOn *state.Wait  `json:"waiting_on"`
	Terminal  *string      `json:"terminal"`
	Success   *bool        `json:"success"`
	Standing  string       `json:"standing"`
	Reasons   []string     `json:"reasons,omitempty"`
	// LeftOut counts the uncommitted changes that the run does not see.
	LeftOut int    `json:"left_out,omitempty"`
	Seq     int64  `json:"seq"`
	URL     string `json:"url"`

	Next        string       `json:"next"`
	Escalations []Escalation `json:"escalations,omitempty"`
	Task        *Task        `json:"task,omitempty"`
}

// Task is a claimed handoff.
type Task struct {
	state.Handoff
	// Fork is set when the task is to settle an elevation.
	Fork string `json:"fork,omitempty"`
	// Instructions is the text of the prompt.
	Instructions string `json:"instructions"`
}

// Escalation is a question that waits for a person.
type Escalation struct {
	ID string `json:"id"`
	// Question is the exact wording that the ask guard lets through, unless Relayed says that it has.
	Question string   `json:"question"`
	Choices  []string `json:"choices"`
	Relayed  bool     `json:"relayed"`
	URL      string   `json:"url"`
}

func (d *Desk) brief(ctx context.Context, run runner.Run, c runner.Caller, claimed *state.Visit) (Briefing, error) {
	sum := run.Summary()
	sum = sum.Linked(d.Base(ctx, sum.Escalation != nil))
	b := Briefing{
		Run: sum.ID, Status: sum.Status, WaitingOn: sum.WaitingOn, Terminal: sum.Terminal, Success: sum.Success,
		Standing: sum.Standing(), Reasons: sum.Reasons, LeftOut: run.State.LeftOut, Seq: sum.Seq, URL: sum.URL,
		Next: whatNext(run.State, sum, c.Conversation),
	}
	for _, asked := range sum.Escalations {
		f := run.State.Fork(asked.ID)
		b.Escalations = append(b.Escalations, Escalation{ID: f.ID, Question: d.wording(ctx, f), Choices: asked.Choices, Relayed: f.Relayed, URL: asked.URL})
	}
	if claimed == nil {
		return b, nil
	}
	prompt, err := d.DB.Evidence(ctx, claimed.Work.Launch.Prompt)
	b.Task = &Task{Fork: claimed.Fork, Instructions: string(prompt)}
	for _, h := range sum.Handoffs {
		if h.Work == claimed.Work.ID {
			b.Task.Handoff = h
		}
	}
	b.Next = fmt.Sprintf("Do the task in its checkout, never in the user's own folder. Then call submit_result with work %d.", claimed.Work.ID)
	if claimed.Fork != "" {
		b.Next = fmt.Sprintf("Settle the fork by its policy: call resolve_fork with work %d, a choice and your reason.", claimed.Work.ID)
	}
	return b, err
}

// wording is an escalation's question as a conversation may put it to its user.
func (d *Desk) wording(ctx context.Context, f *state.Fork) string {
	if f.Kind != state.Decision {
		return f.Headline()
	}
	// Without the worker's words, which may have been pruned, the headline serves.
	words, _ := d.DB.Evidence(ctx, f.Words)
	return cmp.Or(reducer.NewDocument(words).Field("question"), f.Headline())
}

// whatNext tells a conversation what it can do for a run now.
func whatNext(s *state.State, sum state.Summary, conversation string) string {
	v := s.TaskFor(conversation)
	switch {
	case s.Closed():
		return "The run has closed. Tell the user how it ended, as standing says it, and claim no more than that."
	case !s.OperatedBy(conversation):
		return "This conversation does not operate the run. next_task takes it over, which is right only if the user asked for that."
	case s.Halted():
		return "A person has paused the run, or stopped all work. You may end your turn."
	case v != nil && v.Work.ClaimedBy != "":
		return fmt.Sprintf("You hold the task at %s. Finish it and submit it as work %d. next_task shows it again.", placeOf(s, v), v.Work.ID)
	case v != nil:
		return fmt.Sprintf("The task at %s is ready. Call next_task.", placeOf(s, v))
	case sum.Status == state.StatusRunning:
		return "Chassis is working. Call wait_for_change until there is a task or the run has closed."
	case sum.Escalation != nil:
		return "Only a person can answer, on the escalation's page or with chassis answer. Give the user its link, then end your turn " +
			"or call wait_for_change. You may put its question to the user once, alone and word for word, but a reply to you decides nothing."
	case *sum.WaitingOn == state.OnHandoff:
		return fmt.Sprintf("You worked on the changes, so you cannot audit them. Ask the user to open a new conversation "+
			"and say \"Continue the Chassis run %s\". Then end your turn.", s.Run)
	}
	return "The run waits for a provider or a kill switch. Call wait_for_change, or end your turn."
}

func placeOf(s *state.State, v *state.Visit) string {
	return runlog.Place(v.Stage, s.Track(v.Track).Item.Label)
}
