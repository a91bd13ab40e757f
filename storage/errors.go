package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"chassis/domain"
)

// Callers tell these apart with errors.Is.
var (
	// ErrFenced says that the claim is lost: it was released or taken, or the run has closed.
	ErrFenced = errors.New("the claim on the run is lost")
	// ErrBehind says that someone else appended to the log first. A claim is still held.
	ErrBehind = errors.New("the run's log has moved on")
	// ErrRunExists marks the Conflict refusal for an id that is taken.
	ErrRunExists = errors.New("the run exists")
	// ErrExclusive marks the Conflict refusal for an exclusive key that an open run holds.
	ErrExclusive = errors.New("the exclusive key is held")
	// ErrUnreachable marks the Unavailable refusal for a server that is away.
	ErrUnreachable = errors.New("the database cannot be reached")

	errClosed = errors.New("the database has been closed")
)

// PostgreSQL's error codes.
const (
	codeNotText         = "22021"
	codeIdleTransaction = "25P03"
	codeUndefinedTable  = "42P01"
	codeNoPrivilege     = "42501"
	codeDiskFull        = "53100"
	codeTooManyClients  = "53300"
)

// marked is a refusal that errors.Is also matches with a sentinel.
type marked struct {
	refusal *domain.Refusal
	mark    error
}

func (m marked) Error() string   { return m.refusal.Error() }
func (m marked) Unwrap() []error { return []error{m.refusal, m.mark} }

// serverError returns what the server said, or a zero value when err did not come from it.
func serverError(err error) pgconn.PgError {
	if said, ok := errors.AsType[*pgconn.PgError](err); ok {
		return *said
	}
	return pgconn.PgError{}
}

// absent reports whether a look-up found nothing. A key that is not valid text
// cannot have been stored, so it is absent too.
func absent(err error) bool {
	return errors.Is(err, pgx.ErrNoRows) || serverError(err).Code == codeNotText
}

// failed turns the errors that a person can act on into refusals, and says of
// any other what was being done.
func (db *DB) failed(doing string, err error) error {
	if err == nil {
		return nil
	}
	if _, ok := errors.AsType[*domain.Refusal](err); ok {
		return err
	}
	_, connecting := errors.AsType[*pgconn.ConnectError](err)
	_, network := errors.AsType[*net.OpError](err)
	said := serverError(err)
	switch {
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded) && !connecting:
	case connecting, network, errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, pgconn.ErrConnClosed), strings.HasPrefix(said.Code, "57P"):
		return db.unreachable(err)
	case said.Code == codeIdleTransaction, db.pooled.Load() && strings.HasPrefix(said.Code, "08"):
		// The first ends the transaction of a process that froze. The second is how a pooler says that the server is away.
		return db.unreachable(err)
	case said.Code == codeNotText:
		return domain.Refuse(domain.Invalid, "Cannot %s: a name holds a NUL byte or is not UTF-8.", doing).
			Then("Use plain text.")
	case said.Code == codeDiskFull:
		return domain.Refuse(domain.Unavailable, "Cannot %s: the database's disk is full.", doing).
			Then("Free some space and try again.")
	case said.Code == codeNoPrivilege:
		return domain.Refuse(domain.Unavailable, "Cannot %s: %s.", doing, said.Message).
			Then("Connect as the owner of the database.")
	}
	return fmt.Errorf("%s: %w", doing, err)
}

func whyUnreachable(err error) string {
	if said := serverError(err); said.Message != "" {
		return said.Message
	} else if errors.Is(err, context.DeadlineExceeded) || pgconn.Timeout(err) {
		return "it did not answer in time"
	} else if network, ok := errors.AsType[*net.OpError](err); ok {
		return network.Err.Error()
	}
	return err.Error()
}

// unreachable names the host and the cause, and never the password.
func (db *DB) unreachable(err error) error {
	config := db.pool.plain.Config().ConnConfig
	host := config.Host
	if !strings.HasPrefix(host, "/") {
		host = net.JoinHostPort(host, strconv.Itoa(int(config.Port)))
	}
	refusal := domain.Refuse(domain.Unavailable, "Cannot reach the database at %s: %s.", domain.OneLine(host), domain.OneLine(whyUnreachable(err)))
	if serverError(err).Code == codeTooManyClients {
		return marked{refusal.Then("Raise PostgreSQL's max_connections, or start fewer Chassis processes at once."), ErrUnreachable}
	}
	return marked{refusal.Then("Check that PostgreSQL is running and, if CHASSIS_DATABASE_URL is set, that it is right."), ErrUnreachable}
}
