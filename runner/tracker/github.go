// Package tracker holds the adapters for GitHub. Each is bound to one task, and
// can do nothing else. The token stays here, and goes to one address only.
//
// An error is a *domain.Refusal when asking again will not help, and an
// *Unavailable when it may.
package tracker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"chassis/domain"
	"chassis/domain/config"
	"chassis/domain/contract"
	"chassis/runner/process"
	"chassis/runner/transport"
)

const publicAPI = "https://api.github.com"

// GitHub makes the adapters for one repository's runs.
type GitHub struct {
	api   *url.URL
	token string
	// own is zero when neither the configuration nor origin names a repository.
	own contract.Repository

	// timeout bounds a request, and pause is the first wait before asking again.
	// settle is how long after it was sent a creation may still turn up.
	timeout, pause, settle time.Duration

	mu     sync.Mutex
	cached map[string]reply
}

// Configured reports whether the environment gives access to GitHub.
func Configured(environ []string) bool { return setting(environ, config.GitHubTokenVariable) != "" }

func setting(environ []string, name string) string {
	value, _ := process.Lookup(environ, name)
	return strings.TrimSpace(value)
}

// Open takes the address and the token from Chassis's own environment, and the
// repository from its configuration or else from origin's address. It sends nothing.
func Open(environ []string, c config.GitHub, origin string) (*GitHub, error) {
	if !Configured(environ) {
		return nil, domain.Refuse(domain.Unauthenticated, "Chassis has no token for GitHub.").
			Then("Set %s where Chassis runs.", config.GitHubTokenVariable)
	}
	api, err := config.ParseAPI(cmp.Or(setting(environ, config.GitHubAPIVariable), publicAPI))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", config.GitHubAPIVariable, err)
	}
	if c.API != "" && c.API != api.String() {
		return nil, domain.Refuse(domain.Forbidden, "The repository expects GitHub at %s, and Chassis's token is for %s.", domain.OneLine(c.API), api).
			Then("If you trust that address, set %s to it where Chassis runs.", config.GitHubAPIVariable)
	}
	g := &GitHub{
		api: api, token: setting(environ, config.GitHubTokenVariable), own: c.Repository, cached: map[string]reply{},
		// GitHub itself gives a request up after ten seconds.
		timeout: 20 * time.Second, pause: 250 * time.Millisecond, settle: 20 * time.Second,
	}
	if g.own.IsZero() {
		g.own, _ = contract.RepositoryOfRemote(origin)
	}
	return g, nil
}

// OpenIn is Open for the user's repository in dir, which need not have an origin.
func OpenIn(ctx context.Context, environ []string, c config.GitHub, dir string) (*GitHub, error) {
	remote, err := transport.Origin(ctx, dir, environ)
	if errors.Is(err, transport.ErrNoOrigin) {
		return Open(environ, c, "")
	} else if err != nil {
		return nil, err
	}
	return Open(environ, c, remote.URL())
}

// resolve returns a repository without its host, which must be the token's. The zero one is the run's own.
func (g *GitHub) resolve(r contract.Repository) (contract.Repository, error) {
	if r = cmp.Or(r, g.own); r.IsZero() {
		return r, domain.Refuse(domain.Invalid, "Origin's address does not say which repository on GitHub this is.").
			Then("Write github: {repository: OWNER/REPO} in %s.", config.Path)
	}
	if r.Host != "" && !slices.Contains([]string{g.api.Host, g.api.Hostname(), strings.TrimPrefix(g.api.Host, "api.")}, r.Host) {
		return r, domain.Refuse(domain.Forbidden, "%s is on %s, and Chassis's token is for %s.", r, r.Host, g.api).
			Then("If you trust that host, set %s to its API where Chassis runs. If it is an alias, write OWNER/REPO without it, as github.repository in %s.",
				config.GitHubAPIVariable, config.Path)
	}
	r.Host = ""
	return r, nil
}

// Resolve spells an issue's reference in the one way that the adapters return it.
func (g *GitHub) Resolve(ref contract.Ref) (contract.Ref, error) {
	if !ref.IsIssue() {
		return ref, domain.Refuse(domain.Invalid, "%s is a file, and not an issue.", ref).Then("Write github:OWNER/REPO#N.")
	}
	var err error
	ref.Repository, err = g.resolve(ref.Repository)
	return ref, err
}

// address is that of something in a resolved repository.
func (g *GitHub) address(r contract.Repository, format string, args ...any) string {
	return g.api.String() + "/repos/" + r.String() + fmt.Sprintf(format, args...)
}

// key identifies a write over all runs and nodes.
func (g *GitHub) key(kind string, r contract.Repository, parts ...string) domain.Digest {
	return domain.DigestOf(fmt.Appendf(nil, "%q %q %q %q", g.api, kind, r, parts))
}

// Unavailable says that GitHub is limiting requests, or could not be reached.
type Unavailable struct {
	// Failure is a Quota or an Outage, with the time to try again.
	domain.Failure
	// unclear says that the request may have taken effect.
	unclear bool
}

func (u *Unavailable) Error() string { return u.Detail }
