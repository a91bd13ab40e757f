package main

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"chassis/domain"
	"chassis/domain/config"
	"chassis/domain/surface"
	"chassis/domain/surface/finding"
	"chassis/runner/catalog"
	"chassis/runner/perform"
	"chassis/runner/surface/clone"
	"chassis/runner/surface/migrate"
	"chassis/runner/surface/production"
)

// surfaces is where a command's two surfaces come from, and then the surfaces.
type surfaces struct {
	root, migrations, format, where string
	timeout                         time.Duration
	config                          *config.Config

	clone, production *surface.Snapshot
	build             *finding.Build
}

func (s *surfaces) addFlags(cmd *cobra.Command, clones bool) {
	flags := cmd.Flags()
	if clones {
		flags.StringVar(&s.migrations, "migrations", "", "the `folder` of migrations")
		flags.StringVar(&s.format, "migrations-format", "", "their `format`, if it is not recognised: "+strings.Join(migrate.Formats(), ", "))
	}
	flags.StringVar(&s.where, "production", "", "production's `URL`, or a snapshot's file")
	flags.StringVar(&s.root, "repo", ".", "the `folder` whose configuration gives the defaults")
	flags.DurationVar(&s.timeout, "timeout", 30*time.Minute, "the longest `time` that it may all take")
}

// configure fills in what the flags leave out.
func (s *surfaces) configure() (err error) {
	if s.root, err = configuredRoot(s.root); err != nil {
		return err
	}
	if s.config, _, err = catalog.Config(catalog.Dir(s.root)); err != nil {
		return err
	}
	database := &s.config.Database
	if s.migrations != "" {
		database.Clone.Migrate = ""
	}
	if s.migrations == "" && database.Migrations != "" {
		s.migrations = nearby(filepath.Join(s.root, database.Migrations))
	}
	if full, _ := filepath.Abs(s.migrations); s.migrations == "" || full == filepath.Join(s.root, database.Migrations) {
		s.format = cmp.Or(s.format, database.Format)
	}
	if database.Production.Snapshot != "" {
		s.where = cmp.Or(s.where, nearby(filepath.Join(s.root, database.Production.Snapshot)))
	}
	s.where = cmp.Or(s.where, os.Getenv(database.Production.Variable()))
	return nil
}

// configuredRoot returns the nearest folder, from start upwards, that has a configuration or is a repository's root.
func configuredRoot(start string) (string, error) {
	start, err := filepath.Abs(start)
	if info, statErr := os.Stat(start); err != nil || statErr != nil || !info.IsDir() {
		return "", domain.Refuse(domain.NotFound, "There is no folder %s.", start).Then("Check --repo.")
	}
	for dir := start; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		// In a folder that all may write, such as /tmp, anyone could have left a configuration.
		if dir != start && openToAll(dir) {
			break
		}
		for _, mark := range []string{config.Path, ".git"} {
			if _, err := os.Stat(filepath.Join(dir, mark)); err == nil {
				return dir, nil
			}
		}
	}
	return start, nil
}

func openToAll(dir string) bool {
	info, err := os.Stat(dir)
	return err != nil || info.Mode()&0o002 != 0
}

// nearby shortens a full path to one from the working folder.
func nearby(path string) string {
	here, _ := os.Getwd() // without it, the full path stays
	if short, err := filepath.Rel(here, path); err == nil {
		return short
	}
	return path
}

func placeOf(path string) (migrate.Place, error) {
	full, err := filepath.Abs(path)
	return migrate.Place{FS: os.DirFS("/"), Path: cmp.Or(strings.TrimPrefix(full, "/"), "."), Shown: path}, err
}

// load reads production and builds the clone. Unless both are needed, one that is not named is left out.
func (s *surfaces) load(ctx context.Context, both bool) error {
	named := s.migrations != "" || s.config.Database.Clone.Migrate != ""
	if !named && (both || s.where == "") {
		return domain.Refuse(domain.Invalid, "No migrations are named.").Then("Give --migrations FOLDER, or set database.migrations in %s.", config.Path)
	}
	if both || s.where != "" {
		if err := s.loadProduction(ctx); err != nil {
			return err
		}
	}
	if !named {
		return nil
	}
	return s.loadClone(ctx)
}

func (s *surfaces) loadProduction(ctx context.Context) (err error) {
	if s.where == "" {
		return domain.Refuse(domain.Invalid, "Production is not named.").
			Then("Set %s to its URL, or give --production a URL or a snapshot's file.", s.config.Database.Production.Variable())
	}
	s.production, err = production.Read(ctx, s.where)
	return err
}

func (s *surfaces) loadClone(ctx context.Context) error {
	dir, err := home()
	if err != nil {
		return err
	}
	var hide []string
	if address := os.Getenv("CHASSIS_DATABASE_URL"); address != "" {
		hide = socketsToHide(address)
	}
	// Under this name, the URL from the flag is withheld from commands like any other production's.
	environ := append(os.Environ(), config.ProductionVariable+"__GIVEN="+s.where)
	options, source, err := perform.Standalone(dir, environ, hide).LocalClone(s.root, s.config)
	if err != nil {
		return err
	}
	options.Production, options.ProductionURL, source.Format = s.production, production.URL(s.where), s.format
	if source.Migrations, err = placeOf(s.migrations); err != nil {
		return err
	}
	built, err := clone.Build(ctx, options, source)
	if err != nil {
		return err
	}
	s.clone, s.build = built.Snapshot, &built.Report
	if failure := built.Report.Failure; failure != nil {
		refusal := domain.Refuse(domain.Invalid, "The clone was not built: %s", failure)
		if len(built.Report.Incomplete) > 0 {
			return refusal.Then("\nThe cause may be that the clone is incomplete:\n%s", strings.Join(built.Report.Incomplete, "\n"))
		}
		return refusal
	}
	return nil
}
