package clone

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"chassis/domain"
	"chassis/domain/surface"
	"chassis/runner/process"
	"chassis/runner/sandbox"
	"chassis/storage"
	"chassis/storage/cluster"
)

const (
	usualName    = "postgres"
	startTimeout = 5 * time.Minute
	startPause   = 10 * time.Millisecond
	maxOutput    = 16 << 10
)

// settings trade all durability for speed, and need neither /dev/shm nor a network.
var settings = strings.Fields(`
	listen_addresses= port=` + port + ` fsync=off synchronous_commit=off full_page_writes=off
	shared_buffers=32MB dynamic_shared_memory_type=mmap max_connections=20 max_locks_per_transaction=2048
	autovacuum=off jit=off wal_init_zero=off log_min_messages=fatal log_min_error_statement=panic`)

// startServer makes a cluster in the sandbox, and starts it there.
func (c *Clone) startServer(ctx context.Context) error {
	bin, major, err := cluster.Nearest(c.wantedMajor())
	if err != nil {
		return err
	}
	f := c.folder
	c.address = address{host: f.top, port: port, user: c.superuser(), database: usualName, sslMode: "disable"}
	data := filepath.Join(f.work, "data")
	spec := process.Spec{
		Dir: "/", Env: []string{"PATH=/usr/bin:/bin", "LC_ALL=C", "TZ=UTC", "TMPDIR=" + f.work},
		Stdout: c.output, Stderr: c.output, NotRoot: true,
	}
	launch := c.Sandbox.Launcher(c.serverPolicy(bin))
	kind := blankKind{bin: bin, major: major, superuser: c.address.user, sandbox: c.Sandbox.Name()}
	if b, found := keptBlank(kind); found {
		c.address.password = b.password
		if err := errors.Join(b.unpack(data, spec.Account()), giveTo(spec.Account(), f.work)); err != nil {
			return fmt.Errorf("prepare the clone's folder: %w", err)
		}
	} else {
		if err := c.initdb(ctx, launch, spec, bin, data); err != nil {
			return err
		}
		_ = keepBlank(kind, data, c.address.password, f.top) // without one, the next clone runs initdb too
	}
	spec.Args = []string{filepath.Join(bin, "postgres"), "-D", data, "-k", f.work}
	for _, setting := range settings {
		spec.Args = append(spec.Args, "-c", setting)
	}
	c.keepRunning(launch, spec)
	socket := filepath.Join(f.work, socketName)
	if err := c.await(ctx, "postgres", func() bool { return f.pin(socket) == nil }); err != nil {
		return err
	}
	if err := c.await(ctx, "postgres", func() bool { return c.openAdmin(ctx) == nil }); err != nil {
		return err
	}
	// The repository's commands are told the password, so it must open no other clone.
	c.address.password = rand.Text()
	return c.setPassword(ctx)
}

func (c *Clone) initdb(ctx context.Context, launch process.Launcher, spec process.Spec, bin, data string) error {
	c.address.password = rand.Text()
	passwordFile := filepath.Join(c.folder.work, "password")
	err := os.WriteFile(passwordFile, []byte(c.address.password), 0o600)
	if err = errors.Join(err, giveTo(spec.Account(), passwordFile), giveTo(spec.Account(), c.folder.work)); err != nil {
		return fmt.Errorf("prepare the clone's folder: %w", err)
	}
	spec.Timeout, spec.Args = startTimeout, []string{
		filepath.Join(bin, "initdb"), "--pgdata", data, "--username", c.address.user, "--pwfile", passwordFile,
		"--auth", "scram-sha-256", "--encoding", "UTF8", "--no-locale", "--no-sync", "--no-instructions",
	}
	if exit := launch(ctx, spec); !exit.OK() {
		return c.didNotStart("initdb", exit)
	}
	return os.Remove(passwordFile)
}

// giveTo hands a file to the account that the server runs as, unless that is our own.
func giveTo(account int, path string) error {
	if account == 0 {
		return nil
	}
	return os.Lchown(path, account, account)
}

func (c *Clone) wantedMajor() int {
	if c.Production == nil {
		return 0
	}
	return c.Production.Major()
}

// superuser is named as in production, because migrations may name it.
func (c *Clone) superuser() string {
	if c.Production == nil || c.Production.Role(usualName) != nil {
		return usualName
	}
	return c.Production.Bootstrap
}

// nameDatabase moves to a database with production's name, for the same reason.
func (c *Clone) nameDatabase(ctx context.Context) error {
	if c.Production == nil || slices.Contains([]string{usualName, "template0", "template1"}, c.Production.Database.Name) {
		return nil
	}
	c.address.database = c.Production.Database.Name
	return c.administer(ctx, "CREATE DATABASE "+surface.Quote(c.address.database)+" TEMPLATE template0")
}

// otherServers lists the sockets of servers that may trust a local user.
func (c *Clone) otherServers() []string {
	hide := []string{"/run/postgresql", "/var/run/postgresql", "/tmp/" + socketName}
	if c.ProductionURL != "" {
		hide = append(hide, storage.Sockets(c.ProductionURL)...)
	}
	return hide
}

// serverPolicy is tighter than a worker's, since a server needs none of the user's files.
func (c *Clone) serverPolicy(bin string) sandbox.Policy {
	policy := sandbox.Policy{Write: []string{c.folder.work}, Read: []string{c.folder.top}, Hide: slices.Concat(c.Hide, c.otherServers())}
	program, _ := filepath.EvalSymlinks(filepath.Join(bin, "postgres")) // it has just been run
	home, _ := os.UserHomeDir()
	for _, private := range []string{home, filepath.Dir(c.folder.top)} {
		resolved, err := filepath.EvalSymlinks(private)
		// An account's home may be as wide as /, or hold the server with its libraries.
		within := func(path string) bool { return strings.HasPrefix(path+"/", strings.TrimSuffix(resolved, "/")+"/") }
		if err == nil && filepath.IsAbs(resolved) && !slices.ContainsFunc([]string{program, bin, "/usr/bin", "/usr/lib"}, within) {
			policy.Hide = append(policy.Hide, resolved)
		}
	}
	if c.Sandbox.Name() == "landlock" {
		// It leaves other processes' arguments in sight, and --production is one.
		policy.Hide = append(policy.Hide, "/proc")
	}
	return policy
}

// keepRunning runs a command until the clone is closed.
func (c *Clone) keepRunning(launch process.Launcher, spec process.Spec) {
	ctx, stop := context.WithCancel(context.Background())
	ended := make(chan struct{})
	c.ended, c.stop = ended, func() {
		stop()
		<-ended
	}
	go func() {
		defer close(ended)
		c.exit = launch(ctx, spec)
	}()
}

// await polls while the command that provides the database has not failed.
func (c *Clone) await(ctx context.Context, what string, ready func() bool) error {
	bounded, cancel := process.WithAwakeTimeout(ctx, startTimeout)
	defer cancel()
	for pause := startPause; !ready(); pause = min(pause+startPause/2, 20*startPause) {
		select {
		case <-c.ended:
			if ready() {
				return nil
			}
			return c.didNotStart(what, c.exit)
		case <-bounded.Done():
			return c.didNotStart(what, process.Exit{Ending: process.TimedOut})
		case <-time.After(pause):
		}
	}
	return nil
}

func (c *Clone) didNotStart(what string, exit process.Exit) error {
	remedy := "Run `chassis doctor`, and check that /tmp has room."
	switch {
	case c.Command != "":
		remedy = "clone.command must print a postgres:// URL on a line of its own once its database is ready."
	case os.Geteuid() == 0:
		remedy += " Under root the clone runs as nobody, who must be able to run PostgreSQL's programs."
	}
	return domain.Refuse(domain.Unavailable, "The clone did not start: %s %s. %s", what, exit, c.tail(c.output)).Then("%s", remedy)
}

// tail returns the last lines of some output, fit to be shown.
func (c *Clone) tail(output *process.Capture) string {
	secrets := process.Secrets([]string{"CHASSIS_PRODUCTION_URL=" + c.ProductionURL, "PASSWORD=" + c.address.password})
	lines := strings.Split(strings.TrimSpace(string(process.NewRedactor(secrets...).Redact(output.Bytes()))), "\n")
	return domain.Clip(domain.Printable(strings.Join(lines[max(0, len(lines)-8):], "\n")), 2000)
}
