package transport

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"chassis/domain"
	"chassis/runner/process"
)

// name is what the remote is called in the settings that git is given.
const name = "origin"

// carried matches the user's settings that say where a remote is and how to sign in to it.
// Nothing under push, and no refspec or mirror setting, is among them.
const carried = `^(credential\.|http\.|url\.|ssh\.|core\.(sshcommand|askpass|gitproxy)$|remote\.origin\.(url|pushurl|proxy)$)`

// Remote is one remote, with what it takes to reach it.
type Remote struct {
	// dir is where git runs, which a relative URL starts from.
	dir      string
	environ  []string
	settings []setting
	redactor *process.Redactor
	// patience is how long the remote may take to list its branches.
	patience time.Duration
}

type setting struct{ key, value string }

// ErrNoOrigin says that a repository has no remote called origin.
var ErrNoOrigin = errors.New("the repository has no remote called origin")

// Origin returns the remote origin of the user's repository in dir.
func Origin(ctx context.Context, dir string, environ []string) (*Remote, error) {
	return open(ctx, dir, "", environ)
}

// At returns the remote at a URL, with the credentials that git has in dir.
func At(ctx context.Context, dir, url string, environ []string) (*Remote, error) {
	return open(ctx, dir, url, environ)
}

var (
	// forSigningIn matches those of git's variables that are passed on. Others would point it at another repository.
	forSigningIn = regexp.MustCompile(`^GIT_(SSH|SSL|ASKPASS|PROXY|HTTP|EXEC_PATH|CONFIG_(GLOBAL|SYSTEM|NOSYSTEM|COUNT|KEY_|VALUE_))`)
	userInfo     = regexp.MustCompile(`://[^/\s]*@`)
)

func open(ctx context.Context, dir, url string, environ []string) (*Remote, error) {
	r := &Remote{dir: dir, redactor: process.NewRedactor(), patience: time.Minute}
	for _, entry := range environ {
		if !strings.HasPrefix(entry, "CHASSIS_") && (!strings.HasPrefix(entry, "GIT_") || forSigningIn.MatchString(entry)) {
			r.environ = append(r.environ, entry)
		}
	}
	out, err := r.run(ctx, r.environ, "config", "-z", "--get-regexp", carried)
	if failure, ok := errors.AsType[*gitError](err); err != nil && (!ok || failure.status != 1) {
		return nil, err
	}
	secrets, seen := process.Secrets(environ), map[string]bool{}
	if url != "" {
		r.settings, seen["remote.origin.url"], seen["remote.origin.pushurl"] = []setting{{"remote.origin.url", url}}, true, true
	}
	for record := range strings.SplitSeq(out, "\x00") {
		key, value, hasValue := strings.Cut(record, "\n")
		if !hasValue {
			value = "true"
		}
		// A remote may have several URLs, and git would push to them all.
		if key != "" && (!seen[key] || !strings.HasPrefix(key, "remote.")) {
			r.settings, seen[key] = append(r.settings, setting{key, value}), true
		}
	}
	if !seen["remote.origin.url"] {
		return nil, ErrNoOrigin
	}
	for _, s := range r.settings {
		for _, info := range userInfo.FindAllString(s.key+" "+s.value, -1) {
			secrets = append(secrets, strings.Split(info[len("://"):len(info)-1], ":")...)
		}
		if words := strings.Fields(s.value); strings.HasSuffix(s.key, ".extraheader") && len(words) > 0 {
			secrets = append(secrets, words[len(words)-1])
		}
	}
	r.redactor = process.NewRedactor(secrets...)
	return r, nil
}

// URL is the remote's address, without any credentials in it.
func (r *Remote) URL() string {
	i := slices.IndexFunc(r.settings, func(s setting) bool { return s.key == "remote.origin.url" })
	return userInfo.ReplaceAllString(r.settings[i].value, "://")
}

// defaultSettings end a transfer that has stood still for two minutes.
var defaultSettings = []setting{{"http.lowSpeedLimit", "1"}, {"http.lowSpeedTime", "120"}}

var fixedSettings = []setting{
	{"core.hooksPath", os.DevNull}, {"gc.auto", "0"}, {"maintenance.auto", "false"}, {"fetch.unpackLimit", "1"},
}

// git runs in gitDir with no configuration but that folder's and the carried
// settings. They travel in the environment, where no list of processes shows them.
func (r *Remote) git(ctx context.Context, gitDir string, args ...string) (string, error) {
	settings := slices.Concat(defaultSettings, r.settings, fixedSettings)
	env := slices.Concat(r.environ, []string{
		"GIT_DIR=" + gitDir, "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_NO_REPLACE_OBJECTS=1",
		"GIT_ALLOW_PROTOCOL=file:git:http:https:ssh", fmt.Sprintf("GIT_CONFIG_COUNT=%d", len(settings)),
	})
	for i, s := range settings {
		env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i, s.key), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i, s.value))
	}
	return r.run(ctx, env, args...)
}

const (
	maxOutput    = 1 << 20
	maxComplaint = 8 << 10
	maxSaid      = 600
)

func (r *Remote) run(ctx context.Context, env []string, args ...string) (string, error) {
	out, complaint := process.NewCapture(maxOutput), process.NewCapture(maxComplaint)
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Env = slices.Concat(env, []string{"LC_ALL=C", "GIT_TERMINAL_PROMPT=0"})
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = r.dir, out, complaint, 10*time.Second
	// With no terminal, ssh fails where it would have asked a question that nobody sees.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	err := cmd.Run()
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	exit, failed := errors.AsType[*exec.ExitError](err)
	if !failed {
		return string(out.Bytes()), err
	}
	var remote []string
	for line := range strings.Lines(string(complaint.Bytes())) {
		if said, ok := strings.CutPrefix(line, "remote: "); ok {
			remote = append(remote, said)
		}
	}
	return string(out.Bytes()), &gitError{
		command: args[0], status: exit.ExitCode(), said: r.clean(string(complaint.Bytes())), remote: r.clean(strings.Join(remote, " ")),
	}
}

// clean makes git's words fit for a log.
func (r *Remote) clean(text string) string {
	text = userInfo.ReplaceAllString(string(r.redactor.Redact([]byte(text))), "://")
	return domain.Clip(domain.OneLine(strings.Join(strings.Fields(text), " ")), maxSaid)
}

// gitError is a git command that ran and failed.
type gitError struct {
	command      string
	status       int
	said, remote string
}

func (e *gitError) Error() string { return fmt.Sprintf("git %s failed: %s", e.command, e.said) }

var outage = regexp.MustCompile(`(?i)could not resolve|failed to connect|couldn't connect|connection (refused|reset|closed|timed out)|` +
	`operation timed out|network is unreachable|no route to host|returned error: (429|5\d\d)|HTTP (429|5\d\d)|empty reply from server|` +
	`host is down|too slow|early EOF|unexpected disconnect|SSL_ERROR_SYSCALL|TLS connection was non-properly terminated|error in the pull function`)

// Unreachable reports whether an error is of the network or the server, and so may pass by itself.
func Unreachable(err error) bool {
	failure, ok := errors.AsType[*gitError](err)
	return ok && outage.MatchString(failure.said)
}
