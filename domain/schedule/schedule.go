// Package schedule says what a schedule is, and what became of its firings.
package schedule

import (
	"encoding/json"
	"fmt"
	"regexp"
	"time"

	"chassis/domain"
)

// Schedule starts runs of one profile on a registered repository.
type Schedule struct {
	Name       string `json:"name"`
	Repository string `json:"repository"`
	Profile    string `json:"profile"`
	Ref        string `json:"ref"`
	Provider   string `json:"provider"`
	// Inputs is an object of those that were given. The others take their defaults at each firing.
	Inputs    json.RawMessage `json:"inputs"`
	Cron      string          `json:"cron"`
	Zone      string          `json:"zone"`
	CreatedBy string          `json:"created_by"`
	CreatedAt time.Time       `json:"created_at"`
	// While PausedBy is set, NextAt is zero.
	PausedBy string    `json:"paused_by,omitempty"`
	NextAt   time.Time `json:"next_at,omitzero"`
	// Firings holds the last ones, newest first.
	Firings domain.List[Firing] `json:"firings"`
}

// Outcome is what became of a firing.
type Outcome string

// Only Started has a run.
const (
	Started Outcome = "started"
	// Skipped found an earlier run in its way.
	Skipped Outcome = "skipped"
	// Missed was seen too late.
	Missed Outcome = "missed"
	// Refused asked for a run that could not start.
	Refused Outcome = "refused"
)

// Firing is one occasion for a run.
type Firing struct {
	// ID is the id of its run, whether or not that started.
	ID string    `json:"id"`
	At time.Time `json:"at"`
	// By names whoever fired the schedule by hand.
	By      string  `json:"by,omitempty"`
	Outcome Outcome `json:"outcome"`
	Reason  string  `json:"reason,omitempty"`
}

var name = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]{0,38}[a-z0-9])?$`)

// CheckName refuses a name that could not begin a run's id.
func CheckName(text string) error {
	if !name.MatchString(text) {
		return domain.Refuse(domain.Invalid, "%q cannot name a schedule.", domain.Clip(text, 100)).
			Then("Use up to 40 small letters and digits, with hyphens between them.")
	}
	return nil
}

// Firing returns the firing at a time, which has the same id on every node.
// One by hand has the seconds in its id, so it never takes a timed one's place.
func (s Schedule) Firing(at time.Time, by string) Firing {
	layout := "20060102-1504"
	if by != "" {
		layout += "05"
	}
	return Firing{ID: s.Name + "-" + at.UTC().Format(layout), At: at.UTC(), By: by}
}

// Starter is who the log says has started a firing's run.
func (s Schedule) Starter(f Firing) string {
	if f.By != "" {
		return fmt.Sprintf("schedule %s (made by %s, fired by %s)", s.Name, s.CreatedBy, f.By)
	}
	return fmt.Sprintf("schedule %s (made by %s)", s.Name, s.CreatedBy)
}
