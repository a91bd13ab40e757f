package main

import (
	"cmp"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"chassis/domain"
	"chassis/domain/profile"
	"chassis/domain/rehearsal"
	"chassis/domain/runlog"
	"chassis/runner/catalog"
)

func (a *app) rehearseCommand() *cobra.Command {
	var script string
	cmd := onProfiles("rehearse PROFILE", "Walk a profile with scripted outcomes and no model, and list the routes never taken", func(repository catalog.Dir, args []string) error {
		loaded, err := catalog.Find(args[0], repository)
		if err != nil {
			return err
		}
		report, err := rehearse(loaded, script, repository)
		if err != nil {
			return err
		}
		if a.json {
			err = a.printJSON(report)
		} else {
			a.sayRehearsal(report)
		}
		if err == nil && !report.OK {
			return exitStatus(exitNo)
		}
		return err
	})
	cmd.Flags().StringVar(&script, "script", "", "a YAML `file` of scenarios; without one, every outcome is tried")
	return cmd
}

func rehearse(loaded catalog.Loaded, file string, repository catalog.Dir) (rehearsal.Report, error) {
	if file == "" {
		return rehearsal.Explore(loaded.Source)
	}
	content, err := readScript(file)
	if err != nil {
		return rehearsal.Report{}, domain.Refuse(domain.NotFound, "The script %s cannot be read: %v.", file, errors.Unwrap(err)).
			Then("Give the path of a YAML file. chassis profile new writes an example.")
	}
	config, _, err := catalog.Config(repository)
	if err != nil {
		return rehearsal.Report{}, err
	}
	script, err := rehearsal.ParseScript(file, content, loaded.Profile, config)
	if err != nil {
		return rehearsal.Report{}, err
	}
	return rehearsal.Play(loaded.Source, script)
}

// readScript reads enough of a file for the parser to say that it is too large.
func readScript(name string) ([]byte, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, 2*profile.MaxInputBytes))
}

func (a *app) sayRehearsal(r rehearsal.Report) {
	a.say("Scripted rehearsal of %s: no model is asked, no command runs and nothing is changed.", r.Profile)
	failed := 0
	for _, walk := range r.Scenarios {
		if a.sayWalk(walk); !walk.OK {
			failed++
		}
	}
	a.say("")
	if x := r.Exploration; x != nil {
		a.say("With no script, each outcome of each stage was tried.")
		a.say("Conditions that read inputs, the configuration or results were assumed to go either way; --json lists them.")
		if x.Cut {
			a.say("The search stopped at its limit of %d events, so more may be reachable.", x.Events)
		}
		reached := []string{}
		for _, route := range r.Taken {
			if route.Stage == "" {
				reached = append(reached, route.To)
			}
		}
		a.say("Terminals reached: %s.", cmp.Or(strings.Join(reached, ", "), "none"))
	} else {
		a.say("%d of %s went as expected.", len(r.Scenarios)-failed, domain.Plural(len(r.Scenarios), "scenario"))
	}
	a.say("%d of %s taken.", len(r.Taken), domain.Plural(len(r.Taken)+len(r.NeverTaken), "route"))
	if len(r.NeverTaken) > 0 {
		a.say("Never taken:")
	}
	for _, route := range r.NeverTaken {
		a.say("  %s", route)
	}
}

func (a *app) sayWalk(walk rehearsal.Walk) {
	a.say("")
	a.say("Scenario: %s", walk.Name)
	width := 0
	for _, step := range walk.Steps {
		width = max(width, len(runlog.Place(step.Stage, step.Item)))
	}
	for _, step := range walk.Steps {
		a.say("  %-*s  %s", width, runlog.Place(step.Stage, step.Item), step.Happened())
		for _, reason := range step.Reasons {
			a.say("  %-*s    %s", width, "", reason)
		}
	}
	if len(walk.Assumed) > 0 {
		a.say("  Assumed, for lack of data:")
	}
	for _, assumed := range walk.Assumed {
		a.say("    %s: %s", strings.TrimSpace(assumed.Stage+" "+assumed.Of), assumed.As)
	}
	if walk.OK {
		a.say("  It ended in %s, as expected.", walk.Expect)
	}
	for _, problem := range walk.Problems {
		a.say("  FAILED: %s", problem)
	}
}
