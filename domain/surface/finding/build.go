// Package finding holds the results of the actions on surfaces, and the rules
// that decide them. Pages read them from a run's log and evidence.
package finding

import (
	"fmt"

	"chassis/domain"
	"chassis/domain/surface"
)

// The kinds under which a run keeps this evidence.
const (
	SnapshotEvidence = "snapshot"
	ReportEvidence   = "surfaces"
)

// The outcomes of the actions.
const (
	Built       = "built"
	Failed      = "failed"
	Incomplete  = "incomplete"
	Captured    = "captured"
	Unavailable = "unavailable"
	Same        = "same"
	Drift       = "drift"
	Passed      = "passed"
)

// Surfaces addresses the evidence behind a result: two snapshots and a Report.
type Surfaces struct {
	Clone      domain.Digest `json:"clone,omitempty"`
	Production domain.Digest `json:"production,omitempty"`
	Report     domain.Digest `json:"report,omitempty"`
}

// Head is what every result has.
type Head struct {
	Outcome  string   `json:"outcome"`
	Surfaces Surfaces `json:"surfaces"`
}

// Build is the result of clone_build.
type Build struct {
	Head
	// Format is that of the migrations, or "command" when the project's own applied them.
	Format     string `json:"format"`
	Migrations int    `json:"migrations"`
	// Postgres is the clone's major version.
	Postgres int                 `json:"postgres"`
	Supplied Supplied            `json:"supplied"`
	Notes    domain.List[string] `json:"notes"`
	// Incomplete says what the clone lacks.
	Incomplete domain.List[string] `json:"incomplete"`
	Failure    *Failure            `json:"failure,omitempty"`
}

// Supplied is a surface.Setup whose lists are always there.
type Supplied struct {
	Roles   domain.List[string] `json:"roles"`
	Objects domain.List[string] `json:"objects"`
}

// SuppliedTo lists what a clone was given, as far as a result has room.
func SuppliedTo(clone *surface.Snapshot) Supplied {
	return Supplied{first(clone.Setup.Roles), first(clone.Setup.Objects)}
}

// Failure is why the migrations did not run to their end. File is empty when no one line is at fault.
type Failure struct {
	File    string `json:"file,omitempty"`
	Line    int    `json:"line,omitempty"`
	Message string `json:"message"`
}

func (f Failure) String() string {
	if f.File == "" {
		return f.Message
	}
	return fmt.Sprintf("%s:%d: %s", f.File, f.Line, f.Message)
}

// Capture is the result of production_capture. It is the same for as long as production is.
type Capture struct {
	Head
	Postgres int `json:"postgres"`
	// Reason says why production is unavailable.
	Reason string `json:"reason,omitempty"`
}

// kindMigration is the gap in a clone that some migration could not be applied to.
const kindMigration surface.Kind = "migration"

// MarkIncomplete has a clone's snapshot carry what it lacks, so that no later reader takes it for whole.
func MarkIncomplete(clone *surface.Snapshot, reasons []string) {
	for _, reason := range reasons {
		clone.NotCompared = append(clone.NotCompared, surface.Gap{Kind: kindMigration, Reason: reason, Unreadable: true})
	}
	clone.Sort()
}
