package main

import (
	"errors"
	"os"
	"os/exec"

	"chassis/domain"
	"chassis/programs"
	"chassis/runner/doctor"
)

func missingPrograms() []programs.Program {
	return doctor.Missing(os.Getenv("CHASSIS_DATABASE_URL") == "")
}

// withAllMissing spares whoever lacks several programs from learning of them one refusal at a time.
func withAllMissing(err error) error {
	refusal, ok := errors.AsType[*domain.Refusal](err)
	if !ok || refusal.Code != domain.Unavailable || throughServer() {
		return err
	}
	missing := missingPrograms()
	if len(missing) < 2 {
		return err
	}
	return refusal.Then("%s\nIn all, this machine lacks %s. This installs them:\n  %s", refusal.Remedy, programs.Titles(missing), programs.Command(missing...))
}

// requireDemoPrograms refuses unless the demo has all that it runs. Its production database is always a local one.
func (a *app) requireDemoPrograms() error {
	missing, why := doctor.Missing(true), ""
	if _, err := exec.LookPath("go"); err != nil {
		missing, why = append(missing, programs.Go), " Go is only for the tests of its sample."
	}
	if len(missing) == 0 {
		return nil
	}
	a.fail(domain.Refuse(domain.Unavailable, "The demo needs %s, which this machine lacks.%s", programs.Titles(missing), why).
		Then("Run this, and try again:\n  %s", programs.Command(missing...)))
	return exitStatus(exitRefused)
}
