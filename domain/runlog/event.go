// Package runlog defines a run's log: the events that enter it, the decisions
// that follow from them, and the hash chain over their exact bytes.
package runlog

import (
	"time"

	"chassis/domain"
)

// Kind says what an entry records.
type Kind string

// The kinds of event. Each is an input to the reducer, and the first entry of its step.
const (
	RunStarted      Kind = "run_started"
	StageStarted    Kind = "stage_started"
	WorkStarted     Kind = "work_started"
	WorkDeferred    Kind = "work_deferred"
	WorkFinished    Kind = "work_finished"
	Answered        Kind = "answered"
	TimePassed      Kind = "time_passed"
	TakenOver       Kind = "taken_over"
	Paused          Kind = "paused"
	Resumed         Kind = "resumed"
	CancelRequested Kind = "cancel_requested"
	SwitchesChanged Kind = "switches_changed"
)

// Event is something that happened to a run. It carries everything that the
// reducer may not find out for itself, the time included.
type Event struct {
	// Kind and At are stored in the event's entry.
	Kind Kind      `json:"-"`
	At   time.Time `json:"-"`

	// By is the person who acted, if one did.
	By   string `json:"by,omitempty"`
	Note string `json:"note,omitempty"`
	// Stage is the one whose worker a note is for.
	Stage string `json:"stage,omitempty"`
	// Node is the process that took the run over.
	Node  string `json:"node,omitempty"`
	Visit int    `json:"visit,omitempty"`
	Work  int    `json:"work,omitempty"`
	// Off lists every kill switch that is off.
	Off []string `json:"off,omitempty"`

	Start  *Start  `json:"start,omitempty"`
	Launch *Launch `json:"launch,omitempty"`
	Report *Report `json:"report,omitempty"`
	Answer *Answer `json:"answer,omitempty"`
	Change *Change `json:"change,omitempty"`

	Conversation Conversation `json:"conversation,omitzero"`
}

// Start is everything that is frozen into a run.
type Start struct {
	Run string `json:"run"`
	// Rules is the version of the reducer's rules that the run follows.
	Rules   int    `json:"rules"`
	Profile string `json:"profile"`
	// Source, Config and Inputs address the profile's files, the configuration's text and the inputs' JSON.
	Source domain.Digest `json:"source"`
	Config domain.Digest `json:"config"`
	Inputs domain.Digest `json:"inputs"`

	// Follows is the closed run that this one goes on from.
	Follows string `json:"follows,omitempty"`
	// FirstBaseline is set when the baseline holds the work of such runs: it is the commit that the first of them started from.
	FirstBaseline domain.Commit `json:"first_baseline,omitempty"`
	// FromGate is set on a rerun: the gate of that run at which this one begins. FromLog addresses that run's log.
	FromGate string        `json:"from_gate,omitempty"`
	FromLog  domain.Digest `json:"from_log,omitempty"`

	Repository string        `json:"repository"`
	Baseline   domain.Commit `json:"baseline"`
	// Parent and Bundle are set when the baseline is made of uncommitted changes: the commit under them, and they.
	Parent domain.Commit `json:"parent,omitempty"`
	Bundle domain.Digest `json:"bundle,omitempty"`
	// Origin is the default branch of the remote origin, when the baseline is its tip.
	Origin string `json:"origin,omitempty"`
	// LeftOut counts the uncommitted changes that the baseline lacks.
	LeftOut int `json:"left_out,omitempty"`

	// Provider is NAME or NAME:MODEL. Worker is a command that takes every dispatch.
	Provider string `json:"provider,omitempty"`
	Worker   string `json:"worker,omitempty"`
	// Scripted says that the worker is a script and no model.
	Scripted bool `json:"scripted,omitempty"`
}

// Unconfined is the sandbox's name when there is none.
const Unconfined = "unconfined"

// Launch says where and how work began.
type Launch struct {
	Node string `json:"node"`
	// Sandbox is what confined the work. It is empty for work that runs no outside program.
	Sandbox  string `json:"sandbox,omitempty"`
	Provider string `json:"provider,omitempty"`
	Model    string `json:"model,omitempty"`
	// Task and Prompt address what a worker was given.
	Task   domain.Digest `json:"task,omitempty"`
	Prompt domain.Digest `json:"prompt,omitempty"`
	// Handoff is the folder that holds a handoff's task and checkout.
	Handoff string `json:"handoff,omitempty"`
}

// Report is what Chassis itself observed of finished work.
type Report struct {
	// Failure is set when the work has no result.
	Failure *domain.Failure `json:"failure,omitempty"`
	// DayCap says that it was the day's spending cap that stopped the work.
	DayCap bool `json:"day_cap,omitempty"`
	// Exit is a run command's exit status.
	Exit      int                      `json:"exit,omitempty"`
	Result    domain.Digest            `json:"result,omitempty"`
	Artifacts map[string]domain.Digest `json:"artifacts,omitempty"`
	// Attached addresses large evidence that an action's result refers to, and that expressions do not read.
	Attached []domain.Digest `json:"attached,omitempty"`
	// Problems lists what the work left that could not be read.
	Problems []Reason `json:"problems,omitempty"`
	// Output addresses the transcript.
	Output domain.Digest `json:"output,omitempty"`

	// Commit holds the work's changes, whether or not they are accepted. Changes
	// addresses their list, Diff their text and Bundle the commit itself.
	Commit  domain.Commit `json:"commit,omitempty"`
	Tree    string        `json:"tree,omitempty"`
	Changes domain.Digest `json:"changes,omitempty"`
	Diff    domain.Digest `json:"diff,omitempty"`
	Bundle  domain.Digest `json:"bundle,omitempty"`

	Usage      domain.Usage `json:"usage,omitzero"`
	DurationMS int64        `json:"duration_ms,omitempty"`
	// Conversation addresses what a provider needs to continue this one.
	Conversation domain.Digest `json:"conversation,omitempty"`
	Resumed      bool          `json:"resumed,omitempty"`
	// Cached says that an action's result came from the cache.
	Cached bool `json:"cached,omitempty"`
}

// Answer is a person's choice at one fork instance.
type Answer struct {
	Fork   string `json:"fork"`
	Choice string `json:"choice"`
	// Digest is of what the person was shown.
	Digest domain.Digest `json:"digest"`
	Role   domain.Role   `json:"role"`
	// Confirmed is empty unless the person had to show who they are for this one answer.
	Confirmed Proof `json:"confirmed,omitempty"`
}

// Proof is what a person confirmed an irreversible choice with.
type Proof string

// The proofs.
const (
	Passkey  Proof = "passkey"
	Password Proof = "password"
)
