// Package sandbox confines workers, and the commands that run their code.
package sandbox

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"chassis/domain"
	"chassis/programs"
	"chassis/runner/process"
)

const probeTimeout = 30 * time.Second

// Policy says what a command may touch. Whatever it does not name is readable
// and not writable, and the user's Credentials are hidden. Paths are absolute.
// The deepest path decides; for the same path, Hide beats Read and Read beats Write.
type Policy struct {
	// Write is made as a folder where it is missing.
	Write []string
	// Read is readable inside a hidden folder, and read-only inside a writable
	// one. A path that is missing at launch is not protected. Under Landlock, a
	// writable folder with such a path in it cannot gain or lose entries.
	Read []string
	Hide []string
	// Network leaves the machine's network, loopback included, within reach.
	Network bool
}

// Sandbox is a mechanism that was seen to work on this machine. It is safe for concurrent use.
type Sandbox struct {
	name    string
	limits  []string
	enclose func(layout, process.Spec) (process.Enclosure, error) // nil when unconfined
}

// Detect returns the sandbox for setting, which is the value of CHASSIS_SANDBOX.
// It tries each candidate by running a command in it.
func Detect(setting string) (*Sandbox, error) {
	var candidates []func() (*Sandbox, error)
	switch setting {
	case "none":
		return &Sandbox{name: "unconfined", limits: []string{"Nothing is hidden or read-only, and the network is always on."}}, nil
	case "bubblewrap":
		candidates = append(candidates, newBubblewrap)
	case "landlock":
		candidates = append(candidates, newLandlock)
	case "":
		if runtime.GOOS == "darwin" {
			candidates = append(candidates, newSeatbelt)
		} else {
			candidates = append(candidates, newBubblewrap, newLandlock)
		}
	default:
		return nil, domain.Refuse(domain.Invalid, "CHASSIS_SANDBOX is %q, which names no sandbox.", setting).
			Then("Unset it, or set it to bubblewrap, landlock or none.")
	}
	var reasons []string
	for _, candidate := range candidates {
		sandbox, err := candidate()
		if err == nil {
			return sandbox, nil
		}
		reasons = append(reasons, strings.TrimSuffix(err.Error(), "."))
	}
	refusal := domain.Refuse(domain.Unavailable, "No sandbox works here: %s.", strings.Join(reasons, "; "))
	if runtime.GOOS == "darwin" {
		return nil, refusal.Then("Unset CHASSIS_SANDBOX to use sandbox-exec, or set it to none to run unconfined.")
	}
	return nil, refusal.Then("%s", installAdvice())
}

func installAdvice() string {
	return "Install bubblewrap with `" + programs.Command(programs.Bubblewrap) + "` and allow it user namespaces, or set CHASSIS_SANDBOX=none to run unconfined."
}

// Name is what a run records as having been in force.
func (s *Sandbox) Name() string { return s.name }

// Confined is false only for CHASSIS_SANDBOX=none.
func (s *Sandbox) Confined() bool { return s.enclose != nil }

// Limits says in sentences where this mechanism, on this kernel, falls short of bubblewrap.
func (s *Sandbox) Limits() []string { return slices.Clone(s.limits) }

// Launcher runs commands under the policy. It looks at the paths afresh for each.
func (s *Sandbox) Launcher(policy Policy) process.Launcher {
	return func(ctx context.Context, spec process.Spec) process.Exit {
		if err := makeFolders(policy.Write); err != nil {
			return process.Unstarted(err)
		}
		if !s.Confined() {
			return process.Run(ctx, spec)
		}
		if spec.Loopback && !policy.Network {
			return process.Unstarted(domain.Refuse(domain.Invalid, "With the network off, nothing in the sandbox can reach a service.").
				Then("Set `network: true` in .chassis/config.yaml, or start the service from the test command."))
		}
		home, _ := os.UserHomeDir()
		full := policy
		full.Hide = slices.Concat(policy.Hide, Credentials(home, os.Environ()))
		// The fnm version manager puts Node on PATH through the runtime folder.
		if dir := os.Getenv("XDG_RUNTIME_DIR"); filepath.IsAbs(dir) {
			full.Read = slices.Concat(policy.Read, []string{filepath.Join(dir, "fnm_multishells")})
		}
		// Git gives up on a configuration that it may not read.
		if slices.ContainsFunc(gitConfigs(home, os.Environ()), func(path string) bool { return slices.Contains(full.Hide, path) }) {
			spec.Env = slices.Concat([]string{"GIT_CONFIG_GLOBAL=" + os.DevNull}, spec.Env)
		}
		return s.run(ctx, full, spec)
	}
}

func (s *Sandbox) run(ctx context.Context, policy Policy, spec process.Spec) process.Exit {
	l, err := newLayout(policy)
	if err != nil {
		return process.Unstarted(err)
	}
	enclosure, err := s.enclose(l, spec)
	if err != nil {
		return process.Unstarted(domain.Refuse(domain.Unavailable, "Could not set up %s: %v.", s.name, err).Then("Run `chassis doctor`."))
	}
	if enclosure.Ruleset != nil {
		defer enclosure.Ruleset.Close()
	}
	return enclosure.Run(ctx, spec)
}

// probed returns the sandbox if a command runs in it.
func (s *Sandbox) probed() (*Sandbox, error) {
	spec := process.Spec{Args: []string{"/bin/sh", "-c", ":"}, Dir: "/", Timeout: probeTimeout}
	exit := s.run(context.Background(), Policy{Network: true}, spec)
	var refusal *domain.Refusal
	switch {
	case exit.OK():
		return s, nil
	case errors.As(exit.Err, &refusal):
		return nil, errors.New(s.name + " failed: " + refusal.Reason)
	default:
		return nil, errors.New("a trial command under " + s.name + " " + exit.String())
	}
}

func makeFolders(paths []string) error {
	for _, path := range paths {
		if _, err := os.Lstat(path); err == nil || !filepath.IsAbs(path) {
			continue
		}
		if err := os.MkdirAll(path, 0o700); err != nil {
			return domain.Refuse(domain.Unavailable, "Could not make the folder %q: %v.", path, err).
				Then("Make it yourself, or name one that Chassis may write.")
		}
	}
	return nil
}
