package operator

import (
	"context"
	"encoding/json"
	"strings"
	"time"

	"chassis/domain"
	"chassis/domain/profile"
	"chassis/domain/runlog"
	"chassis/domain/state"
	"chassis/runner"
	"chassis/runner/perform"
)

// Next makes the conversation the run's operator, waits for its next task, and claims it.
func (d *Desk) Next(ctx context.Context, c runner.Caller, id string) (Briefing, error) {
	if _, err := d.Runner.Operate(ctx, id, c); err != nil {
		return Briefing{}, err
	}
	return d.goOn(ctx, c, id)
}

func (d *Desk) goOn(ctx context.Context, c runner.Caller, id string) (Briefing, error) {
	run, err := d.await(ctx, id, d.Patience, func(run runner.Run) bool {
		// A process that ends with its step must not leave work half done.
		return !run.State.Effects().Busy() || d.Patience > 0 && run.State.TaskFor(c.Conversation) != nil
	})
	if err != nil {
		return Briefing{}, err
	}
	run, v, err := d.Runner.ClaimTask(ctx, run, c)
	if err != nil {
		return Briefing{}, err
	}
	return d.brief(ctx, run, c, v)
}

// Show says how a run stands, and changes nothing.
func (d *Desk) Show(ctx context.Context, c runner.Caller, id string) (Briefing, error) {
	run, err := d.Runner.Load(ctx, id)
	if err != nil {
		return Briefing{}, err
	}
	return d.brief(ctx, run, c, nil)
}

// Wait returns once the run has a task for the conversation, has closed, or has
// come to rest after the given entry. Zero stands for its last. It claims nothing.
func (d *Desk) Wait(ctx context.Context, c runner.Caller, id string, after int64, patience time.Duration) (Briefing, error) {
	run, err := d.await(ctx, id, patience, func(run runner.Run) bool {
		s := run.State
		if after == 0 {
			after = s.Seq
		}
		if s.Effects().Busy() {
			return d.Patience > 0 && s.TaskFor(c.Conversation) != nil
		}
		return s.Seq > after || s.OperatedBy(c.Conversation) && s.TaskFor(c.Conversation) != nil
	})
	if err != nil {
		return Briefing{}, err
	}
	return d.brief(ctx, run, c, nil)
}

// Submit returns a task's result, and goes on to the next task. After a refusal that is the same one, with the reasons.
func (d *Desk) Submit(ctx context.Context, c runner.Caller, id string, work int, contents perform.Contents) (Briefing, error) {
	return d.submit(ctx, c, runner.Submission{Run: id, Work: work, Contents: contents})
}

func (d *Desk) submit(ctx context.Context, c runner.Caller, s runner.Submission) (Briefing, error) {
	if s.Work <= 0 {
		return Briefing{}, domain.Refuse(domain.Invalid, "A submission must say which task it is for.").Then("Give the task's number as work.")
	}
	s.By, s.Conversation = c.By, c.Conversation
	_, refused, err := d.Runner.Submit(ctx, s)
	if err != nil {
		return Briefing{}, err
	}
	b, err := d.goOn(ctx, c, s.Run)
	if b.Submission = "accepted"; refused != nil {
		b.Submission, b.Refusals = "refused", runlog.Sentences(refused.Reasons)
	}
	return b, err
}

// Resolve settles an elevated fork. A choice that is not the operator's to make is turned away, and spends nothing.
func (d *Desk) Resolve(ctx context.Context, c runner.Caller, id string, work int, choice, reason string) (Briefing, error) {
	run, v, err := d.Runner.Handoff(ctx, id, work)
	if err != nil {
		return Briefing{}, err
	}
	if v.Work.Kind != runlog.Elevation {
		return Briefing{}, domain.Refuse(domain.Invalid, "Work %d is no elevated fork.", work).Then("Submit its result.")
	}
	f := run.State.Fork(v.Fork)
	switch option, known := f.Question.Choice(choice); {
	case !known:
		return Briefing{}, domain.Refuse(domain.Invalid, "%q is not one of the options.", domain.Clip(choice, 100)).
			Then("Choose one of: %s.", strings.Join(f.ChoiceNames(), ", "))
	case option.PersonsAlone():
		return Briefing{}, domain.Refuse(domain.Forbidden, "Only a person may choose %q.", choice).Then("If it is the right option, request an escalation.")
	}
	return d.reply(ctx, c, runner.Submission{Run: id, Work: work}, reply{Outcome: choice, Reason: reason})
}

// Request asks for a person. For an elevated fork it needs only the reason; for any other task, also paths or a question.
type Request struct {
	Reason   string
	Paths    []string
	Question string
	Options  []string
}

// Escalate gives a task up to a person's decision. It is judged like any worker's request, within the same limits.
func (d *Desk) Escalate(ctx context.Context, c runner.Caller, id string, work int, r Request) (Briefing, error) {
	_, v, err := d.Runner.Handoff(ctx, id, work)
	if err != nil {
		return Briefing{}, err
	}
	s, asks := runner.Submission{Run: id, Work: work, Escalates: true}, strings.TrimSpace(r.Question) != ""
	switch {
	case v.Work.Kind == runlog.Elevation:
		return d.reply(ctx, c, s, reply{Outcome: profile.Escalate, Reason: r.Reason})
	case len(r.Paths) > 0 && !asks:
		return d.reply(ctx, c, s, reply{Outcome: profile.NeedsScope, Reason: r.Reason, Paths: r.Paths})
	case len(r.Paths) == 0 && asks && len(r.Options) > 1:
		return d.reply(ctx, c, s, reply{Outcome: profile.NeedsDecision, Reason: r.Reason, Question: r.Question, Options: r.Options})
	}
	return Briefing{}, domain.Refuse(domain.Invalid, "The request does not say what a person is to decide.").
		Then("Give either the paths that the task needs, or one question with at least two options.")
}

// reply is a result that Chassis writes for the operator.
type reply struct {
	Outcome  string   `json:"outcome"`
	Reason   string   `json:"reason"`
	Paths    []string `json:"paths,omitempty"`
	Question string   `json:"question,omitempty"`
	Options  []string `json:"options,omitempty"`
}

func (d *Desk) reply(ctx context.Context, c runner.Caller, s runner.Submission, r reply) (_ Briefing, err error) {
	if strings.TrimSpace(r.Reason) == "" {
		return Briefing{}, domain.Refuse(domain.Invalid, "No reason is given.").Then("Say what in the evidence or the policy leads to this.")
	}
	if s.Contents.Result, err = json.Marshal(r); err != nil {
		return Briefing{}, err
	}
	return d.submit(ctx, c, s)
}

// Start asks for a run whose dispatches are handed off.
type Start struct {
	Profile, Repository, Ref, ID string
	Inputs                       map[string]profile.Given
	IncludeUncommitted           bool
	// Registered says that Repository is a registered name and no folder, as it must be for a caller on the network.
	Registered bool
}

// Start starts a run, or attaches to the one of that id, and goes on to its first task.
func (d *Desk) Start(ctx context.Context, c runner.Caller, s Start) (Briefing, error) {
	run, err := d.create(ctx, c, s)
	if err != nil {
		return Briefing{}, err
	}
	return d.Next(ctx, c, run.State.Run)
}

func (d *Desk) create(ctx context.Context, c runner.Caller, s Start) (runner.Run, error) {
	if err := c.Check(); err != nil {
		return runner.Run{}, err
	}
	if s.Registered {
		return d.Runner.StartRegistered(ctx, runner.Registered{
			Repository: s.Repository, Profile: s.Profile, Ref: s.Ref, ID: s.ID, Inputs: s.Inputs, Operated: true, By: c.By,
		})
	}
	plan, err := runner.Prepare(ctx, runner.Request{
		Repository: s.Repository, Profile: s.Profile, Ref: s.Ref, ID: s.ID, Inputs: s.Inputs, Provider: state.HandoffProvider, By: c.By,
		IncludeUncommitted: s.IncludeUncommitted,
	})
	if err != nil {
		return runner.Run{}, err
	}
	run, _, err := d.Runner.StartHere(d.life, plan, d.Until)
	return run, err
}
