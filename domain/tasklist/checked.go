package tasklist

// The actions that check a task.
const (
	ReadyAction  = "task_ready"
	ChecksAction = "task_checks"
)

// AlreadySatisfied is the outcome of checks that all passed before the work too.
const AlreadySatisfied = "already_satisfied"

// Checked is the result of those actions.
type Checked struct {
	Outcome  string   `json:"outcome"`
	Problems []string `json:"problems"`
	Checks   []Check  `json:"checks,omitempty"`
}

// Check is one required artifact that was looked for, or one command that was run.
type Check struct {
	Artifact string `json:"artifact,omitempty"`
	// Criterion is set when the command is one that was proposed for it.
	Criterion string `json:"criterion,omitempty"`
	Command   string `json:"command,omitempty"`
	Observed
	// Before is the same check on the commit from before the work, if that was looked at.
	Before *Observed `json:"before,omitempty"`
}

// Observed is how a check went on one commit.
type Observed struct {
	Passed bool `json:"passed"`
	// Ending says how a command ended, and Output is the start and the end of what it printed.
	Ending string `json:"ending,omitempty"`
	Output string `json:"output,omitempty"`
}
