package main

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"chassis/domain"
	"chassis/programs"
	"chassis/runner/doctor"
)

type diagnosis struct {
	// OK says that no check failed.
	OK     bool             `json:"ok"`
	Checks []doctor.Finding `json:"checks"`
	// Install is the one command that installs all the programs that are missing.
	Install string `json:"install,omitempty"`
}

func (a *app) doctorCommand() *cobra.Command {
	o := doctor.Options{Environ: os.Environ(), Database: a.tryDatabase, SwitchesOff: a.switchesOff, Site: a.site}
	cmd := command("doctor", "Check that everything a run needs is there", func(cmd *cobra.Command, _ []string) (err error) {
		ctx := cmd.Context()
		if o.Home, err = home(); err != nil {
			return err
		}
		if address := os.Getenv("CHASSIS_DATABASE_URL"); address != "" {
			o.Hide = socketsToHide(address)
		}
		var found diagnosis
		counts := map[doctor.Status]int{}
		doctor.Examine(ctx, o, func(f doctor.Finding) {
			if ctx.Err() == nil {
				found.Checks = append(found.Checks, f)
				counts[f.Status]++
				a.sayFinding(f)
			}
		})
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		verdict := "A run cannot go ahead"
		if found.OK = counts[doctor.Failure] == 0; found.OK {
			verdict = "A run can go ahead"
		}
		a.say("")
		if missing := missingPrograms(); len(missing) > 0 {
			found.Install = programs.Command(missing...)
			a.say("To install %s: %s", programs.Titles(missing), found.Install)
		}
		err = a.result(found, "%s: %s, %s.", verdict, domain.Plural(counts[doctor.Failure], "failure"), domain.Plural(counts[doctor.Warning], "warning"))
		if err == nil && !found.OK {
			return exitStatus(exitNo)
		}
		return err
	})
	cmd.Flags().StringVar(&o.Repository, "repo", ".", "the repository's `folder`")
	cmd.Flags().StringVar(&o.Provider, "provider", "", "the provider that a run would be given, as `NAME`")
	a.tls.addFlags(cmd)
	return cmd
}

func (a *app) tryDatabase(ctx context.Context) (string, error) {
	if os.Getenv("CHASSIS_DATABASE_URL") != "" {
		return "The Postgres at CHASSIS_DATABASE_URL", a.open(ctx)
	}
	return "The embedded Postgres", a.open(ctx)
}

// switchesOff looks the runner up when it is called, since tryDatabase makes it.
func (a *app) switchesOff(ctx context.Context) ([]string, error) {
	return a.runner.SwitchesAtStart(ctx)
}

func (a *app) sayFinding(f doctor.Finding) {
	const indent = "         "
	colour := map[doctor.Status]string{doctor.OK: green, doctor.Warning: yellow, doctor.Failure: red}[f.Status]
	fmt.Fprintf(a.people(), "%s  %s\n", a.paint(colour, fmt.Sprintf("%-7s", f.Status)), domain.OneLine(f.Check+": "+f.Detail))
	for line := range strings.Lines(f.Output) {
		a.say("%s| %s", indent, strings.TrimSuffix(line, "\n"))
	}
	if f.Remedy != "" {
		a.say("%s%s", indent, f.Remedy)
	}
}
