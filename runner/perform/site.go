package perform

import (
	"context"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"chassis/domain"
	"chassis/domain/config"
	"chassis/domain/reducer"
	"chassis/domain/task"
	"chassis/runner/process"
	"chassis/runner/provider"
	"chassis/runner/sandbox"
	"chassis/runner/service"
	"chassis/runner/transport"
	"chassis/runner/workspace"
)

// setupTimeout bounds a repository's set-up command.
const setupTimeout = 30 * time.Minute

// maxInputVariable stays under what Linux accepts for one variable. The task file holds longer inputs.
const maxInputVariable = 100_000

// site is where a command or a worker runs: a checkout, its folders, and the sandbox around them.
type site struct {
	folders
	lease   *workspace.Lease
	sandbox *sandbox.Sandbox
	// policy leaves out the checkout, and env the variables of the task.
	policy sandbox.Policy
	caches []string
	env    []string
	writes bool
	// logins are the files of the agent CLIs' logins, which only a provider's worker may need.
	logins []string
}

// prepareSite leases a clean, set-up checkout of the work's commit. What set-up prints goes to output.
func (j *job) prepareSite(ctx context.Context, writes bool, output io.Writer) (*site, error) {
	return j.prepareSiteAt(ctx, j.work.Commit, writes, output)
}

func (j *job) prepareSiteAt(ctx context.Context, commit domain.Commit, writes bool, output io.Writer) (*site, error) {
	repo, err := j.session.Repo(ctx, commit, j.State.Baseline)
	if err != nil {
		return nil, err
	}
	if err := workspace.CheckDisk(j.Home, j.Def.Config.MinFreeDisk); err != nil {
		return nil, err
	}
	s, err := j.openSite(repo)
	if err != nil {
		return nil, err
	}
	s.writes = writes
	pool, err := j.session.pool(repo)
	if err != nil {
		return nil, err
	}
	options := workspace.LeaseOptions{Shared: !writes && s.sandbox.Confined(), Copy: j.Def.Config.Copy}
	if j.Def.Config.Setup != "" {
		options.Prepare = func(ctx context.Context, dir string) error { return j.setUp(ctx, s, dir, output) }
	}
	if s.lease, err = pool.Lease(ctx, commit, options); err != nil {
		return nil, err
	}
	j.beforeNext(s.lease.Release)
	return s, nil
}

// openSite makes all of a site but its checkout.
func (j *job) openSite(repo *workspace.Repo) (s *site, err error) {
	c, s := j.Def.Config, &site{logins: logins(j.Environ)}
	if s.sandbox, err = j.Sandbox(); err != nil {
		return nil, err
	}
	if s.folders, err = j.makeFolders(); err != nil {
		return nil, err
	}
	// Python's byte code would count as the worker's change in a repository that does not ignore it.
	s.env = slices.Concat([]string{"PYTHONDONTWRITEBYTECODE=1"}, process.Environment(j.Environ, c.Env...), []string{"TMPDIR=" + s.temp})
	if s.sandbox.Confined() {
		caches, err := j.session.caches(c.Caches)
		if err != nil {
			return nil, err
		}
		s.caches, s.env = caches.folders, append(s.env, caches.env...)
	}
	s.policy = sandbox.Policy{
		Write:   append([]string{s.out, s.temp}, s.caches...),
		Read:    append(repo.Objects(), s.task),
		Hide:    slices.Concat([]string{j.Home}, j.Hide, []string{repo.SourceConfig()}, repositorySecrets(j.State.Repository)),
		Network: c.Network,
	}
	return s, nil
}

// repositorySecrets lists where the user's own checkout commonly keeps credentials.
func repositorySecrets(root string) []string {
	if transport.IsURL(root) {
		return nil
	}
	secrets := []string{filepath.Join(root, ".git", "config")}
	entries, _ := os.ReadDir(root) // a repository that is gone has no secrets
	for _, entry := range entries {
		if name := entry.Name(); name == ".env" || name == ".envrc" || strings.HasPrefix(name, ".env.") {
			secrets = append(secrets, filepath.Join(root, name))
		}
	}
	return secrets
}

// launcher confines a command to the site, with some more paths.
func (s *site) launcher(more sandbox.Policy) process.Launcher {
	p := s.policy
	p.Write, p.Read = slices.Concat(p.Write, more.Write), slices.Concat(p.Read, more.Read)
	p.Hide = slices.Concat(p.Hide, more.Hide)
	switch {
	case s.lease == nil:
	case s.writes:
		p.Write = append(p.Write, s.lease.Dir)
	default:
		p.Read = append(p.Read, s.lease.Dir)
	}
	return s.sandbox.Launcher(p)
}

// plainLauncher is for commands that are no provider's worker.
func (s *site) plainLauncher() process.Launcher { return s.launcher(sandbox.Policy{Hide: s.logins}) }

// logins gathers what each agent CLI must not see of the others, which together is all of them.
func logins(environ []string) []string {
	var files []string
	for _, name := range config.AgentCLIs() {
		if cli, err := provider.New(config.Provider{CLI: name}); err == nil {
			files = append(files, cli.Access(environ).Hide...)
		}
	}
	slices.Sort(files)
	return slices.Compact(files)
}

// shell runs a command's text. Values reach it only as variables and files.
func shell(command, dir string, env []string, timeout time.Duration, output io.Writer) process.Spec {
	return process.Spec{Args: []string{"sh", "-c", command}, Dir: dir, Env: env, Timeout: timeout, Stdout: output, Stderr: output}
}

func (j *job) setUp(ctx context.Context, s *site, dir string, output io.Writer) error {
	launch := s.launcher(sandbox.Policy{Write: []string{dir}, Hide: s.logins})
	exit := launch(ctx, shell(j.Def.Config.Setup, dir, s.env, setupTimeout, output))
	if exit.OK() {
		return nil
	}
	return domain.Refuse(domain.Broken, "The repository's setup command %s.", exit).
		Then("Correct it in %s: it gets only the allowed variables, and writes only the checkout and the caches.", config.Path)
}

// startServices starts what the repository's tests need, and adds their ports to the environment.
func (j *job) startServices(ctx context.Context, s *site, output io.Writer) (*service.Running, error) {
	locks := filepath.Join(j.Home, "slots", "services")
	running, err := service.Start(ctx, s.plainLauncher(), j.Def.Config.Services, s.lease.Dir, s.env, locks, output)
	if err != nil {
		return nil, err
	}
	j.atEnd(func() { _ = running.Stop() }) // whoever needs the error has stopped them already
	s.env = append(s.env, running.Env()...)
	return running, nil
}

// environment is the site's, with the variables of the worker protocol.
func (s *site) environment(t task.Task) []string {
	env := slices.Clone(s.env)
	for _, name := range slices.Sorted(maps.Keys(t.Values.Env)) {
		env = append(env, name+"="+t.Values.Env[name])
	}
	for _, name := range slices.Sorted(maps.Keys(t.Inputs)) {
		if text, ok := reducer.Scalar(t.Inputs[name]); ok && len(text) <= maxInputVariable {
			env = append(env, "CHASSIS_INPUT_"+strings.ToUpper(name)+"="+text)
		}
	}
	return append(env,
		"CHASSIS_OUT="+s.out, "CHASSIS_TASK="+s.task, "CHASSIS_RUN="+t.Run, "CHASSIS_STAGE="+t.Stage,
		"CHASSIS_ROLE="+t.Role, "CHASSIS_ATTEMPT="+strconv.Itoa(t.Attempt), "CHASSIS_COMMIT="+string(t.Commit))
}

func (p *Performer) setting(name string) string {
	value, _ := process.Lookup(p.Environ, name)
	return value
}
