// Package doctor checks that a machine and a repository have all that a run needs.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"chassis/domain"
	"chassis/runner/perform"
)

// Status is how a check came out.
type Status string

// Only a failure keeps a run from going ahead.
const (
	OK      Status = "ok"
	Warning Status = "warning"
	Failure Status = "failure"
)

// Finding is the result of one check.
type Finding struct {
	Check  string `json:"check"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
	// Remedy is set unless the status is OK.
	Remedy string `json:"remedy,omitempty"`
	// Output is the end of what a failing command printed, or further lines that explain.
	Output string `json:"output,omitempty"`
}

// Options says what to examine.
type Options struct {
	// Repository is any folder within it. Provider is checked besides those that the configuration names.
	Repository, Provider string
	// Home, Environ and Hide are those that a run's work would get.
	Home    string
	Environ []string
	Hide    []string
	// Database opens the database, and says which it is.
	Database func(context.Context) (string, error)
	// SwitchesOff is called if Database succeeded. It fails when something would have a run refused.
	SwitchesOff func(context.Context) ([]string, error)
	// Site is called after Database, also when that failed.
	Site func(context.Context) (Site, error)
}

// examination is one pass through the checks.
type examination struct {
	Options
	performer *perform.Performer
	found     func(Finding)
}

// Examine runs every check, and calls found as each ends. It creates no run and spends nothing.
func Examine(ctx context.Context, o Options, found func(Finding)) {
	e := &examination{Options: o, performer: perform.Standalone(o.Home, o.Environ, o.Hide), found: found}
	defer e.performer.Close()
	e.git(ctx)
	repository := e.repository(ctx)
	c, valid := e.configuration(repository)
	e.profiles(repository)
	e.database(ctx)
	e.phone(ctx)
	hasRoom := e.disk(c)
	confines := e.sandbox(ctx)
	e.providers(ctx, c)
	switch {
	case repository.Commit == "":
		e.skipCheckout("repository")
	case !valid:
		e.skipCheckout("configuration")
	case !hasRoom:
		e.skipCheckout("disk")
	case !confines:
		e.skipCheckout("sandbox")
	default:
		e.rehearse(ctx, repository, c)
	}
}

func (e *examination) ok(check, format string, args ...any) {
	e.report(Finding{Check: check, Status: OK, Detail: fmt.Sprintf(format, args...)})
}

func (e *examination) warn(check, detail, remedy string) {
	e.report(Finding{Check: check, Status: Warning, Detail: detail, Remedy: remedy})
}

func (e *examination) skipCheckout(failed string) {
	e.warn("checkout", "Set-up, services and tests were not tried.", "Put the "+failed+" right, and run chassis doctor again.")
}

// failure describes an error. The remedy applies unless the error has one of its own.
func failure(check string, err error, remedy string) Finding {
	f := Finding{Check: check, Status: Failure, Detail: err.Error(), Remedy: remedy}
	if refusal, ok := errors.AsType[*domain.Refusal](err); ok && refusal.Remedy != "" {
		f.Detail, f.Remedy = refusal.Reason, refusal.Remedy
	}
	f.Detail, f.Output, _ = strings.Cut(strings.TrimSpace(f.Detail), "\n")
	return f
}

// passed reports an error as a failure.
func (e *examination) passed(check string, err error, remedy string) bool {
	if err != nil {
		e.report(failure(check, err, remedy))
	}
	return err == nil
}

func (e *examination) report(f Finding) {
	for _, text := range []*string{&f.Detail, &f.Remedy, &f.Output} {
		*text = domain.Printable(string(e.performer.Redact([]byte(*text))))
	}
	e.found(f)
}
