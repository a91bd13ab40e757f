package state

import (
	"strconv"
	"strings"
	"time"

	"chassis/domain"
	"chassis/domain/runlog"
)

// ForkKind says what a fork instance is about.
type ForkKind string

// The kinds of fork instance.
const (
	// Declared is a visit to one of the profile's forks.
	Declared ForkKind = "declared"
	// Scope is a worker's request for more paths.
	Scope ForkKind = "scope"
	// Spend is a reached spending cap.
	Spend ForkKind = "spend"
	// Decision is a worker's question about an unclear requirement.
	Decision ForkKind = "decision"
	// Control is any other control fork, where the profile or a kill switch tightened it.
	Control ForkKind = "control"
)

// The choices of the control forks.
const (
	Approve  = "approve"
	Deny     = "deny"
	Continue = "continue"
	Stop     = "stop"
)

// ForkStatus is how a fork instance stands.
type ForkStatus string

// The statuses of a fork instance.
const (
	Open     ForkStatus = "open"
	Answered ForkStatus = "answered"
	Void     ForkStatus = "void"
	Expired  ForkStatus = "expired"
)

// Fork is a fork instance that no rule decided.
type Fork struct {
	Question
	// Digest is of the Question, and an answer must quote it.
	Digest domain.Digest `json:"digest"`
	// With is who is asked: the operator or a person.
	With runlog.Decider `json:"with"`
	// Why says what brought it to them, where that is not the profile's plain route.
	Why []runlog.Reason `json:"why,omitempty"`
	// Advice addresses the operator's result, whose reason is its own words.
	Advice    domain.Digest `json:"advice,omitempty"`
	AskedAt   time.Time     `json:"asked_at"`
	ExpiresAt time.Time     `json:"expires_at,omitzero"`
	// Relayed says that a conversation has put the question to its user, which it may do once.
	Relayed bool `json:"relayed,omitempty"`

	Status    ForkStatus     `json:"status"`
	Choice    string         `json:"choice,omitempty"`
	DecidedBy runlog.Decider `json:"decided_by,omitempty"`
	Person    string         `json:"person,omitempty"`
	Note      string         `json:"note,omitempty"`
	ClosedAt  time.Time      `json:"closed_at,omitzero"`
}

// Question is everything that whoever decides a fork instance is shown.
type Question struct {
	ID   string   `json:"id"`
	Kind ForkKind `json:"kind"`
	// Name is the fork's stage, or the control fork.
	Name  string  `json:"name"`
	Track TrackID `json:"track,omitempty"`
	Stage string  `json:"stage"`
	// Text is a declared fork's question.
	Text string `json:"text,omitempty"`
	// Words addresses the result in which a worker asked, and Work is that dispatch.
	// The result's "reason" and "question" are the worker's own words.
	Words   domain.Digest   `json:"words,omitempty"`
	Work    int             `json:"work,omitempty"`
	Reasons []runlog.Reason `json:"reasons,omitempty"`
	Cap     CapKind         `json:"cap,omitempty"`
	Choices []Choice        `json:"choices"`
	Commit  domain.Commit   `json:"commit"`
	Cites   []Citation      `json:"cites,omitempty"`
}

// Choice is one way to answer.
type Choice struct {
	Name         string `json:"name"`
	Label        string `json:"label,omitempty"`
	Description  string `json:"description,omitempty"`
	Irreversible bool   `json:"irreversible,omitempty"`
	Widens       *Grant `json:"widens,omitempty"`
}

// PersonsAlone reports whether neither a rule nor the operator may make the choice.
func (c Choice) PersonsAlone() bool { return c.Irreversible || c.Widens != nil }

// Grant is an addition to a run's authority.
type Grant struct {
	Write   []string   `json:"write,omitempty"`
	Spend   domain.Cap `json:"spend,omitzero"`
	Deliver string     `json:"deliver,omitempty"`
}

// Citation is a stage's evidence as a question shows it.
type Citation struct {
	Stage   string            `json:"stage"`
	Status  runlog.GateStatus `json:"status"`
	Outcome string            `json:"outcome,omitempty"`
	Commit  domain.Commit     `json:"commit"`
	// Current is false when the evidence is about another commit, or rests on evidence that has changed.
	Current bool          `json:"current"`
	Digest  domain.Digest `json:"digest"`
	Work    int           `json:"work,omitempty"`
	Result  domain.Digest `json:"result,omitempty"`
}

// Choice finds one of the question's choices.
func (q Question) Choice(name string) (Choice, bool) {
	for _, c := range q.Choices {
		if c.Name == name {
			return c, true
		}
	}
	return Choice{}, false
}

// ChoiceNames lists the choices.
func (q Question) ChoiceNames() []string {
	names := make([]string, len(q.Choices))
	for i, c := range q.Choices {
		names[i] = c.Name
	}
	return names
}

// Paths lists what approving a scope question adds.
func (q Question) Paths() []string {
	if c, ok := q.Choice(Approve); ok && q.Kind == Scope {
		return c.Widens.Write
	}
	return nil
}

// Headline is the question in one sentence of Chassis's or the profile's, never a worker's.
func (q Question) Headline() string {
	switch q.Kind {
	case Scope:
		return domain.OneLine("May this run also change " + strings.Join(q.Paths(), ", ") + "?")
	case Spend:
		return "May this run spend past the cap for the " + string(q.Cap) + "?"
	case Decision:
		return "The worker at “" + q.Stage + "” needs a decision."
	case Control:
		return "Go on after " + runlog.Entry{ForkName: q.Name, Stage: q.Stage}.Matter() + "?"
	}
	return q.Text
}

const forkSeparator = "-f"

// ForkID names a run's nth fork instance. It is no secret: a link grants nothing.
func ForkID(run string, n int) string { return run + forkSeparator + strconv.Itoa(n) }

// RunOfFork returns the run that a fork instance's id belongs to.
func RunOfFork(id string) (run string, ok bool) {
	cut := strings.LastIndex(id, forkSeparator)
	if cut < 1 {
		return "", false
	}
	_, err := strconv.Atoi(id[cut+len(forkSeparator):])
	return id[:cut], err == nil
}

// Fork finds a fork instance, or returns nil.
func (s *State) Fork(id string) *Fork {
	for i := len(s.Forks) - 1; i >= 0; i-- {
		if s.Forks[i].ID == id {
			return s.Forks[i]
		}
	}
	return nil
}

// OpenForks lists the fork instances that wait for a decision, oldest first.
func (s *State) OpenForks() []*Fork {
	var open []*Fork
	for _, f := range s.Forks {
		if f.Status == Open {
			open = append(open, f)
		}
	}
	return open
}
