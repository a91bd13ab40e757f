package main

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"chassis/domain"
	"chassis/runner"
	"chassis/runner/backup"
)

// backedUp is the JSON of backup, and the start of restore's.
type backedUp struct {
	File    string    `json:"file"`
	Schema  int       `json:"database_schema"`
	TakenAt time.Time `json:"taken_at"`
	// NeedsSecretKey says that there are channels, which open only with a key that is not in the file.
	NeedsSecretKey bool `json:"needs_secret_key"`
}

func describeBackup(file string, m backup.Manifest) backedUp {
	return backedUp{File: file, Schema: m.Schema, TakenAt: m.TakenAt, NeedsSecretKey: m.Rows("channels") > 0}
}

func (a *app) backupCommand() *cobra.Command {
	var replace bool
	cmd := command("backup FILE", "Save the whole database as a .zip file, while runs go on", func(cmd *cobra.Command, args []string) error {
		ctx, file := cmd.Context(), args[0]
		if err := checkOutput(file, replace); err != nil {
			return err
		}
		// Opening migrates, so it is done only where a token must be checked.
		if os.Getenv("CHASSIS_TOKEN") != "" {
			if _, err := a.openAs(ctx, domain.Admin); err != nil {
				return err
			}
		}
		at, err := a.locate(ctx)
		if err != nil {
			return err
		}
		var m backup.Manifest
		err = writeWhole(file, func(to io.Writer) (err error) {
			m, err = backup.Write(ctx, cmp.Or(at.direct, at.address), to)
			return err
		})
		if err != nil {
			return err
		}
		saved := describeBackup(file, m)
		err = a.result(struct {
			backedUp
			Runs int64 `json:"runs"`
		}{saved, m.Rows("runs")}, "Backed up %s and %s to %s.", domain.Plural(m.Rows("runs"), "run"), domain.Plural(m.Rows("users"), "user"), file)
		if saved.NeedsSecretKey {
			a.say("The channels need the secret key, which is not in it. Keep secret.key from the data folder, or CHASSIS_SECRET_KEY, somewhere else.")
		}
		return err
	})
	cmd.Flags().BoolVar(&replace, "replace", false, "replace FILE if it exists, once the new backup is whole")
	return cmd
}

func (a *app) restoreCommand() *cobra.Command {
	return command("restore FILE", "Fill an empty database from a backup, and verify every run; exit 1 if one is broken", func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		m, err := a.restore(ctx, args[0])
		if err != nil {
			return err
		}
		a.say("Restored the backup of %s. Verifying %s.", m.TakenAt.Local().Format("2006-01-02 15:04 MST"), domain.Plural(m.Rows("runs"), "run"))
		if err := a.open(ctx); err != nil {
			return err
		}
		runs, err := a.runner.AfterRestore(ctx)
		if err != nil {
			return err
		}
		return a.reportRestore(describeBackup(args[0], m), runs)
	})
}

func (a *app) restore(ctx context.Context, name string) (backup.Manifest, error) {
	info, err := os.Stat(name)
	if err == nil && !info.Mode().IsRegular() {
		return backup.Manifest{}, domain.Refuse(domain.Invalid, "%s is not a plain file.", name).Then("Give the file that chassis backup wrote.")
	}
	var file *os.File
	if err == nil {
		file, err = os.Open(name)
	}
	if err != nil {
		return backup.Manifest{}, domain.Refuse(domain.Invalid, "%s cannot be read: %v.", name, errors.Unwrap(err)).Then("Give the file that chassis backup wrote.")
	}
	defer file.Close()
	saved, err := backup.Open(ctx, file, info.Size())
	if err != nil {
		return backup.Manifest{}, err
	}
	at, err := a.locate(ctx)
	if err != nil {
		return backup.Manifest{}, err
	}
	return saved.Manifest, saved.Restore(ctx, cmp.Or(at.direct, at.address))
}

func (a *app) reportRestore(saved backedUp, runs runner.Restored) error {
	for _, verdict := range runs.Broken {
		a.say("Broken: %s. %s", verdict.Run, verdict.Problem)
	}
	err := a.result(struct {
		backedUp
		runner.Restored
	}{saved, runs}, "Verified %d of %s.", runs.Runs-len(runs.Broken), domain.Plural(runs.Runs, "run"))
	if len(runs.Open) > 0 {
		a.say("Still open: %s. Cancel any that went on after the backup, or its work is done again.", domain.Clip(strings.Join(runs.Open, ", "), 500))
	}
	if saved.NeedsSecretKey {
		a.say("The channels need their secret key: put secret.key into the data folder, or set CHASSIS_SECRET_KEY.")
	}
	a.say("No run, schedule or notification goes on until chassis switch on work. Stop the old installation before that.")
	if err == nil && len(runs.Broken) > 0 {
		return exitStatus(exitNo)
	}
	return err
}
