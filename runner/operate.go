package runner

import (
	"context"
	"fmt"

	"chassis/domain"
	"chassis/domain/reducer"
	"chassis/domain/runlog"
	"chassis/domain/state"
)

// Caller is a conversation in an agent CLI, and the user that it acts for.
type Caller struct{ Conversation, Client, By string }

// Check refuses a caller whose conversation has no usable name.
func (c Caller) Check() error { return reducer.CheckConversation(c.Conversation) }

func (c Caller) event(kind runlog.Kind) runlog.Event {
	return runlog.Event{Kind: kind, By: c.By, Conversation: runlog.Conversation{ID: c.Conversation}}
}

// Operate makes the conversation the run's operator, in place of any other. A closed run is returned as it is.
func (r *Runner) Operate(ctx context.Context, id string, c Caller) (Run, error) {
	ev := c.event(runlog.OperatorAttached)
	ev.Conversation.Client = c.Client
	run, _, err := r.amend(ctx, id, ev)
	return run, unlessOvertaken(err)
}

// ClaimTask gives the run's operator the handoff that it holds, or else claims one. The visit is nil when there is none for it.
func (r *Runner) ClaimTask(ctx context.Context, run Run, c Caller) (Run, *state.Visit, error) {
	v := run.State.TaskFor(c.Conversation)
	if v != nil {
		if err := r.checkReleased(ctx); err != nil {
			return run, nil, err
		}
	}
	if v != nil && v.Work.ClaimedBy == "" {
		ev := c.event(runlog.HandoffClaimed)
		ev.Work = v.Work.ID
		var err error
		if run, _, err = r.amend(ctx, run.State.Run, ev); unlessOvertaken(err) != nil {
			return run, nil, err
		}
		v = run.State.VisitOf(ev.Work)
	}
	if v == nil || v.Work.ClaimedBy != c.Conversation {
		return run, nil, nil
	}
	return run, v, r.performer.Restore(ctx, run.Definition, run.State, v)
}

// Handoff returns an open handoff by its number.
func (r *Runner) Handoff(ctx context.Context, id string, work int) (Run, *state.Visit, error) {
	run, err := r.Load(ctx, id)
	if err != nil {
		return run, nil, err
	}
	v, err := handoffFor(run, work, "")
	return run, v, err
}

// Checkout returns the checkout of an open handoff that is in this node's home.
func (r *Runner) Checkout(ctx context.Context, id string, work int) (string, error) {
	run, v, err := r.Handoff(ctx, id, work)
	if err != nil {
		return "", err
	}
	if !r.performer.Holds(run.State.Run, v) {
		return "", domain.Refuse(domain.NotFound, "The handoff's checkout is not in this home.").Then("Ask the server that made the handoff.")
	}
	return state.HandoffIn(v.Work.Launch.Handoff).Checkout, nil
}

// maxOperated bounds the runs that one stop or question is held against.
const maxOperated = 20

// Operated returns the ids of the open runs that a conversation operates, newest first.
func (r *Runner) Operated(ctx context.Context, conversation string) ([]string, error) {
	return r.db.OpenRunsHolding(ctx, fmt.Appendf(nil, `"operator":{"conversation":%q`, conversation), maxOperated)
}

// AttemptStop logs that the operator tried to stop, and returns what followed. That is "" when the run does not hold it.
func (r *Runner) AttemptStop(ctx context.Context, id string, c Caller) (Run, runlog.Kind, error) {
	return r.attempt(ctx, id, c.event(runlog.StopAttempted))
}

// AttemptQuestion is AttemptStop for a question to the user. fork is the escalation that has its words, if one does.
func (r *Runner) AttemptQuestion(ctx context.Context, id string, c Caller, text, fork string) (Run, runlog.Kind, error) {
	question := domain.NewBlob(r.performer.Redact([]byte(text)))
	if err := r.db.PutEvidence(ctx, id, "question", question); err != nil {
		return Run{}, "", err
	}
	ev := c.event(runlog.QuestionAttempted)
	ev.Conversation.Question, ev.Conversation.Fork = question.Digest, fork
	run, kind, err := r.attempt(ctx, id, ev)
	if domain.IsRefusal(err, domain.RateLimited) {
		return run, runlog.QuestionDenied, nil
	}
	return run, kind, err
}

func (r *Runner) attempt(ctx context.Context, id string, ev runlog.Event) (Run, runlog.Kind, error) {
	run, log, err := r.amend(ctx, id, ev)
	if err != nil {
		return run, "", unlessOvertaken(err)
	}
	return run, log[len(log)-1].Kind, nil
}
