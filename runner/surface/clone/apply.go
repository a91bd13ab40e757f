package clone

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"chassis/domain"
	"chassis/domain/surface"
	"chassis/runner/surface/migrate"
)

const (
	maxSupplied = 200
	idle        = 'I'
)

var (
	missingRole      = regexp.MustCompile(`\brole \\?"([^\n]{1,63}?)\\?" does not exist`)
	missingExtension = regexp.MustCompile(`extension "([^"\n]+)" is not available|could not open extension control file "[^"\n]*?([^/"\n]+)\.control"`)
	// needsNoTransaction holds the codes for CONCURRENTLY and its like, for a
	// COMMIT inside DO or CALL, and for the use of an enum's new value.
	needsNoTransaction = []string{"25001", "2D000", "55P04"}
)

func (c *Clone) applyAll(ctx context.Context, migrations []migrate.Migration) error {
	for _, m := range migrations {
		if err := c.apply(ctx, m); err != nil {
			return err
		}
	}
	return nil
}

// apply runs a migration in a session of its own, as if each had been deployed
// separately. The error is a *migrate.Error when the migration is at fault.
func (c *Clone) apply(ctx context.Context, m migrate.Migration) error {
	if len(m.Statements) == 0 {
		return nil
	}
	conn, err := c.connect(ctx)
	if err != nil {
		return fmt.Errorf("connect to the clone for %s: %w", m.File, err)
	}
	defer conn.Close(ctx)
	last := m.Statements[len(m.Statements)-1]
	steps := slices.Clone(m.Statements)
	controls := slices.ContainsFunc(steps, func(s migrate.Statement) bool { return s.Controls })
	wrapped := m.Transaction == migrate.Always || m.Transaction == migrate.IfPossible && !controls
	if wrapped {
		steps = slices.Concat([]migrate.Statement{{SQL: "BEGIN", Line: 1}}, steps, []migrate.Statement{{SQL: "COMMIT", Line: last.Line}})
	}
	// After a failure that can be put right, all since the last commit is run again.
	for at, committed := 0, 0; at < len(steps); at++ {
		if conn.TxStatus() == idle {
			committed = at
		}
		err := execute(ctx, conn, steps[at])
		if err == nil {
			continue
		}
		refused, ok := errors.AsType[*pgconn.PgError](err)
		switch {
		case !ok || conn.Exec(ctx, "ROLLBACK").Close() != nil:
			return failure(m, steps[at], err)
		case wrapped && m.Transaction == migrate.IfPossible && slices.Contains(needsNoTransaction, refused.Code):
			steps, wrapped = steps[1:len(steps)-1], false
		case c.lacksExtension(refused.Message, fmt.Sprintf("%s:%d", m.File, steps[at].Line)):
			steps = slices.Delete(steps, at, at+1)
		case c.supplyHistory(ctx, refused.Message):
		case !c.supply(ctx, roleIn(refused.Message)):
			return failure(m, steps[at], err)
		}
		at = committed - 1
	}
	if conn.TxStatus() != idle {
		return &migrate.Error{File: m.File, Line: last.Line, Message: "the file ends inside a transaction that it never commits"}
	}
	return nil
}

func execute(ctx context.Context, conn *pgconn.PgConn, s migrate.Statement) error {
	if s.Copies {
		_, err := conn.CopyFrom(ctx, strings.NewReader(s.Rows), s.SQL)
		return err
	}
	return conn.Exec(ctx, s.SQL).Close()
}

func failure(m migrate.Migration, s migrate.Statement, err error) error {
	line, message := s.Line, err.Error()
	if refused, ok := errors.AsType[*pgconn.PgError](err); ok {
		line, message = s.LineAt(int(refused.Position)), refused.Message
		if refused.Detail != "" {
			message += " (" + refused.Detail + ")"
		}
	}
	return &migrate.Error{File: m.File, Line: line, Message: domain.Clip(message, 1000)}
}

func roleIn(message string) string {
	if found := missingRole.FindStringSubmatch(message); found != nil {
		return found[1]
	}
	return ""
}

// supply creates a role that the migrations use and do not create.
func (c *Clone) supply(ctx context.Context, role string) bool {
	if role == "" || len(c.supplied) >= maxSupplied || c.deploying && c.Production.Role(role) == nil {
		return false
	}
	if c.administer(ctx, "CREATE ROLE "+surface.Quote(role)) != nil {
		return false
	}
	c.supplied = append(c.supplied, role)
	return true
}

// lacksExtension records an extension that this server does not have, if the message names one.
func (c *Clone) lacksExtension(message, who string) bool {
	found := missingExtension.FindStringSubmatch(message)
	if found == nil || len(c.Report.Incomplete) >= maxSupplied {
		return false
	}
	c.Report.Incomplete = append(c.Report.Incomplete, fmt.Sprintf(
		"%s needs the extension %.63s, which the clone's PostgreSQL lacks. Install it, or provide the database with clone.command.", who, found[1]+found[2]))
	return true
}
