package main

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"chassis/domain"
	"chassis/runner"
	"chassis/runner/client"
	"chassis/runner/notify"
	"chassis/runner/surface/production"
	"chassis/storage"
	"chassis/storage/cluster"
)

// app is one invocation: its output, and what it has opened.
type app struct {
	stdout, stderr io.Writer
	json           bool
	// printed says that standard output has its JSON.
	printed bool
	tls     certificateFiles
	node    nodeFlags

	db     *storage.DB
	runner *runner.Runner
	// runs is over those two, or else is server, which is nil on the local database.
	runs    backend
	server  *client.Client
	closers []func()
	// hosting is set once a command carries a run whose questions it would serve, and willHost before that run starts.
	hosting  atomic.Pointer[host]
	willHost atomic.Bool
}

func (a *app) atClose(closer func()) { a.closers = append(a.closers, closer) }

func (a *app) close() {
	for _, closer := range slices.Backward(a.closers) {
		closer()
	}
	a.closers = nil
}

func (a *app) logger() *slog.Logger {
	return slog.New(slog.NewTextHandler(a.stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
}

// home is the data folder.
func home() (string, error) {
	if dir := os.Getenv("CHASSIS_HOME"); dir != "" {
		return filepath.Abs(dir)
	}
	if dir := os.Getenv("XDG_DATA_HOME"); filepath.IsAbs(dir) {
		return filepath.Join(dir, "chassis"), nil
	}
	dir, err := os.UserHomeDir()
	if err != nil {
		return "", domain.Refuse(domain.Invalid, "There is no home folder to keep Chassis's data in.").Then("Set CHASSIS_HOME.")
	}
	return filepath.Join(dir, ".local", "share", "chassis"), nil
}

// place is the data folder and the database's address. direct is empty, or that database past a pooler.
type place struct{ home, address, direct string }

// locate starts the embedded cluster, if that is the database.
func (a *app) locate(ctx context.Context) (place, error) {
	if throughServer() {
		return place{}, domain.Refuse(domain.Invalid, "CHASSIS_SERVER is set, and this command does not work through a server.").
			Then("Use the dashboard, or the server's own terminal. To work on this machine's database, unset it.")
	}
	dir, err := home()
	if err != nil {
		return place{}, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return place{}, domain.Refuse(domain.Invalid, "The data folder cannot be made: %v.", err).Then("Set CHASSIS_HOME to a folder that you can write.")
	}
	address, direct := os.Getenv("CHASSIS_DATABASE_URL"), os.Getenv(storage.DirectVariable)
	if address == "" {
		member, err := cluster.Join(ctx, dir)
		if err != nil {
			return place{}, err
		}
		a.atClose(member.Leave)
		address, direct = member.URL(), ""
	}
	return place{dir, address, direct}, nil
}

// open connects to the database, migrates it and makes the runner.
func (a *app) open(ctx context.Context) error {
	parallel, err := strconv.Atoi(cmp.Or(os.Getenv("CHASSIS_PARALLEL"), "0"))
	if err != nil || parallel < 0 || parallel > maxParallel {
		return domain.Refuse(domain.Invalid, "CHASSIS_PARALLEL is %q.", os.Getenv("CHASSIS_PARALLEL")).Then("Give a whole number up to %d.", maxParallel)
	}
	limitMemory()
	at, err := a.locate(ctx)
	if err != nil {
		return err
	}
	if a.db, err = storage.OpenPooled(ctx, at.address, at.direct); err != nil {
		return err
	}
	a.atClose(a.db.Close)
	a.runner, err = runner.New(a.db, runner.Options{
		Home: at.home, Environ: os.Environ(), Hide: socketsToHide(at.address), Parallel: parallel, Log: a.logger(),
		Notify: notify.Options{Base: a.messageBase}, Role: a.node.role, Providers: a.node.providers,
	})
	if err == nil {
		a.atClose(a.runner.Close)
		a.runs = local{a.runner, a}
	}
	return err
}

const maxParallel = 1024

// socketsToHide names the sockets of Chassis's database and of production, which may trust any local user.
func socketsToHide(address string) []string {
	sockets := storage.Sockets(address)
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		if strings.HasPrefix(name, "CHASSIS_PRODUCTION_URL") && production.URL(value) != "" || name == storage.DirectVariable && value != "" {
			sockets = append(sockets, storage.Sockets(value)...)
		}
	}
	return sockets
}

// tokenUser is whoever CHASSIS_TOKEN belongs to, if they have the role.
func (a *app) tokenUser(ctx context.Context, role domain.Role) (domain.User, error) {
	token := os.Getenv("CHASSIS_TOKEN")
	if token == "" {
		return domain.User{}, domain.Refuse(domain.Unauthenticated, "This needs the token of a user with the role %s, and CHASSIS_TOKEN is not set.", role).
			Then("chassis token create NAME prints one.")
	}
	u, err := a.db.TokenUser(ctx, token)
	if err == nil && !u.Role.Includes(role) {
		err = domain.Refuse(domain.Forbidden, "%s has the role %s, and this needs %s.", u.Name, u.Role, role).Then("Use another user's token.")
	}
	return u, err
}

// openAs opens the database, and names who is acting: the token's user if there
// is a token, and otherwise the account that can reach the database anyway.
func (a *app) openAs(ctx context.Context, role domain.Role) (string, error) {
	if err := a.open(ctx); err != nil {
		return "", err
	}
	if os.Getenv("CHASSIS_TOKEN") != "" {
		u, err := a.tokenUser(ctx, role)
		return u.Name, err
	}
	name := "uid " + strconv.Itoa(os.Getuid())
	if u, err := user.Current(); err == nil {
		name = u.Username
	}
	return name + " (terminal)", nil
}
