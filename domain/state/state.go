// Package state describes where a run stands. Only the reducer makes a State,
// and nothing changes one afterwards, so states may be shared freely.
package state

import (
	"time"

	"chassis/domain"
	"chassis/domain/bounds"
	"chassis/domain/runlog"
)

// State is a run after the entry numbered Seq.
type State struct {
	runlog.Start
	Seq       int64         `json:"seq"`
	Head      domain.Digest `json:"head"`
	StartedAt time.Time     `json:"started_at"`
	StartedBy string        `json:"started_by,omitempty"`
	UpdatedAt time.Time     `json:"updated_at"`

	Authority Authority `json:"authority"`
	Paused    bool      `json:"paused,omitempty"`
	// Off lists the kill switches that are off, sorted.
	Off []string `json:"off,omitempty"`
	// Changes addresses, for each input that a person has changed, its new value, or each batch of items added to it.
	Changes map[string][]domain.Digest `json:"changes,omitempty"`
	// Notes holds people's notes for the next dispatch, and the latest that were read, oldest first.
	Notes []RunNote `json:"notes,omitempty"`
	// Ending is set once a terminal is reached.
	Ending *Ending `json:"ending,omitempty"`

	// Visits holds the stages under way, oldest first.
	Visits []*Visit `json:"visits,omitempty"`
	// Tracks holds the top level, under Root, and every list item.
	Tracks Tracks `json:"tracks"`
	// Forks holds the fork instances that were put to the operator or a person, oldest first.
	Forks []*Fork `json:"forks,omitempty"`
	// Tallies counts each stage's records over all tracks.
	Tallies map[string]Tally `json:"tallies,omitempty"`

	Counts Counts `json:"counts"`
	Spent  Spent  `json:"spent"`
	// Sandboxes lists, sorted, what confined the run's work.
	Sandboxes []string `json:"sandboxes,omitempty"`

	// Operator is nil until a conversation operates the run. Writers lists those that have held a writing task.
	Operator *Operator `json:"operator,omitempty"`
	Writers  []string  `json:"writers,omitempty"`
	Stall    Stall     `json:"stall,omitzero"`
	// Operated says that a conversation operated a run that this one inherits from.
	Operated bool `json:"operated,omitempty"`
}

// Closed reports whether the run is over. Nothing follows a closed run's last entry.
func (s *State) Closed() bool { return s.Ending != nil && s.Ending.Closed }

// Commit is the run's head.
func (s *State) Commit() domain.Commit { return s.Track(Root).Head }

// Branch is the name under which the run's commits reach the user's repository.
func (s *State) Branch() string { return BranchOf(s.Run) }

// BranchOf names a run's branch.
func BranchOf(run string) string { return "chassis/" + run }

// Ending is how a run ends. It closes once its commits are handed over.
type Ending struct {
	Terminal string          `json:"terminal"`
	Success  bool            `json:"success,omitempty"`
	Reasons  []runlog.Reason `json:"reasons,omitempty"`
	// Stage is where the run left its route.
	Stage      string `json:"stage,omitempty"`
	HandedOver bool   `json:"handed_over,omitempty"`
	Closed     bool   `json:"closed,omitempty"`
}

// Authority is what a run may write, spend and deliver.
type Authority struct {
	// Fixed is false until the evidence that the profile derives it from exists.
	Fixed           bool       `json:"fixed,omitempty"`
	Write           []string   `json:"write"`
	Protect         []string   `json:"protect,omitempty"`
	ProtectExisting []string   `json:"protect_existing,omitempty"`
	Spend           domain.Cap `json:"spend,omitzero"`
	Deliver         string     `json:"deliver,omitempty"`

	// FirstSpend is the cap as first fixed, which is what each approval adds.
	FirstSpend domain.Cap `json:"first_spend,omitzero"`
	// DayRaises counts the approvals to go past the day's cap.
	DayRaises int64 `json:"day_raises,omitempty"`
	// DeniedPaths and DeniedCaps are what a person refused, and is not asked again.
	DeniedPaths []string  `json:"denied_paths,omitempty"`
	DeniedCaps  []CapKind `json:"denied_caps,omitempty"`
}

// Bounds returns the paths that the authority opens.
func (a Authority) Bounds() bounds.Bounds {
	return bounds.Bounds{Write: a.Write, Protect: a.Protect, ProtectExisting: a.ProtectExisting}
}

// CapKind names a spending cap.
type CapKind string

// The spending caps.
const (
	DispatchCap CapKind = "dispatch"
	RunCap      CapKind = "run"
	DayCap      CapKind = "day"
)

// Counts holds a run's counters. None of them ever goes down.
type Counts struct {
	Visits int `json:"visits"`
	Works  int `json:"works"`
	Forks  int `json:"forks"`

	Dispatches     int `json:"dispatches"`
	ByRule         int `json:"by_rule"`
	ByOperator     int `json:"by_operator"`
	ByHuman        int `json:"by_human"`
	ScopeQuestions int `json:"scope_questions,omitempty"`
	WatchChanges   int `json:"watch_changes,omitempty"`
	ManualResumes  int `json:"manual_resumes,omitempty"`
	Takeovers      int `json:"takeovers,omitempty"`
}

// Spent is what a run's dispatches have consumed.
type Spent struct {
	Cost   domain.Money `json:"cost_usd"`
	Tokens int64        `json:"tokens"`
	// Priced and Unpriced count the finished dispatches whose cost is known and unknown.
	Priced   int `json:"priced"`
	Unpriced int `json:"unpriced"`
	// Equivalent says that some of Cost is what the API would have charged for a subscription's use.
	Equivalent bool `json:"api_equivalent,omitempty"`
}

// Tally counts the records of one stage.
type Tally struct {
	Verified      int `json:"verified,omitempty"`
	NotApplicable int `json:"not_applicable,omitempty"`
	Unverified    int `json:"unverified,omitempty"`
}
