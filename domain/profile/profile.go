// Package profile reads and validates profiles: the declared route of a run.
package profile

import (
	"time"

	"chassis/domain/expr"
	"chassis/domain/schema"
)

// FormatVersion is the profile format that this release reads.
const FormatVersion = 1

// Outcomes with a fixed meaning.
const (
	Passed = "passed"
	Failed = "failed"

	// The reserved outcomes are Chassis's own. No worker can return them.
	Error     = "error"
	Exhausted = "exhausted"
	Expired   = "expired"

	// The outcomes of a list.
	All  = "all"
	Some = "some"
	None = "none"

	// What any worker may answer instead of one of its stage's outcomes.
	NeedsScope    = "needs_scope"
	NeedsDecision = "needs_decision"

	// Escalate is what an operator answers when it cannot settle a fork.
	Escalate = "escalate"
)

// Targets that need no declaration.
const (
	Elevated    = "elevated"
	Cancelled   = "cancelled"
	Invalidated = "invalidated"

	// ItemDone and ItemFailed end one item of a list.
	ItemDone   = "item_done"
	ItemFailed = "item_failed"
)

// IsReserved reports whether only Chassis may produce the outcome.
func IsReserved(outcome string) bool {
	return outcome == Error || outcome == Exhausted || outcome == Expired
}

// Profile is a valid profile with its defaults filled in and its expressions
// compiled. It is never changed after Parse, so runs may share one.
type Profile struct {
	Name        string
	Description string
	Inputs      []Input
	// Authority yields a map with any of: write, protect and protect_existing
	// (lists of patterns), spend (dollars, or a map of usd and tokens) and
	// deliver (a string). It is nil when the profile declares none.
	Authority *expr.Value
	// Terminals says of each declared terminal whether it is a success.
	Terminals map[string]bool
	// Stages are the top-level stages. The first starts the run.
	Stages []*Stage
	// Gates are in order of first appearance, nested stages included.
	Gates []Gate
	// Control holds the control forks that the profile tightens.
	Control map[ControlFork]Oversight
	// ScopeQuestions is how many scope questions a run may ask.
	ScopeQuestions int
	// Expires is how long a question waits unless its fork says otherwise. Zero is for ever.
	Expires time.Duration
	// Exclusive keeps runs with the same key on one repository from overlapping.
	Exclusive string
	Watch     *Watch
	// FromOrigin starts a run from the default branch of the remote origin, and not from a local commit.
	FromOrigin bool

	// byID holds every stage but the body of a repeated stage, which shares its list's id.
	byID map[string]*Stage
}

// Stage finds a stage at any depth, or returns nil. For a repeated stage it
// returns the list, whose Body holds the work.
func (p *Profile) Stage(id string) *Stage { return p.byID[id] }

// IsTerminal reports whether name is a declared or built-in terminal.
func (p *Profile) IsTerminal(name string) bool {
	_, declared := p.Terminals[name]
	return declared || name == Elevated || name == Cancelled || name == Invalidated
}

// InputType is the type of an input's value.
type InputType string

// The types of input.
const (
	String  InputType = "string"
	Integer InputType = "integer"
	Number  InputType = "number"
	Boolean InputType = "boolean"
	List    InputType = "list"
	Object  InputType = "object"
	// Tasks is a list that package tasklist has checked.
	Tasks InputType = "tasks"
)

// Input is a value that whoever starts a run supplies.
type Input struct {
	Name        string
	Type        InputType
	Description string
	// Default is nil when the input is required. Its expressions read config only.
	Default *expr.Value
	// Enum, when set, lists the values that a string may take.
	Enum []string
	// Changeable is nil for an input that stays as it was given.
	Changeable *Changeable
	// Withheld keeps it out of task files, prompts and the environment.
	Withheld bool
}

// Gate is one or more stages that count as a single check.
type Gate struct {
	ID    string
	Title string
	Phase string
	// Stages holds stage ids, each once.
	Stages []string
	// Within is the top-level list that holds all of them, if one does.
	Within string
}

// Watch runs a top-level action stage again before each later stage.
type Watch struct {
	Stage string
	// To is the top-level stage or the terminal to go to when the result has changed.
	To string
	// Max is how many changes a run follows before it ends in elevated.
	Max int
}

// Kind is what a stage does.
type Kind string

// The kinds of stage.
const (
	KindRun   Kind = "run"
	KindAgent Kind = "agent"
	KindUse   Kind = "use"
	KindFork  Kind = "fork"
	KindList  Kind = "list"
	KindGate  Kind = "gate"
)

// Stage is one step.
type Stage struct {
	ID    string
	Kind  Kind
	Title string
	Phase string
	// Gate is the id of the gate that the stage belongs to.
	Gate string
	// Index is the stage's position among its siblings.
	Index int

	Needs []string
	Skip  *Skip
	// AtBaseline pins the stage to the run's starting commit.
	AtBaseline bool
	Flaky      bool
	// Unverified lists the outcomes that say that the check could not be made.
	Unverified []string
	// Timeout is always set on run, agent and use stages, and on forks, for their operator.
	Timeout time.Duration
	// Retries yields a whole number. It is always set.
	Retries *expr.Value
	// Env yields a map of strings, numbers and booleans. It may be nil.
	Env       *expr.Value
	Artifacts []Artifact
	Require   []Requirement
	// Next is in the order written.
	Next []Edge
	// Reads holds the ids, sorted, of the other stages that the stage needs or that its expressions name.
	Reads []string

	// Run yields the command of a run stage.
	Run   *expr.Value
	Agent *Agent
	Use   *Use
	Fork  *Fork
	// ForEach and Body are set on a list. A repeated stage is a list whose Body
	// is one stage of the same id, which holds the work and the item's outcomes;
	// needs, skip and the list's outcomes stay on the list, and both have retries.
	ForEach *ForEach
	Body    []*Stage
}

// Repeated reports whether the stage is a list of one repeated stage.
func (s *Stage) Repeated() bool { return len(s.Body) == 1 && s.Body[0].ID == s.ID }

// Edge returns the route of an outcome.
func (s *Stage) Edge(outcome string) (Edge, bool) {
	for _, e := range s.Next {
		if e.Outcome == outcome {
			return e, true
		}
	}
	return Edge{}, false
}

// Outcomes lists the outcomes that work at this stage may return.
func (s *Stage) Outcomes() []string {
	var outcomes []string
	for _, e := range s.Next {
		if !IsReserved(e.Outcome) {
			outcomes = append(outcomes, e.Outcome)
		}
	}
	if s.Use != nil && s.Use.Poll != nil {
		outcomes = append(outcomes, s.Use.Poll.While)
	}
	return outcomes
}

// Edge routes one outcome.
type Edge struct {
	Outcome string
	// To names a sibling stage, a terminal, item_done or item_failed.
	To string
	// Max bounds the passes over the edge. Zero sets no bound.
	Max int
	// Retry says that the edge refuses the work of To, an earlier agent stage or list.
	Retry bool
	// Items yields the keys of the list's items to refuse. Nil refuses all of them.
	Items *expr.Expr
}

// Skip says when a stage does not apply.
type Skip struct {
	When   *expr.Expr
	Reason string
	To     string
}

// Requirement is a check that a stage's evidence must pass.
type Requirement struct {
	Check *expr.Expr
	// Message may be empty.
	Message string
}

// Artifact is a file that work leaves in its output folder.
type Artifact struct {
	Name string
	// Path is relative to the output folder, and stays within it.
	Path string
}

// Tool is something that a worker may do.
type Tool string

// The tools.
const (
	ToolRead  Tool = "read"
	ToolWrite Tool = "write"
	ToolShell Tool = "shell"
	ToolWeb   Tool = "web"
)

// Agent describes a dispatch.
type Agent struct {
	Role string
	// Prompt holds the text, also when it came from prompt_file.
	Prompt string
	Tools  []Tool
	// Provider yields a provider's name, or "" for the run's. It may be nil.
	Provider *expr.Value
	Model    string
	// Command pins the stage to a command of its own.
	Command string
	// Write yields patterns that narrow the run's authority. It may be nil.
	Write *expr.Value
	// Context yields any JSON for the worker. It may be nil.
	Context *expr.Value
	// Returns may be nil.
	Returns *schema.Schema
	// Certifies is the outcome with which an audit vouches for the commit that it was given. It may be empty.
	Certifies string
	// ProjectConversation continues this role's conversation from earlier runs on the repository.
	ProjectConversation bool
	// Recap is how many finished items of its list the worker is told about.
	Recap int
}

// Use describes a built-in action.
type Use struct {
	Action string
	// With yields a map. It is always set.
	With *expr.Value
	// From is set on combine: the id of the sibling list whose items it combines.
	// It is empty inside an item, where combine merges that item with the head.
	From string
	Traits
	// Poll may be nil.
	Poll *Poll
}

// ForEach describes the items of a list.
type ForEach struct {
	// In yields the list.
	In *expr.Value
	// Input names the input that In is, if it is nothing more.
	Input string
	// Key yields an item's key. When nil, a string or a number is its own key, and anything else has its position.
	Key *expr.Expr
	// After yields the keys that an item waits for. It may be nil.
	After *expr.Expr
	// Parallel yields how many items run at once. It is always set.
	Parallel *expr.Value
	// Paths yields the paths that an item works on. Items whose paths overlap do not run at once. It may be nil.
	Paths *expr.Expr
	// HaltOnFailure yields whether no item starts once one has failed. It may be nil.
	HaltOnFailure *expr.Value
}

// Fork describes a decision point.
type Fork struct {
	// Question is the expression's text when Asks, which may be nil, yields the question.
	Question string
	Asks     *expr.Value
	// Policy guides the operator.
	Policy  string
	Options []Option
	Rules   []Rule
	// Otherwise is ByOperator or ByHuman.
	Otherwise Oversight
	// Expires is zero when the profile's applies, or when ExpiresAfter yields it as text.
	Expires      time.Duration
	ExpiresAfter *expr.Value
}

// Option is one choice at a fork.
type Option struct {
	Name string
	// Label and Description may be empty.
	Label        string
	Description  string
	Irreversible bool
	// Widens yields a map with any of write, spend and deliver, as Profile.Authority does. It may be nil.
	Widens *expr.Value
}

// Rule decides a fork when its condition holds.
type Rule struct {
	When   *expr.Expr
	Choose string
}

// ControlFork names one of the decision points that belong to the core.
type ControlFork string

// The control forks.
const (
	ResultInvalid       ControlFork = "result_invalid"
	EvidenceRefused     ControlFork = "evidence_refused"
	RetryUnchanged      ControlFork = "retry_unchanged"
	RetriesExhausted    ControlFork = "retries_exhausted"
	PrerequisiteMissing ControlFork = "prerequisite_missing"
	ProviderUnavailable ControlFork = "provider_unavailable"
	SpendExceeded       ControlFork = "spend_exceeded"
	ScopeExpansion      ControlFork = "scope_expansion"
)

// ControlForks lists all eight.
func ControlForks() []ControlFork {
	return []ControlFork{
		ResultInvalid, EvidenceRefused, RetryUnchanged, RetriesExhausted,
		PrerequisiteMissing, ProviderUnavailable, SpendExceeded, ScopeExpansion,
	}
}

// Oversight is who decides a fork.
type Oversight string

// The kinds of oversight, loosest first.
const (
	ByRule     Oversight = "rule"
	ByOperator Oversight = "operator"
	ByHuman    Oversight = "human"
	// Stop is for control forks only: nobody is asked, and the run ends in elevated.
	Stop Oversight = "stop"
)
