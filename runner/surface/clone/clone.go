// Package clone builds the database that the migrations intend, in a disposable
// cluster inside the sandbox. A worker may have written the SQL.
package clone

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"chassis/domain"
	"chassis/domain/surface"
	"chassis/domain/surface/finding"
	"chassis/runner/process"
	"chassis/runner/sandbox"
	"chassis/runner/surface/capture"
	"chassis/runner/surface/migrate"
)

// Options describes the machine, and what is known of production.
type Options struct {
	Sandbox *sandbox.Sandbox
	// Hide lists what the server must not see, besides the user's home and credentials.
	Hide []string
	// Production, if not nil, decides the version and the names of the database and its superuser.
	Production *surface.Snapshot
	// ProductionURL, if known, is kept clear of. It is never connected to.
	ProductionURL string
	// Command, if set, provides the database in place of an installed PostgreSQL.
	Command string
}

// Source is one version of the repository.
type Source struct {
	// Migrations is read in the given Format, unless Migrate names the command that applies them.
	Migrations      migrate.Place
	Format, Migrate string
	Setup           []migrate.Place
	// Project is called when one of the repository's own commands is to run.
	Project func() (Project, error)
}

// Clone is a database built from migrations.
type Clone struct {
	Options
	Report finding.Build
	// Snapshot is nil when the migrations did not run to their end.
	Snapshot *surface.Snapshot

	folder *folder
	// ended is closed, and exit set, when the command that provides the database has ended.
	stop   func()
	ended  <-chan struct{}
	exit   process.Exit
	output *process.Capture

	address address
	admin   *pgconn.PgConn

	set        migrate.Set
	afterSetup *surface.Snapshot
	// supplied lists the roles made on demand, and wanted is one that clone.migrate missed.
	supplied []string
	wanted   string
	// deploying allows only the roles that production has to be supplied.
	deploying bool
}

// Build builds a clone, captures it and throws it away. Migrations that fail or
// are not all there are told in its Report. An error means that it could not try.
func Build(ctx context.Context, o Options, source Source) (*Clone, error) {
	c, err := open(ctx, o, source)
	c.close()
	return c, err
}

// maxRestarts bounds the roles that are supplied to clone.migrate.
const maxRestarts = 25

// open builds a clone and leaves it running. It must be closed, also after an error.
func open(ctx context.Context, o Options, source Source) (*Clone, error) {
	// A project's own command may not survive a failure, so each role that it misses costs a new start.
	for roles := []string{}; ; {
		c := &Clone{Options: o, output: process.NewCapture(maxOutput)}
		err := c.settle(ctx, c.build(ctx, source, roles))
		if err != nil || c.wanted == "" || slices.Contains(roles, c.wanted) || len(roles) == maxRestarts {
			return c, err
		}
		c.close()
		roles = append(roles, c.wanted)
	}
}

// unusable is a folder of migrations that cannot be read.
type unusable struct{ error }

// settle turns what is the migrations' fault into the report's outcome.
func (c *Clone) settle(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if wrong, ok := errors.AsType[*migrate.Error](err); ok {
		c.Report.Failure = &finding.Failure{File: wrong.File, Line: wrong.Line, Message: wrong.Message}
	} else if errors.As(err, &unusable{}) {
		c.Report.Failure = &finding.Failure{Message: err.Error()}
	} else if err != nil {
		return err
	}
	switch {
	case len(c.Report.Incomplete) > 0:
		c.Report.Outcome = finding.Incomplete
	case c.Report.Failure != nil:
		c.Report.Outcome = finding.Failed
	default:
		c.Report.Outcome = finding.Built
	}
	return nil
}

func (u unusable) Unwrap() error { return u.error }

// read returns the set-up files and the migrations.
func (s Source) read() (setup []migrate.Migration, set migrate.Set, err error) {
	for _, place := range s.Setup {
		m, err := migrate.ReadFile(place)
		if err != nil {
			return nil, set, unusable{err}
		}
		setup = append(setup, m)
	}
	if s.Migrate != "" {
		return setup, migrate.Set{Format: "command", Supabase: s.Format == "supabase"}, nil
	}
	if set, err = migrate.Read(s.Migrations, s.Format); err != nil {
		return nil, set, unusable{err}
	}
	return setup, set, nil
}

func (c *Clone) build(ctx context.Context, source Source, roles []string) error {
	setup, set, err := source.read()
	if err != nil {
		return err
	}
	c.set = set
	c.Report = finding.Build{Format: set.Format, Migrations: len(set.Migrations), Notes: slices.Clone(set.Notes), Incomplete: slices.Clone(set.Incomplete)}
	if err := c.start(ctx, source); err != nil {
		return err
	}
	for _, role := range roles {
		c.supply(ctx, role)
	}
	if err := c.supplyPlatform(ctx); err != nil {
		return err
	}
	if err := c.applyAll(ctx, setup); err != nil {
		return err
	}
	if c.afterSetup, err = c.capture(ctx); err != nil {
		return err
	}
	c.Report.Postgres = c.afterSetup.Major()
	if wanted := c.wantedMajor(); wanted != 0 && wanted != c.Report.Postgres {
		c.note("Production runs PostgreSQL %d and the clone %d, so some differences may come from the version alone. Install %[1]d to be sure.", wanted, c.Report.Postgres)
	}
	if source.Migrate != "" {
		err = c.runMigrate(ctx, source)
	} else {
		err = c.applyAll(ctx, set.Migrations)
	}
	if err != nil {
		return err
	}
	return c.finish(ctx, source)
}

func (c *Clone) start(ctx context.Context, source Source) (err error) {
	if c.folder, err = newFolder(); err != nil {
		return err
	}
	if c.Command != "" {
		return c.startCommand(ctx, source)
	}
	if err := c.startServer(ctx); err != nil {
		return err
	}
	return c.nameDatabase(ctx)
}

func (c *Clone) finish(ctx context.Context, source Source) error {
	snapshot, err := c.capture(ctx)
	if err != nil {
		return err
	}
	if source.Migrate != "" && snapshot.Digest() == c.afterSetup.Digest() {
		return &migrate.Error{Message: "clone.migrate succeeded and changed nothing in the clone. It must migrate the database in DATABASE_URL."}
	}
	c.Snapshot, c.Report.Supplied = snapshot, finding.SuppliedTo(c.mark(snapshot))
	return nil
}

func (c *Clone) capture(ctx context.Context) (*surface.Snapshot, error) {
	conn, err := c.connect(ctx)
	if err != nil {
		return nil, fmt.Errorf("connect to the clone: %w", err)
	}
	conn.Close(ctx)
	snapshot, err := capture.Capture(ctx, c.address.ownURL())
	if err != nil {
		return nil, domain.Refuse(domain.Unavailable, "The clone could not be captured: %v", err)
	}
	return snapshot, nil
}

// mark writes into a snapshot what the clone was given, and what it lacks.
func (c *Clone) mark(snapshot *surface.Snapshot) *surface.Snapshot {
	given := *c.afterSetup
	given.Roles = slices.Clone(given.Roles)
	for _, role := range c.supplied {
		if c.afterSetup.Role(role) == nil {
			given.Roles = append(given.Roles, surface.Role{Name: role})
		}
	}
	given.Sort()
	snapshot.Migrator = c.address.user
	snapshot.MarkSetup(&given)
	finding.MarkIncomplete(snapshot, c.Report.Incomplete)
	return snapshot
}

func (c *Clone) note(format string, args ...any) {
	c.Report.Notes = append(c.Report.Notes, fmt.Sprintf(format, args...))
}

// close returns once no process and no file of the clone is left.
func (c *Clone) close() {
	if c.admin != nil {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		c.admin.Close(ctx)
	}
	if c.stop != nil {
		c.stop()
	}
	if c.folder != nil {
		c.folder.remove()
	}
	c.admin, c.stop, c.folder = nil, nil, nil
}
