package operator

import (
	"context"
	"fmt"
	"strings"
	"unicode"

	"chassis/domain"
	"chassis/domain/runlog"
	"chassis/domain/state"
	"chassis/runner"
)

// Attempt is a stop or a question, as a hook sends it to a server.
type Attempt struct {
	Conversation string   `json:"conversation"`
	Questions    []string `json:"questions,omitempty"`
}

// Ruling is a guard's answer. Its zero value lets the conversation do as it likes.
type Ruling struct {
	// Operating is false when the conversation has no open run.
	Operating bool `json:"operating"`
	// Refusal, when set, blocks the stop or denies the question. It is for the model.
	Refusal string `json:"refusal,omitempty"`
	// Notice is for the user.
	Notice string `json:"notice,omitempty"`
}

// Stop rules on the end of a conversation's turn. The first of its runs that holds it decides.
func (d *Desk) Stop(ctx context.Context, c runner.Caller) (Ruling, error) {
	ids, err := d.Runner.Operated(ctx, c.Conversation)
	ruling := Ruling{Operating: len(ids) > 0}
	var notices []string
	for _, id := range ids {
		run, followed, err := d.Runner.AttemptStop(ctx, id, c)
		if err != nil {
			return ruling, err
		}
		sum := run.Summary()
		switch {
		case followed == runlog.StopBlocked:
			ruling.Refusal = fmt.Sprintf("The Chassis run %s is not finished, so go on. %s", id, whatNext(run.State, sum, c.Conversation))
			return ruling, nil
		case followed == runlog.OperatorLetGo:
			notices = append(notices, fmt.Sprintf("The Chassis run %s is not done. The agent stopped %d times without progress, and was let go.", id, state.MaxBlocks+1))
		case sum.Escalation != nil:
			notices = append(notices, d.howToAnswer(ctx, sum.Escalation.ID))
		case !run.State.Closed():
			notices = append(notices, fmt.Sprintf("The Chassis run %s is still open. %s", id, sum.Standing()))
		}
	}
	ruling.Notice = strings.Join(notices, " ")
	return ruling, err
}

func (d *Desk) howToAnswer(ctx context.Context, fork string) string {
	return fmt.Sprintf("Chassis waits for your answer, and a reply to the agent is none. Answer at %s/e/%s, or in your own terminal: chassis answer %s CHOICE",
		d.Base(ctx, false), fork, fork)
}

// maxQuestion bounds what is kept of a question.
const maxQuestion = 8 << 10

// Ask rules on the questions of one call to the user. An escalation of any of the conversation's runs authorises its own, alone.
func (d *Desk) Ask(ctx context.Context, c runner.Caller, questions []string) (Ruling, error) {
	ids, err := d.Runner.Operated(ctx, c.Conversation)
	if err != nil {
		return Ruling{}, err
	}
	ruling := Ruling{Operating: len(ids) > 0}
	guard, fork, err := d.guardOf(ctx, ids, c, questions)
	if guard == "" || err != nil {
		return ruling, err
	}
	run, followed, err := d.Runner.AttemptQuestion(ctx, guard, c, domain.Clip(strings.Join(questions, "\n"), maxQuestion), fork)
	switch followed {
	case runlog.QuestionAllowed:
		ruling.Notice = d.howToAnswer(ctx, fork)
	case runlog.QuestionDenied:
		ruling.Refusal = denial(run, c.Conversation)
	}
	return ruling, err
}

// guardOf picks the run that rules: the one whose escalation has these words, or else the newest that guards the conversation.
func (d *Desk) guardOf(ctx context.Context, ids []string, c runner.Caller, questions []string) (guard, fork string, err error) {
	for _, id := range ids {
		run, err := d.Runner.Load(ctx, id)
		if err != nil {
			return "", "", err
		}
		if !run.State.Guards(c.Conversation) {
			continue
		}
		for _, f := range run.State.OpenForks() {
			if f.With == runlog.Human && !f.Relayed && len(questions) == 1 && sameWords(questions[0], d.wording(ctx, f)) {
				return id, f.ID, nil
			}
		}
		if guard == "" {
			guard = id
		}
	}
	return guard, "", nil
}

// sameWords overlooks letter case, spacing and quotation marks, which models change.
func sameWords(a, b string) bool {
	bare := func(r rune) rune {
		if unicode.IsSpace(r) || unicode.Is(unicode.Quotation_Mark, r) || r == '`' {
			return -1
		}
		return r
	}
	return strings.EqualFold(strings.Map(bare, a), strings.Map(bare, b))
}

func denial(run runner.Run, conversation string) string {
	s := run.State
	policy := "The fork policy: settle what is reversible yourself, from the task, the repository and the evidence."
	if v := s.TaskFor(conversation); v != nil && v.Fork != "" && s.Fork(v.Fork).Kind == state.Declared {
		if own := strings.TrimSpace(s.StageIn(run.Profile, v.Track, v.Stage).Fork.Policy); own != "" {
			policy = "The fork policy: " + domain.Clip(own, maxQuestion) + "\n"
		}
	}
	return fmt.Sprintf("Do not ask the user: the Chassis run %s is active, and no escalation authorises this question. %s "+
		"A person is asked only for wider scope, an irreversible effect or a requirement that nothing settles, through request_escalation. %s",
		s.Run, policy, whatNext(s, run.Summary(), conversation))
}
