package domain

import "time"

// FailureKind tells apart the ways in which work ends without a result.
type FailureKind string

// The kinds of failure.
const (
	// Crashed: a bad exit, a signal, no result, or a failed action.
	Crashed FailureKind = "crashed"
	// NotStarted: the program, the checkout or the sandbox could not be had.
	NotStarted FailureKind = "not_started"
	// TimedOut: the total deadline passed.
	TimedOut FailureKind = "timed_out"
	// Silent: nothing was printed for longer than the idle deadline.
	Silent FailureKind = "silent"
	// SignedOut: the provider rejected the credential.
	SignedOut FailureKind = "signed_out"
	// Quota: a rate limit, a usage limit or an empty balance.
	Quota FailureKind = "quota"
	// Outage: the provider's service failed or could not be reached.
	Outage FailureKind = "outage"
	// Pending: a polled action found that what it waits for has not happened yet.
	Pending FailureKind = "pending"
	// OverBudget: the dispatch was stopped at its spending cap.
	OverBudget FailureKind = "over_budget"
	// NodeFailed: the node's disk was full, its home was lost, or it could not reach the database.
	NodeFailed FailureKind = "node_failed"
	// Interrupted: Chassis itself stopped the work, for instance to shut down.
	Interrupted FailureKind = "interrupted"
)

// OfProvider reports whether the provider, and not the worker, is at fault.
func (k FailureKind) OfProvider() bool { return k == SignedOut || k == Quota || k == Outage }

// Failure is why work ended without a result.
type Failure struct {
	Kind FailureKind `json:"kind"`
	// Detail is one sentence of Chassis's own. What the worker printed stays in its transcript.
	Detail string `json:"detail,omitempty"`
	// RetryAt is when a provider may be tried again, where that is known. An
	// action that fails with Quota or Outage waits in the same way, and spends no attempt.
	RetryAt time.Time `json:"retry_at,omitzero"`
	// Remote is set on a hold that waits for an action's service, and not for a provider.
	Remote bool `json:"remote,omitempty"`
}
