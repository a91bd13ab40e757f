package task

import (
	"cmp"
	"errors"
	"strings"

	"chassis/domain"
	"chassis/domain/profile"
	"chassis/domain/reducer"
	"chassis/domain/runlog"
	"chassis/domain/state"
	"chassis/domain/transcript"
)

type builder struct {
	s        *state.State
	evidence Reader
	err      error
}

func (b *builder) document(digest domain.Digest) *reducer.Document {
	if digest == "" {
		return &reducer.Document{}
	}
	doc, err := b.evidence.Document(digest)
	if err != nil {
		b.err = errors.Join(b.err, err)
		return &reducer.Document{}
	}
	return doc
}

func (b *builder) value(digest domain.Digest) any { return b.document(digest).Value }

// inputs holds those that are for workers, as they now stand.
func (b *builder) inputs(def *reducer.Definition) map[string]any {
	inputs := map[string]any{}
	for _, in := range def.Profile.Inputs {
		if !in.Withheld {
			value, err := def.Input(b.s, in.Name, b.evidence.Document)
			inputs[in.Name], b.err = value, errors.Join(b.err, err)
		}
	}
	return inputs
}

func (b *builder) addStage(t *Task, stage *profile.Stage, w *state.Work) {
	t.Values = ValuesOf(b.document(w.Values))
	t.Context, t.Outcomes = t.Values.Context, stage.Outcomes()
	t.ResultSchema = resultSchema(t.Outcomes)
	if agent := stage.Agent; agent != nil {
		t.Instructions = agent.Prompt
		if agent.Returns != nil {
			t.ResultSchema = agent.Returns.Document()
		}
	}
	for _, a := range stage.Artifacts {
		t.Artifacts[a.Name] = a.Path
	}
	for _, r := range stage.Require {
		t.Requirements = append(t.Requirements, r.Check.Source())
	}
}

// resultSchema describes a result that has an outcome and some text members.
func resultSchema(outcomes []string, texts ...string) map[string]any {
	properties := map[string]any{"outcome": map[string]any{"enum": outcomes}}
	for _, name := range texts {
		properties[name] = map[string]any{"type": "string", "minLength": 1}
	}
	return map[string]any{"type": "object", "required": append([]string{"outcome"}, texts...), "properties": properties}
}

func (b *builder) addFork(t *Task, stage *profile.Stage, f *state.Fork) {
	t.ResultSchema = resultSchema(t.Outcomes, "reason")
	t.Fork = &Fork{ID: f.ID, Question: b.question(f), Reasons: runlog.Sentences(f.Reasons)}
	if f.Kind == state.Declared {
		t.Fork.Policy = stage.Fork.Policy
	}
	for _, c := range f.Choices {
		t.Fork.Options = append(t.Fork.Options, Option{Name: c.Name, Description: cmp.Or(c.Description, c.Label), PersonOnly: c.PersonsAlone()})
	}
	for _, c := range f.Cites {
		t.Evidence = append(t.Evidence, Evidence{
			Stage: c.Stage, Outcome: cmp.Or(c.Outcome, string(c.Status)), Result: b.value(c.Result), Stale: !c.Current,
		})
	}
}

func (b *builder) question(f *state.Fork) string {
	if f.Kind == state.Decision {
		return b.document(f.Words).Field("question")
	}
	return f.Headline()
}

func (b *builder) addFeedback(t *Task, f state.Feedback) {
	if f.Fork != "" {
		fork := b.s.Fork(f.Fork)
		answer := Answer{Question: b.question(fork), Choice: fork.Choice, By: fork.DecidedBy, Paths: fork.Paths(), Note: fork.Note}
		if fork.DecidedBy == runlog.Operator {
			answer.Note = b.document(fork.Advice).Field("reason")
		}
		t.Answers = append(t.Answers, answer)
		if fork.Kind == state.Scope && fork.Choice == state.Deny {
			denial := runlog.Because(runlog.ScopeDenied, strings.Join(fork.Paths(), ", "), "")
			t.Refusals = append(t.Refusals, Refusal{Attempt: f.Attempt, Reasons: []string{denial.Sentence()}})
		}
		return
	}
	if f.Kind == state.Refusal {
		t.Refusals = append(t.Refusals, Refusal{Attempt: f.Attempt, Reasons: runlog.Sentences(f.Reasons)})
		return
	}
	t.Evidence = append(t.Evidence, Evidence{
		Stage: f.Stage, Outcome: f.Outcome, Reasons: runlog.Sentences(f.Reasons),
		Result: b.value(f.Result), Output: b.output(f.Output),
	})
}

// output is the end of what a command printed. What a model said and did is not passed on.
func (b *builder) output(digest domain.Digest) string {
	if digest == "" {
		return ""
	}
	tail, err := b.evidence.Tail(digest)
	if domain.IsRefusal(err, domain.Pruned) {
		return "[" + err.Error() + "]\n"
	}
	b.err = errors.Join(b.err, err)
	var text strings.Builder
	for _, line := range transcript.Read(tail) {
		if line.Kind == transcript.Output {
			text.WriteString(domain.Printable(line.Text) + "\n")
		}
	}
	return text.String()
}
