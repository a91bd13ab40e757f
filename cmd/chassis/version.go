package main

import (
	"cmp"
	"runtime"
	"strconv"

	"github.com/spf13/cobra"

	"chassis/domain/profile"
	"chassis/domain/reducer"
	"chassis/migrations"
	"chassis/runner/archive"
	"chassis/runner/backup"
	"chassis/runner/release"
)

// versions are the build's own, and those of everything that it stores or reads.
type versions struct {
	Version        string `json:"version"`
	Commit         string `json:"commit"`
	Go             string `json:"go"`
	Platform       string `json:"platform"`
	DatabaseSchema int    `json:"database_schema"`
	ProfileFormat  int    `json:"profile_format"`
	ArchiveFormat  int    `json:"archive_format"`
	BackupFormat   int    `json:"backup_format"`
	ReducerRules   int    `json:"reducer_rules"`
}

func (a *app) versionCommand() *cobra.Command {
	return command("version", "Print the version of this build, and of its formats", func(*cobra.Command, []string) error { return a.printVersions() })
}

// addVersionFlag makes chassis --version the same as chassis version.
func (a *app) addVersionFlag(root *cobra.Command) {
	wanted := root.Flags().Bool("version", false, "print the version")
	root.RunE = func(cmd *cobra.Command, _ []string) error {
		if *wanted {
			return a.printVersions()
		}
		return cmd.Help()
	}
}

func (a *app) printVersions() error {
	v := versions{
		Version: release.Version(), Commit: release.Commit(), Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH,
		DatabaseSchema: migrations.Version(), ProfileFormat: profile.FormatVersion, ArchiveFormat: archive.FormatVersion, ReducerRules: reducer.Rules,
		BackupFormat: backup.FormatVersion,
	}
	if a.json {
		return a.printJSON(v)
	}
	a.say("chassis %s", v.Version)
	return a.table([][]string{
		{"Commit", cmp.Or(v.Commit, "unknown")},
		{"Built with", v.Go + " for " + v.Platform},
		{"Database schema", strconv.Itoa(v.DatabaseSchema)},
		{"Profile format", strconv.Itoa(v.ProfileFormat)},
		{"Archive format", strconv.Itoa(v.ArchiveFormat)},
		{"Backup format", strconv.Itoa(v.BackupFormat)},
		{"Reducer's rules", strconv.Itoa(v.ReducerRules)},
	})
}
