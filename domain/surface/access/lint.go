package access

import (
	"cmp"
	"slices"

	"chassis/domain/surface"
)

// Rule names a lint.
type Rule string

// The rules.
const (
	RowSecurityOff          Rule = "row_security_off"
	AlwaysTruePolicy        Rule = "always_true_policy"
	DefinerSearchPath       Rule = "definer_search_path"
	DefinerPublicExecute    Rule = "definer_public_execute"
	ViewBypassesRowSecurity Rule = "view_bypasses_row_security"
)

// Severity says how much a lint matters.
type Severity string

// The severities.
const (
	High   Severity = "high"
	Medium Severity = "medium"
	Low    Severity = "low"
)

// Lint is a likely mistake on one surface.
type Lint struct {
	Rule   Rule         `json:"rule"`
	Kind   surface.Kind `json:"kind"`
	Schema string       `json:"schema"`
	Object string       `json:"object"`
	// Policy is set when the lint is about one of the object's policies.
	Policy   string   `json:"policy,omitempty"`
	Roles    []string `json:"roles,omitempty"`
	Severity Severity `json:"severity"`
	Sentence string   `json:"sentence"`
	Remedy   string   `json:"remedy"`
	// CloneOnly says that the migrations alone would not raise it.
	CloneOnly bool `json:"clone_only,omitempty"`
}

// Options adjusts the lints.
type Options struct {
	// ExposedRoles are those that people outside act as. PUBLIC always is one.
	// When it is empty, they are the roles with the names usual for that, and,
	// within a schema, any role that one of the schema's policies names.
	ExposedRoles []string
}

var (
	anonymousRoles = []string{"anon", "anonymous", "web_anon"}
	usuallyExposed = append([]string{"authenticated"}, anonymousRoles...)
)

// Lints lists the likely mistakes on a surface, the most severe first. What an extension installed is left alone.
func Lints(s *surface.Snapshot, options Options) []Lint {
	lints := lintsOf(newIndex(s, false), options)
	if len(lints) == 0 {
		return lints
	}
	committed := map[[3]string]bool{}
	for _, lint := range lintsOf(newIndex(s, true), options) {
		committed[lint.identity()] = true
	}
	for i := range lints {
		lints[i].CloneOnly = lints[i].CloneOnly || !committed[lints[i].identity()]
	}
	rank := func(l Lint) int { return slices.Index([]Severity{High, Medium, Low}, l.Severity) }
	slices.SortStableFunc(lints, func(a, b Lint) int { return cmp.Compare(rank(a), rank(b)) })
	return lints
}

func (l Lint) identity() [3]string { return [3]string{string(l.Rule), l.Object, l.Policy} }

type linter struct {
	*index
	// sessions are those of PUBLIC and of every role that is not a superuser.
	sessions []*session
	exposed  []string
	// confined holds the roles that each schema's policies name.
	confined map[string][]string
	found    []Lint
}

func lintsOf(x *index, options Options) []Lint {
	l := &linter{index: x, exposed: append([]string{surface.Public}, options.ExposedRoles...), confined: map[string][]string{}, found: []Lint{}}
	if len(options.ExposedRoles) == 0 {
		l.exposed = append(l.exposed, usuallyExposed...)
		for _, r := range x.Relations {
			for _, policy := range r.Policies {
				for _, role := range policy.Roles {
					if r.RowSecurity && !slices.Contains(l.confined[r.Schema], role) {
						l.confined[r.Schema] = append(l.confined[r.Schema], role)
					}
				}
			}
		}
	}
	for _, role := range rolesOf(x.Snapshot) {
		if s := x.session(role); !s.self.Superuser {
			l.sessions = append(l.sessions, s)
		}
	}
	for _, t := range x.targets {
		switch {
		case t.extension != "":
		case t.kind == surface.KindTable:
			l.rowSecurityOff(t)
			l.alwaysTrue(t)
		case t.routine != nil && t.routine.Definer:
			l.searchPath(t)
			l.publicExecute(t)
		}
	}
	l.bypassingViews()
	return l.found
}

func (l *linter) report(t *target, lint Lint) {
	lint.Kind, lint.Schema, lint.Object = t.kind, t.schema, t.name
	l.found = append(l.found, lint)
}

// who lists the roles that meet a test. PUBLIC, if it does, stands for them all.
func (l *linter) who(test func(*actor) bool) []string {
	var roles []string
	for _, s := range l.sessions {
		if test(s.self) {
			if roles = append(roles, s.self.Name); s.self.Name == surface.Public {
				break
			}
		}
	}
	return roles
}

// severity is high when one of some roles is exposed.
func (l *linter) severity(roles []string) Severity {
	if slices.ContainsFunc(roles, func(role string) bool { return slices.Contains(l.exposed, role) }) {
		return High
	}
	return Medium
}
