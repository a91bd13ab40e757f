package state

import (
	"time"

	"chassis/domain"
	"chassis/domain/bounds"
	"chassis/domain/profile"
	"chassis/domain/runlog"
)

// Phase is what a visit is doing or waiting for.
type Phase string

// The phases of a visit.
const (
	// Ready: the reducer has not yet looked at what to do next here.
	Ready Phase = "ready"
	// Queued: its work is described, and has not started.
	Queued  Phase = "queued"
	Running Phase = "running"
	// HandedOff: its work waits for a submission.
	HandedOff Phase = "handed_off"
	// Held: its provider or its action's service is unavailable, or its action is being polled.
	Held Phase = "held"
	// Asking: it waits for a person.
	Asking Phase = "asking"
	// Listing: it waits for its items.
	Listing Phase = "listing"
	// Yielding: it waits for other work of the run, to combine or to spend.
	Yielding Phase = "yielding"
)

// Visit is a stage under way on one track. The visit that hands the run's
// commits over has no stage.
type Visit struct {
	ID    int       `json:"id"`
	Track TrackID   `json:"track,omitempty"`
	Stage string    `json:"stage"`
	Phase Phase     `json:"phase"`
	Since time.Time `json:"since"`
	// Before is the track's head when the visit began.
	Before domain.Commit `json:"before"`

	// Watched, Begun and Recorded mark how far the visit has come: the watched
	// action has been checked; skip and needs have; its record is written.
	Watched  bool `json:"watched,omitempty"`
	Begun    bool `json:"begun,omitempty"`
	Recorded bool `json:"recorded,omitempty"`
	// Leaving is the success terminal that waits for one last look at the watched action.
	Leaving string `json:"leaving,omitempty"`
	// SentBackBy is the stage whose retry edge led here.
	SentBackBy string `json:"sent_back_by,omitempty"`

	Work *Work `json:"work,omitempty"`
	List *List `json:"list,omitempty"`
	// Fork is the open fork instance that the visit waits on.
	Fork string `json:"fork,omitempty"`
	// Hold is why the provider is unavailable. Its RetryAt is when the wait ends.
	Hold *domain.Failure `json:"hold,omitempty"`
	// Holds counts the waits in a row for a provider or a service, and NodeHolds those for a node. Each has its own back-off.
	Holds     int `json:"holds,omitempty"`
	NodeHolds int `json:"node_holds,omitempty"`
	// PollWait is how long its polled action last waited, and Expires how long its fork's question does.
	PollWait time.Duration `json:"poll_wait,omitempty"`
	Expires  time.Duration `json:"expires,omitempty"`
	// CapRaises counts the approvals to go past the dispatch cap. Alone says that
	// its share of the run's cap was too small, so it waits to have all that is left.
	CapRaises int64 `json:"cap_raises,omitempty"`
	Alone     bool  `json:"alone,omitempty"`

	// Effort is the stage's own. Operator is that of the operator of the open fork.
	Effort   Effort `json:"effort,omitzero"`
	Operator Effort `json:"operator,omitzero"`
	// Watch is that of the watched action, until it next gives a result.
	Watch Effort `json:"watch,omitzero"`
}

// Effort is what has been spent on getting one result, and what was learned.
type Effort struct {
	// Retries is the budget that Refusals is spent from.
	Retries   int `json:"retries,omitempty"`
	Refusals  int `json:"refusals,omitempty"`
	Crashes   int `json:"crashes,omitempty"`
	Losses    int `json:"losses,omitempty"`
	Decisions int `json:"decisions,omitempty"`
	// Refused holds the fingerprints of refused results, and Last that of the latest result.
	Refused []domain.Digest `json:"refused,omitempty"`
	Last    domain.Digest   `json:"last,omitempty"`
	// Feedback is what the next dispatch is told.
	Feedback []Feedback `json:"feedback,omitempty"`
	// Conversation addresses what a provider needs to continue the last dispatch's.
	Conversation domain.Digest `json:"conversation,omitempty"`
}

// FeedbackKind says what a worker is being told.
type FeedbackKind string

// The kinds of feedback.
const (
	// Refusal: an earlier result was refused, or there was none.
	Refusal FeedbackKind = "refusal"
	// Handed: the evidence of the stage that led here.
	Handed FeedbackKind = "evidence"
	// Reply: the answer to what the worker asked.
	Reply FeedbackKind = "answer"
)

// Feedback is one thing that a worker is told about earlier work.
type Feedback struct {
	Kind    FeedbackKind    `json:"kind"`
	Stage   string          `json:"stage,omitempty"`
	Attempt int             `json:"attempt,omitempty"`
	Outcome string          `json:"outcome,omitempty"`
	Reasons []runlog.Reason `json:"reasons,omitempty"`
	Result  domain.Digest   `json:"result,omitempty"`
	Output  domain.Digest   `json:"output,omitempty"`
	Fork    string          `json:"fork,omitempty"`
}

// Work is something for the runner to do.
type Work struct {
	ID      int             `json:"id"`
	Kind    runlog.WorkKind `json:"kind"`
	Attempt int             `json:"attempt"`
	// Commit is what the work starts from.
	Commit domain.Commit `json:"commit"`
	// Values addresses the JSON of the stage's evaluated Values.
	Values domain.Digest `json:"values,omitempty"`
	// Heads are the commits to combine with Commit.
	Heads []domain.Commit `json:"heads,omitempty"`

	// The rest describes a dispatch.

	Role     string `json:"role,omitempty"`
	Provider string `json:"provider,omitempty"`
	Model    string `json:"model,omitempty"`
	// Command is set when the run or the stage names its worker's command.
	Command  string         `json:"command,omitempty"`
	Tools    []profile.Tool `json:"tools,omitempty"`
	Bounds   bounds.Bounds  `json:"bounds,omitzero"`
	Outcomes []string       `json:"outcomes,omitempty"`
	// Cap is the most that it may spend. CapOf is the cap that this comes from,
	// and Shared says that it is a share of the run's, not all that is left.
	Cap    domain.Cap `json:"cap,omitzero"`
	CapOf  CapKind    `json:"cap_of,omitempty"`
	Shared bool       `json:"shared,omitempty"`

	// Notes holds the Seq of each note that it is given.
	Notes []int64 `json:"notes,omitempty"`

	// Launch is set once the work has started.
	Launch *runlog.Launch `json:"launch,omitempty"`
	// ClaimedBy is the conversation that holds a handoff.
	ClaimedBy string `json:"claimed_by,omitempty"`
}

// Values are a stage's expressions, evaluated for one piece of work.
type Values struct {
	Command string            `json:"command,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	With    map[string]any    `json:"with,omitempty"`
	Context any               `json:"context,omitempty"`
}

// Visit finds a visit under way, or returns nil.
func (s *State) Visit(id int) *Visit {
	for _, v := range s.Visits {
		if v.ID == id {
			return v
		}
	}
	return nil
}

// VisitOf finds the visit that waits for a piece of work, or returns nil.
func (s *State) VisitOf(work int) *Visit {
	for _, v := range s.Visits {
		if v.Work != nil && v.Work.ID == work {
			return v
		}
	}
	return nil
}

// CurrentEffort is the effort that the visit's work counts against.
func (v *Visit) CurrentEffort() *Effort {
	if v.Fork != "" {
		return &v.Operator
	}
	return &v.Effort
}
