package mcpserver

import (
	"context"
	"encoding/json"
	"time"

	"chassis/domain"
	"chassis/domain/expr"
	"chassis/domain/profile"
	"chassis/runner/operator"
	"chassis/runner/perform"
)

// Patience is the longest that a tool waits. Codex gives a call a minute.
const Patience = 45 * time.Second

type startInput struct {
	identified
	Profile            string         `json:"profile" jsonschema:"a profile's name, such as diagnose or mend"`
	Repository         string         `json:"repository,omitempty" jsonschema:"a folder, by default the working one; over HTTP, the name of a registered repository"`
	Inputs             map[string]any `json:"inputs,omitempty" jsonschema:"the profile's inputs"`
	Ref                string         `json:"ref,omitempty" jsonschema:"the commit to start from; HEAD by default"`
	ID                 string         `json:"id,omitempty" jsonschema:"the run's id; the same one again attaches to that run"`
	IncludeUncommitted bool           `json:"include_uncommitted,omitempty" jsonschema:"start from the working folder as it is"`
}

type runInput struct {
	identified
	Run string `json:"run" jsonschema:"the run's id"`
}

type workInput struct {
	runInput
	Work int `json:"work" jsonschema:"the task's number"`
}

type submitInput struct {
	workInput
	Result    map[string]any    `json:"result,omitempty" jsonschema:"the result, with its outcome; leave it out if you wrote result.json"`
	Artifacts map[string]string `json:"artifacts,omitempty" jsonschema:"each artifact's text, by name, unless you wrote it to the output folder"`
	Files     map[string]string `json:"files,omitempty" jsonschema:"whole files to write into the checkout first, by path, if you cannot edit it yourself"`
	Delete    []string          `json:"delete,omitempty" jsonschema:"files to delete from the checkout first"`
}

type resolveInput struct {
	workInput
	Choice string `json:"choice" jsonschema:"one of the fork's options"`
	Reason string `json:"reason" jsonschema:"what in the evidence and the policy decides it"`
}

type escalateInput struct {
	workInput
	Reason   string   `json:"reason" jsonschema:"why you cannot settle this yourself"`
	Paths    []string `json:"paths,omitempty" jsonschema:"the fewest paths beyond the bounds that would do"`
	Question string   `json:"question,omitempty" jsonschema:"what is unclear in the requirement"`
	Options  []string `json:"options,omitempty" jsonschema:"two to eight short answers to the question"`
}

type waitInput struct {
	runInput
	After   int64 `json:"after,omitempty" jsonschema:"the seq of the last reply that you had"`
	Seconds int   `json:"seconds,omitempty" jsonschema:"how long to wait, 45 at most"`
}

func (t tools) addSteps() {
	add(t, "start_run", changes, "Start a run that this conversation operates, and get its first task.", t.start)
	add(t, "next_task", changes, "Claim a run's next task, or see again the one that you hold. This takes the run over from any other conversation.",
		func(ctx context.Context, c call, in runInput) (operator.Briefing, error) {
			return c.Next(ctx, c.caller, in.Run)
		})
	add(t, "submit_result", changes, "Submit a task's result, with the changes in its checkout. The reply has the reasons for any refusal, and the next task.", submit)
	add(t, "resolve_fork", changes, "Settle an elevated fork with one of its reversible options, and a reason.",
		func(ctx context.Context, c call, in resolveInput) (operator.Briefing, error) {
			return c.Resolve(ctx, c.caller, in.Run, in.Work, in.Choice, in.Reason)
		})
	add(t, "request_escalation", changes, "Have a person asked: for paths beyond the bounds, about a requirement that nothing settles, or to decide the fork that you hold.",
		func(ctx context.Context, c call, in escalateInput) (operator.Briefing, error) {
			return c.Escalate(ctx, c.caller, in.Run, in.Work, operator.Request{Reason: in.Reason, Paths: in.Paths, Question: in.Question, Options: in.Options})
		})
	add(t, "wait_for_change", reads, "Wait until a run has a task for you, closes, or comes to wait for something else.",
		func(ctx context.Context, c call, in waitInput) (operator.Briefing, error) {
			patience := Patience
			if in.Seconds > 0 && in.Seconds < int(Patience.Seconds()) {
				patience = time.Duration(in.Seconds) * time.Second
			}
			return c.Wait(ctx, c.caller, in.Run, in.After, patience)
		})
}

func (t tools) start(ctx context.Context, c call, in startInput) (operator.Briefing, error) {
	if t.Remote && (in.Repository == "" || in.IncludeUncommitted) {
		return operator.Briefing{}, domain.Refuse(domain.Invalid, "Over HTTP a run starts from a commit of a registered repository.").
			Then("Give its name as repository, and leave include_uncommitted out.")
	}
	inputs := map[string]profile.Given{}
	for name, given := range in.Inputs {
		text, err := json.Marshal(given)
		if err == nil {
			given, err = expr.DecodeJSON(text)
		}
		if err != nil {
			return operator.Briefing{}, domain.Refuse(domain.Invalid, "The input %q cannot be used: %v.", domain.Clip(name, 100), err)
		}
		inputs[name] = profile.Given{Value: given, Typed: true}
	}
	return c.Start(ctx, c.caller, operator.Start{
		Profile: in.Profile, Repository: in.Repository, Ref: in.Ref, ID: in.ID, Inputs: inputs,
		IncludeUncommitted: in.IncludeUncommitted, Registered: t.Remote,
	})
}

func submit(ctx context.Context, c call, in submitInput) (_ operator.Briefing, err error) {
	contents := perform.Contents{Artifacts: in.Artifacts, Files: map[string]*string{}}
	for _, path := range in.Delete {
		contents.Files[path] = nil
	}
	for path, text := range in.Files {
		contents.Files[path] = &text
	}
	if in.Result != nil {
		text, err := textOf(in.Result)
		if err != nil {
			return operator.Briefing{}, err
		}
		contents.Result = []byte(text)
	}
	return c.Submit(ctx, c.caller, in.Run, in.Work, contents)
}
