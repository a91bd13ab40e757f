package provider

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"chassis/domain"
	"chassis/domain/config"
	"chassis/runner/process"
)

const checkTimeout = time.Minute

// cli describes one agent CLI.
type cli struct {
	// name is the program's, title is for people, and pkg is its npm package.
	name, title, pkg string
	// signIn tells a person how to give it a credential.
	signIn string
	// keys are the variables that hold a credential, and env the others that it reads.
	keys, env []string
	// userLogin is the file in which the user's own copy keeps its login.
	userLogin func(environ []string) string
	// subscription says whether a subscription pays for the model.
	subscription func(c credential, model string) bool
	// manyServices says that a key does not replace the login, which may be for another service.
	manyServices bool
	// rooted says that a conversation always works in the folder where it began.
	rooted bool

	// folder, in Request.State, takes the place of the user's configuration folder.
	// Only the entries that match keep last from one dispatch to the next.
	folder string
	keep   []string
	// login is the name of the login's copy in folder.
	login string
	// journal, for a CLI that prints its usage only at the end, matches the file
	// in folder where it records each reply.
	journal func(id string) string

	invoke func(j job) invocation
	parser func(r *report) parser
}

func clis() []*cli { return []*cli{claude(), codex(), gemini(), opencode()} }

func (c *cli) install() string { return InstallAdvice(c.name) }

// agent is a provider whose worker is an agent CLI.
type agent struct {
	*cli
	config config.Provider
}

func (a agent) Access(environ []string) Access {
	access := Access{Env: slices.Concat(a.keys, a.env, a.config.Env)}
	access.Secrets = append(secrets(environ, access.Env), loginTokens(a.credential(environ).login)...)
	for _, other := range clis() {
		if path := other.userLogin(environ); other.name != a.name && path != "" {
			access.Hide = append(access.Hide, path)
		}
	}
	if path, err := process.LookPath(a.name, environ); err == nil {
		access.Read = []string{installation(path)}
	}
	return access
}

// installation returns the folder that holds a program and what it loads.
func installation(program string) string {
	program = realPath(program)
	if prefix, _, found := strings.Cut(program, "/node_modules/"); found {
		return prefix + "/node_modules"
	}
	return filepath.Dir(program)
}

var versionPattern = regexp.MustCompile(`\d+\.\d+\.\d+`)

func (a agent) Check(ctx context.Context, environ []string, launch process.Launcher) (Status, error) {
	path, err := process.LookPath(a.name, environ)
	if err != nil {
		return Status{}, domain.Refuse(domain.NotFound, "%s is not installed: there is no %s on PATH.", a.title, a.name).
			Then("%s", a.install())
	}
	status := Status{Path: path}
	if status.Version, err = a.version(ctx, environ, launch); err != nil {
		return status, err
	}
	found := a.credential(process.Environment(environ, a.Access(environ).Env...))
	if found.key == "" && found.login == nil {
		return status, domain.Refuse(domain.Unauthenticated, "%s has no key and no login.", a.title).Then("%s", a.signIn)
	}
	status.Credential = found.key
	if found.key == "" {
		status.Credential = found.path
	}
	status.Subscription = a.subscription(found, a.config.Model)
	return status, nil
}

// version gives the CLI a private folder, because some write there even for this.
func (a agent) version(ctx context.Context, environ []string, launch process.Launcher) (string, error) {
	temp, err := os.MkdirTemp("", "chassis-check-")
	if err == nil {
		defer os.RemoveAll(temp)
		err = os.Mkdir(filepath.Join(temp, a.folder), 0o700)
	}
	if err != nil {
		return "", domain.Refuse(domain.Unavailable, "%s could not be checked: %v.", a.title, err).
			Then("Set TMPDIR to a folder that you can write.")
	}
	call := a.invoke(job{Request: Request{Checkout: temp, Out: temp, Temp: temp, State: temp}, folder: filepath.Join(temp, a.folder)})
	printed := process.NewCapture(4 << 10)
	exit := launch(ctx, process.Spec{
		Args: []string{a.name, "--version"}, Dir: temp, Env: append(process.Environment(environ), append(call.env, "TMPDIR="+temp)...),
		Stdout: printed, Timeout: checkTimeout,
	})
	if !exit.OK() {
		return "", domain.Refuse(domain.Broken, "%s does not run: %s --version %s.", a.title, a.name, exit).Then("%s", a.install())
	}
	return string(versionPattern.Find(printed.Bytes())), nil
}

func getenv(environ []string, name string) string {
	value, _ := process.Lookup(environ, name)
	return value
}

// secrets returns the secret values among the named variables.
func secrets(environ, names []string) []string {
	var named []string
	for _, name := range names {
		named = append(named, name+"="+getenv(environ, name))
	}
	return process.Secrets(named)
}
