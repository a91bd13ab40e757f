package clone

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5/pgconn"

	"chassis/domain"
	"chassis/runner/process"
	"chassis/runner/sandbox"
	"chassis/runner/surface/migrate"
)

// Project is where the repository's own commands run: a checkout, and the sandbox's policy around it.
type Project struct {
	Dir    string
	Env    []string
	Policy sandbox.Policy
}

func (c *Clone) shell(source Source, command string, more sandbox.Policy, env ...string) (process.Launcher, process.Spec, error) {
	project, err := source.Project()
	p, temp := project.Policy, filepath.Join(c.folder.top, "tmp")
	launch := c.Sandbox.Launcher(sandbox.Policy{
		Write: slices.Concat(p.Write, more.Write, []string{temp}), Read: slices.Concat(p.Read, more.Read),
		Hide: slices.Concat(p.Hide, c.otherServers()), Network: p.Network && more.Network,
	})
	return launch, process.Spec{Args: []string{"sh", "-c", command}, Dir: project.Dir, Env: slices.Concat(project.Env, env, []string{"TMPDIR=" + temp})}, err
}

// runMigrate runs the project's own command. While the clone is on a socket the
// command has no network, so a URL left in the project's files leads nowhere.
func (c *Clone) runMigrate(ctx context.Context, source Source) error {
	more := sandbox.Policy{Read: []string{c.folder.top}, Network: !c.address.onSocket()}
	launch, spec, err := c.shell(source, source.Migrate, more, c.address.environment()...)
	if err != nil {
		return err
	}
	output := process.NewCapture(maxOutput)
	spec.Stdout, spec.Stderr = output, output
	exit := launch(ctx, spec)
	switch {
	case exit.OK():
		return nil
	case exit.Ending != process.Exited || exit.Code > lastFailedStatus:
		return domain.Refuse(domain.Unavailable, "clone.migrate %s. %s", exit, c.tail(output)).
			Then("Check that the programs it names are installed. It has no network.")
	}
	c.lacksExtension(string(output.Bytes()), "clone.migrate")
	if role := roleIn(string(output.Bytes())); !slices.Contains(c.supplied, role) {
		c.wanted = role
	}
	return &migrate.Error{Message: fmt.Sprintf("clone.migrate %s: %s", exit, c.tail(output))}
}

// lastFailedStatus is the highest status that a command chooses itself. Above it, the shell could not run it.
const lastFailedStatus = 125

var printedURL = regexp.MustCompile(`(?m)^(postgres(?:ql)?://\S+)\r?\n`)

// startCommand has the project's command provide the database, and makes sure that it is a disposable one.
func (c *Clone) startCommand(ctx context.Context, source Source) error {
	major := ""
	if c.Production != nil {
		major = strconv.Itoa(c.Production.Major())
	}
	launch, spec, err := c.shell(source, c.Command, sandbox.Policy{Write: []string{c.folder.work}, Network: true},
		"CHASSIS_CLONE_DIR="+c.folder.work, "CHASSIS_POSTGRES_MAJOR="+major)
	if err != nil {
		return err
	}
	printed := process.NewCapture(maxOutput)
	spec.Stdout, spec.Stderr, spec.Linger = printed, c.output, true
	c.keepRunning(launch, spec)
	if err := c.await(ctx, "clone.command", func() bool { return printedURL.Match(printed.Bytes()) }); err != nil {
		return err
	}
	if err := c.adopt(string(printedURL.FindSubmatch(printed.Bytes())[1])); err != nil {
		return err
	}
	if err := c.openAdmin(ctx); err != nil {
		return notDisposable("cannot be reached: %v", err)
	}
	c.note("The clone is the database that clone.command provided, so the sandbox confines its SQL only if that server runs inside it.")
	return c.checkEmpty(ctx)
}

func notDisposable(format string, args ...any) error {
	return domain.Refuse(domain.Invalid, "The database that clone.command provided %s.", fmt.Sprintf(format, args...)).
		Then("It must be a new cluster that holds nothing, and is thrown away afterwards. No migration was run.")
}

// adopt takes only the address from a URL, whose other parameters could name files of Chassis's user.
func (c *Clone) adopt(printed string) error {
	u, err := url.Parse(printed)
	if err != nil {
		return notDisposable("has a URL that cannot be read")
	}
	query := u.Query()
	password, _ := u.User.Password()
	a := address{
		host: cmp.Or(query.Get("host"), u.Hostname(), "localhost"), port: cmp.Or(query.Get("port"), u.Port(), port),
		user: cmp.Or(u.User.Username(), query.Get("user"), usualName), password: cmp.Or(password, query.Get("password")),
		database: cmp.Or(u.Path[min(1, len(u.Path)):], usualName), sslMode: cmp.Or(query.Get("sslmode"), "prefer"),
	}
	if !oneHost.MatchString(a.host) {
		return notDisposable("must have exactly one host")
	}
	if production, err := pgconn.ParseConfig(c.ProductionURL); c.ProductionURL != "" && err == nil &&
		production.Host == a.host && strconv.Itoa(int(production.Port)) == a.port {
		return notDisposable("is in production's cluster")
	}
	// Chassis can reach sockets that the sandbox hides from the command.
	if a.onSocket() {
		if c.folder.pin(filepath.Join(a.host, ".s.PGSQL."+a.port)) != nil {
			return notDisposable("has no socket inside CHASSIS_CLONE_DIR")
		}
		a.host, a.port = c.folder.top, port
	}
	c.address = a
	return nil
}

var oneHost = regexp.MustCompile(`^(?:/[^,]+|[\w.:-]+)$`)

const (
	maxDatabases = 8
	databasesSQL = `SELECT datname FROM pg_catalog.pg_database WHERE datallowconn ORDER BY 1 LIMIT 9`
	// contentSQL finds a table or view that is neither the server's, an extension's nor Supabase's.
	contentSQL = `
		SELECT n.nspname || '.' || c.relname
		FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
		WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'
		  AND NOT EXISTS (SELECT FROM pg_catalog.pg_depend d
		                  WHERE d.classid = 'pg_catalog.pg_class'::regclass AND d.objid = c.oid AND d.deptype = 'e')
		  AND NOT (n.nspname IN ('auth', 'storage', 'realtime', 'vault', 'pgsodium', 'supabase_functions')
		           AND EXISTS (SELECT FROM pg_catalog.pg_roles WHERE rolname = 'supabase_admin'))
		ORDER BY 1 LIMIT 1`
)

// checkEmpty looks into every database of the cluster, which they all share
// their roles with. That also finds production under another host name.
func (c *Clone) checkEmpty(ctx context.Context) error {
	databases := c.admin.ExecParams(ctx, databasesSQL, nil, nil, nil, nil).Read()
	if databases.Err != nil {
		return notDisposable("cannot be inspected: %v", databases.Err)
	}
	if len(databases.Rows) > maxDatabases {
		return notDisposable("shares its cluster with many others")
	}
	for _, row := range databases.Rows {
		other := c.address
		other.database = string(row[0])
		conn, err := other.connect(ctx)
		if err != nil {
			return notDisposable("shares its cluster with the database %s, which cannot be inspected", other.database)
		}
		content := conn.ExecParams(ctx, contentSQL, nil, nil, nil, nil).Read()
		conn.Close(ctx)
		switch {
		case content.Err != nil:
			return notDisposable("cannot be inspected: %v", content.Err)
		case len(content.Rows) == 0:
		case other == c.address:
			return notDisposable("is not empty: it holds %s", content.Rows[0][0])
		default:
			return notDisposable("shares its cluster with the database %s, which is in use and may be production", other.database)
		}
	}
	return nil
}
