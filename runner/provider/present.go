package provider

import (
	"slices"

	"chassis/domain"
	"chassis/domain/config"
	"chassis/runner/process"
)

// Present is Check without starting anything: it refuses an agent CLI that is not
// installed, or has neither a credential nor a variable of the provider's own.
func Present(c config.Provider, environ []string) error {
	worker, err := New(c)
	a, isAgent := worker.(agent)
	if !isAgent {
		return err
	}
	if _, err := process.LookPath(a.name, environ); err != nil {
		return domain.Refuse(domain.NotFound, "%s is not installed: there is no %s on PATH.", a.title, a.name).Then("%s", a.install())
	}
	found := a.credential(environ)
	if found.key == "" && found.login == nil && !slices.ContainsFunc(c.Env, func(name string) bool { return getenv(environ, name) != "" }) {
		return domain.Refuse(domain.Unauthenticated, "%s has no key and no login.", a.title).Then("%s", a.signIn)
	}
	return nil
}
