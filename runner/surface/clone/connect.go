package clone

import (
	"context"
	"errors"
	"io"
	"net"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"chassis/domain/surface"
)

const (
	maxMessage      = 64 << 20
	invalidPassword = "28P01"
)

// address is where the clone is.
type address struct{ host, port, user, password, database, sslMode string }

func (a address) onSocket() bool { return filepath.IsAbs(a.host) }

// url names a socket in the host parameter, beside a host name for the drivers that insist on one.
func (a address) url() string {
	query := url.Values{"sslmode": {a.sslMode}}
	u := url.URL{Scheme: "postgres", User: url.UserPassword(a.user, a.password), Host: net.JoinHostPort(a.host, a.port), Path: "/" + a.database}
	if a.onSocket() {
		u.Host = net.JoinHostPort("localhost", a.port)
		query.Set("host", a.host)
	}
	u.RawQuery = query.Encode()
	return u.String()
}

// ownURL is for Chassis's own connections, which must borrow nothing from its user's environment or files.
func (a address) ownURL() string {
	return a.url() + "&passfile=/dev/null&sslcert=&sslkey=&options=&target_session_attrs=any&channel_binding=prefer&password=" +
		strings.ReplaceAll(url.QueryEscape(a.password), "+", "%20")
}

func (a address) environment() []string {
	return []string{
		"DATABASE_URL=" + a.url(), "PGHOST=" + a.host, "PGPORT=" + a.port, "PGUSER=" + a.user,
		"PGPASSWORD=" + a.password, "PGDATABASE=" + a.database, "PGSSLMODE=" + a.sslMode,
	}
}

func (a address) connect(ctx context.Context) (*pgconn.PgConn, error) {
	config, err := pgconn.ParseConfig(a.ownURL())
	if err != nil {
		return nil, err
	}
	config.RuntimeParams = map[string]string{"client_encoding": "UTF8"}
	config.BuildFrontend = func(r io.Reader, w io.Writer) *pgproto3.Frontend {
		frontend := pgproto3.NewFrontend(r, w)
		frontend.SetMaxBodyLen(maxMessage)
		return frontend
	}
	return pgconn.ConnectConfig(ctx, config)
}

func (c *Clone) openAdmin(ctx context.Context) (err error) {
	c.admin, err = c.address.connect(ctx)
	return err
}

// administer runs a statement of Chassis's own, in a session that no migration has touched.
func (c *Clone) administer(ctx context.Context, sql string) error {
	return c.admin.Exec(ctx, sql).Close()
}

// connect opens a new session, also after a migration has changed the superuser's password.
func (c *Clone) connect(ctx context.Context) (*pgconn.PgConn, error) {
	conn, err := c.address.connect(ctx)
	if refused, ok := errors.AsType[*pgconn.PgError](err); !ok || refused.Code != invalidPassword {
		return conn, err
	}
	if err := c.setPassword(ctx); err != nil {
		return nil, err
	}
	return c.address.connect(ctx)
}

// setPassword gives the superuser the address's password.
func (c *Clone) setPassword(ctx context.Context) error {
	password, err := c.admin.EscapeString(c.address.password)
	if err != nil {
		return err
	}
	return c.administer(ctx, "ALTER ROLE "+surface.Quote(c.address.user)+" PASSWORD '"+password+"'")
}
