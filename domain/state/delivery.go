package state

import "chassis/domain"

// DeliveryState is how far a run's work has come.
type DeliveryState string

// The states, lowest first.
const (
	CandidateProduced  DeliveryState = "candidate_produced"
	CandidateVerified  DeliveryState = "candidate_verified"
	IntegrationPending DeliveryState = "integration_pending"
	Integrated         DeliveryState = "integrated"
	DeliveryClosed     DeliveryState = "closed"
)

// RungStatus is how one state stands.
type RungStatus string

// The statuses of a rung.
const (
	Reached    RungStatus = "reached"
	NotReached RungStatus = "not_reached"
	// NotAsked: the contract does not go that far, or is bound to no issue.
	NotAsked RungStatus = "not_applicable"
)

// Installation is what is known of the commit that is running.
type Installation string

// What can be known of it.
const (
	InstallationNotChecked  Installation = "not_checked"
	InstallationConfirmed   Installation = "confirmed"
	InstallationUnconfirmed Installation = "unconfirmed"
)

// Delivery is the ladder of a run that works to a contract. Package delivery computes it.
type Delivery struct {
	// State is the highest rung reached, and null before there is a candidate.
	State *DeliveryState `json:"state"`
	// Headline says it in a few words, such as "verified, not integrated".
	Headline string `json:"headline"`
	// Contract is a path, github:OWNER/REPO#N or "plan", and Version that of its text.
	Contract    string        `json:"contract"`
	Version     domain.Digest `json:"version"`
	Disposition string        `json:"disposition"`
	// Rungs has all five states, lowest first.
	Rungs []Rung `json:"rungs"`
	// PullRequest is the web address of the one that the run opened.
	PullRequest  string       `json:"pull_request,omitempty"`
	Installation Installation `json:"installation"`
	// InstallationSays is Installation in words.
	InstallationSays string `json:"installation_says"`
}

// Rung is one state, with what proves it. One that is not reached may name the evidence against it.
type Rung struct {
	State  DeliveryState `json:"state"`
	Status RungStatus    `json:"status"`
	// Says is the rung in a line of Chassis's own words, which may quote a remote.
	Says   string        `json:"says"`
	Commit domain.Commit `json:"commit,omitempty"`
	Role   string        `json:"role,omitempty"`
	// Stage and Work made the evidence, and Evidence addresses their result.
	Stage    string        `json:"stage,omitempty"`
	Work     int           `json:"work,omitempty"`
	Evidence domain.Digest `json:"evidence,omitempty"`
}

// Reached reports whether the work has come as far as a state.
func (d *Delivery) Reached(state DeliveryState) bool {
	for _, rung := range d.Rungs {
		if rung.State == state {
			return rung.Status == Reached
		}
	}
	return false
}
