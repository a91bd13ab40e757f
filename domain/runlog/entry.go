package runlog

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"chassis/domain"
)

// The kinds of entry that follow from an event.
const (
	AuthorityFixed   Kind = "authority_fixed"
	AuthorityWidened Kind = "authority_widened"
	StageFinished    Kind = "stage_finished"
	StageSkipped     Kind = "stage_skipped"
	Routed           Kind = "routed"
	CheckReused      Kind = "check_reused"
	ResultRefused    Kind = "result_refused"
	WorkDiscarded    Kind = "work_discarded"
	WorkAbandoned    Kind = "work_abandoned"
	ItemStarted      Kind = "item_started"
	ItemSettled      Kind = "item_settled"
	ProviderAwaited  Kind = "provider_awaited"
	RemoteAwaited    Kind = "remote_awaited"
	WriteIntended    Kind = "write_intended"
	WatchChanged     Kind = "watch_changed"
	ForkElevated     Kind = "fork_elevated"
	ForkEscalated    Kind = "fork_escalated"
	ForkDecided      Kind = "fork_decided"
	ForkVoided       Kind = "fork_voided"
	ForkExpired      Kind = "fork_expired"
	BranchIntended   Kind = "branch_intended"
	RunClosed        Kind = "run_closed"
)

// Decider is who made a decision.
type Decider string

// The deciders.
const (
	Rule     Decider = "rule"
	Operator Decider = "operator"
	Human    Decider = "human"
)

// GateStatus is how a gate's latest visit stands.
type GateStatus string

// The statuses of a gate.
const (
	Pending       GateStatus = "pending"
	Verified      GateStatus = "verified"
	NotApplicable GateStatus = "not_applicable"
	Unverified    GateStatus = "unverified"
)

// WorkKind is what a piece of work is.
type WorkKind string

// The kinds of work.
const (
	// Command is a run stage's command.
	Command WorkKind = "command"
	// Dispatch is an agent stage's worker.
	Dispatch WorkKind = "dispatch"
	// Elevation is an operator's dispatch.
	Elevation WorkKind = "elevation"
	Action    WorkKind = "action"
	// Watch is the watched action, run again.
	Watch WorkKind = "watch"
	// Handover creates the run's branch in the user's repository.
	Handover WorkKind = "handover"
)

// IsDispatch reports whether the work goes to a provider.
func (k WorkKind) IsDispatch() bool { return k == Dispatch || k == Elevation }

// Genesis is the Prev of a run's first entry.
const Genesis domain.Digest = "0000000000000000000000000000000000000000000000000000000000000000"

// Entry is one line of the log. It holds facts and no wording of the reducer's,
// so that sentences can improve without changing what a replay must produce.
// A new member goes into encode too.
type Entry struct {
	Seq   int64         `json:"seq"`
	Prev  domain.Digest `json:"prev"`
	At    time.Time     `json:"at"`
	Kind  Kind          `json:"kind"`
	Stage string        `json:"stage"`
	// Item is the key of the list item, with those of enclosing items before it.
	Item string `json:"item,omitempty"`

	Work     int      `json:"work,omitempty"`
	WorkKind WorkKind `json:"work_kind,omitempty"`
	Role     string   `json:"role,omitempty"`
	Attempt  int      `json:"attempt,omitempty"`
	// Fork is the id of a fork instance, and ForkName its stage or control fork.
	Fork     string `json:"fork,omitempty"`
	ForkName string `json:"fork_name,omitempty"`
	// Digest is of what an escalation shows.
	Digest domain.Digest `json:"digest,omitempty"`
	// Outcome is a stage's outcome, a fork's choice or a run's terminal.
	Outcome   string        `json:"outcome,omitempty"`
	Status    GateStatus    `json:"status,omitempty"`
	To        string        `json:"to,omitempty"`
	DecidedBy Decider       `json:"decided_by,omitempty"`
	Person    string        `json:"person,omitempty"`
	Commit    domain.Commit `json:"commit,omitempty"`
	Paths     []string      `json:"paths,omitempty"`
	Until     time.Time     `json:"until,omitzero"`
	Reasons   []Reason      `json:"reasons,omitempty"`

	// Event and Verdicts are on the first entry of each step.
	Event    *Event    `json:"event,omitempty"`
	Verdicts []Verdict `json:"verdicts,omitempty"`
}

// Verdict is what the reducer found when it looked at evidence. With the
// verdicts, a log replays without the evidence.
type Verdict struct {
	Of      string          `json:"of"`
	Value   json.RawMessage `json:"value,omitempty"`
	Reasons []Reason        `json:"reasons,omitempty"`
}

// Sealed is an entry with the exact bytes that are stored and hashed.
type Sealed struct {
	Entry
	Hash domain.Digest
	Body []byte
}

// Seal fixes an entry's bytes.
func Seal(e Entry) (Sealed, error) {
	body, err := e.encode()
	if err != nil {
		return Sealed{}, fmt.Errorf("encode entry %d: %w", e.Seq, err)
	}
	return Sealed{Entry: e, Hash: domain.DigestOf(body), Body: body}, nil
}

// Open reads stored bytes, and checks them against the hash stored beside them.
func Open(body []byte, hash domain.Digest) (Sealed, error) {
	s := Sealed{Hash: hash, Body: body}
	if err := json.Unmarshal(body, &s.Entry); err != nil {
		return Sealed{}, domain.Refuse(domain.Broken, "A log entry is not readable: %v.", err)
	}
	if domain.DigestOf(body) != hash {
		return Sealed{}, domain.Refuse(domain.Broken, "Entry %d does not match its hash.", s.Seq)
	}
	if s.Event != nil {
		s.Event.Kind, s.Event.At = s.Kind, s.At
	}
	return s, nil
}

const hashSuffixLength = len(`,"hash":""}`) + len(Genesis)

// Line is the entry's public JSON: its exact bytes with the hash as a last member.
func Line(body []byte, hash domain.Digest) []byte {
	line := make([]byte, 0, len(body)+hashSuffixLength)
	line = append(line, body[:max(len(body)-1, 0)]...)
	return append(append(append(line, `,"hash":"`...), hash...), `"}`...)
}

// OpenLine reads what Line wrote.
func OpenLine(line []byte) (Sealed, error) { return Opener(Open).Line(line) }

// Opener is Open, or something that gives the same.
type Opener func(body []byte, hash domain.Digest) (Sealed, error)

// Line is OpenLine with this opener.
func (open Opener) Line(line []byte) (Sealed, error) {
	cut := len(line) - hashSuffixLength
	if cut < 1 {
		return Sealed{}, domain.Refuse(domain.Broken, "A log entry is cut short.")
	}
	hash := domain.Digest(line[len(line)-2-len(Genesis) : len(line)-2])
	body := slices.Concat(line[:cut], []byte("}"))
	if string(line[cut:]) != `,"hash":"`+string(hash)+`"}` {
		return Sealed{}, domain.Refuse(domain.Broken, "A log entry does not end with its hash.")
	}
	return open(body, hash)
}
