package capture

import (
	"context"
	"crypto/tls"
	"errors"
	"maps"
	"net"
	"strings"
	"syscall"

	"github.com/jackc/pgx/v5/pgconn"

	"chassis/domain"
)

const insufficientPrivilege = "42501"

// errChanged arises because definitions are printed from the newest catalogs, not the transaction's.
var errChanged = domain.Refuse(domain.Unavailable, "The database's schema changed while it was being read.").
	Then("Try again when no migration is running.")

func connect(ctx context.Context, url string) (*pgconn.PgConn, error) {
	malformed := domain.Refuse(domain.Invalid, "The database's URL is empty or malformed, or names a certificate that cannot be read.").
		Then("Write it as postgres://USER:PASSWORD@HOST:PORT/DATABASE, with special characters percent-encoded.")
	if url = strings.TrimSpace(url); url == "" {
		return nil, malformed
	}
	config, err := pgconn.ParseConfig(url)
	if err != nil {
		return nil, malformed
	}
	// Applications' URLs carry parameters for their own drivers, which a server would refuse.
	maps.DeleteFunc(config.RuntimeParams, func(name, _ string) bool { return name != "options" })
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = connectTimeout
	}
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return nil, domain.Refuse(domain.Unavailable, "The database could not be reached: %s.", whyUnreachable(err)).
			Then("Check its URL, and that it accepts connections from this machine.")
	}
	return conn, nil
}

// whyUnreachable uses our own words, because the driver's and the server's name hosts and users.
func whyUnreachable(err error) string {
	if said, ok := errors.AsType[*pgconn.PgError](err); ok {
		switch said.Code {
		case "28P01":
			return "the user name or the password is wrong"
		case "28000":
			return "the server does not let this role sign in from here"
		case "3D000":
			return "the server has no database of that name"
		case insufficientPrivilege:
			return "the role may not connect to that database"
		case "53300":
			return "the server has too many connections"
		case "57P03":
			return "the server is starting or stopping"
		}
		return "the server turned the connection away with SQLSTATE " + domain.OneLine(said.Code)
	}
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return "its host name does not resolve"
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return "its certificate could not be verified"
	}
	switch {
	case errors.Is(err, syscall.ECONNREFUSED), errors.Is(err, syscall.ENOENT):
		return "nothing is listening at its address"
	case pgconn.Timeout(err), errors.Is(err, context.DeadlineExceeded):
		return "it did not answer in time"
	}
	return "the connection or its TLS handshake failed"
}

// explain turns a failure inside the transaction into a refusal.
func explain(err error) error {
	if refusal, ok := errors.AsType[*domain.Refusal](err); ok {
		return refusal
	}
	said, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return domain.Refuse(domain.Unavailable, "The connection to the database was lost or timed out before the capture ended.").Then("Try again.")
	}
	switch code := said.Code; {
	case code == "55P03":
		return domain.Refuse(domain.Unavailable, "Another session holds an exclusive lock in the database, and the capture gave up after waiting %s.", lockTimeout).
			Then("Try again when the migration or maintenance has finished; pg_locks shows who holds it.")
	case code == "57014":
		return domain.Refuse(domain.Unavailable, "A query of the database's catalogs was cancelled, or took more than %s.", statementTimeout).
			Then("Try again when the server is less busy, or capture a replica.")
	case code == "40001":
		return domain.Refuse(domain.Unavailable, "The replica cancelled the capture in order to apply changes.").Then("Try again.")
	case code == "XX000" && strings.Contains(said.Message, "cache lookup failed"), strings.Contains(said.Message, "could not open relation"):
		return errChanged
	case code == insufficientPrivilege:
		return domain.Refuse(domain.Forbidden, "The role may not read the database's catalogs: %s.", domain.OneLine(said.Message)).
			Then("Grant it SELECT on that catalog. It needs nothing on your own tables.")
	case strings.HasPrefix(code, "42"), strings.HasPrefix(code, "22"):
		return domain.Refuse(domain.Broken, "The database's catalogs could not be read: %s.", domain.OneLine(said.Message)).
			Then("Check that the server is PostgreSQL %d to %d.", oldestMajor, newestMajor)
	}
	return domain.Refuse(domain.Unavailable, "The database ended the capture with SQLSTATE %s.", domain.OneLine(said.Code)).
		Then("See the server's log. A pooler must be in session or transaction mode.")
}
