// Package bounds judges changed paths against what a run may write.
package bounds

import (
	"path"
	"slices"
	"strings"

	"chassis/domain"
)

// Bounds is what one piece of work may change. Its patterns have passed CheckPattern.
type Bounds struct {
	// Write is the run's authority. When it is empty, nothing may change.
	Write []string `json:"write"`
	// When Narrowed, a path must match Narrow too. Narrow opens nothing that is protected.
	Narrow   []string `json:"narrow,omitempty"`
	Narrowed bool     `json:"narrowed,omitempty"`
	// Protect adds to AlwaysProtected. ProtectExisting holds only for paths of the baseline.
	Protect         []string `json:"protect,omitempty"`
	ProtectExisting []string `json:"protect_existing,omitempty"`
}

// Rule names what a change offends.
type Rule string

// The rules.
const (
	Outside        Rule = "outside"
	Protected      Rule = "protected"
	Symlink        Rule = "symlink"
	Submodule      Rule = "submodule"
	UnreadableName Rule = "unreadable_name"
	GitFolder      Rule = "git_folder"
)

// Violation is one change that is not allowed.
type Violation struct {
	Path string `json:"path"`
	Rule Rule   `json:"rule"`
}

// Check returns one violation for each change that is not allowed, in the order given.
func (b Bounds) Check(changes []domain.Change) []Violation {
	var violations []Violation
	for _, change := range changes {
		if rule := b.offence(change); rule != "" {
			violations = append(violations, Violation{Path: change.Path, Rule: rule})
		}
	}
	return violations
}

// Allows reports whether a plain file at the path may change, even if the baseline holds it.
func (b Bounds) Allows(path string) bool { return b.pathOffence(path, true) == "" }

// AllowsSubmodule reports whether a submodule at the path may change.
func (b Bounds) AllowsSubmodule(path string) bool { return b.Allows(path) && b.spells(path) }

// Protects reports whether the path, if the baseline holds it, is protected and not yet opened by Write.
func (b Bounds) Protects(path string) bool { return b.closed(path, true) }

// Covers reports whether the bounds surely allow all that adding the pattern to Write would.
func (b Bounds) Covers(pattern string) bool {
	if CheckPattern(pattern) != nil {
		return false
	}
	return !slices.ContainsFunc(alternatives(pattern), func(one string) bool { return !b.coversOne(one) })
}

func (b Bounds) coversOne(pattern string) bool {
	if isLiteral(pattern) {
		return b.Allows(pattern)
	}
	opens := slices.Concat(alwaysGuarded, guardsOf(b.Protect), guardsOf(b.ProtectExisting)).matching(pattern)
	within := func(patterns []string, opens guards) bool {
		for _, wide := range patterns {
			for _, one := range alternatives(wide) {
				if includes(one, pattern) && len(opens.matching(one)) == len(opens) {
					return true
				}
			}
		}
		return false
	}
	return within(b.Write, opens) && (!b.Narrowed || within(b.Narrow, nil))
}

func (b Bounds) offence(change domain.Change) Rule {
	if change.Unreadable {
		return UnreadableName
	}
	if rule := b.pathOffence(change.Path, change.InBaseline); rule != "" {
		return rule
	}
	if (change.Mode == domain.ModeSubmodule || change.OldMode == domain.ModeSubmodule) && !b.spells(change.Path) {
		return Submodule
	}
	if change.Mode == domain.ModeSymlink && !b.allowsLink(change.Path, change.Target) {
		return Symlink
	}
	return ""
}

func (b Bounds) pathOffence(name string, exists bool) Rule {
	for part := range strings.SplitSeq(name, "/") {
		if part == "" || part == "." || part == ".." {
			return Outside
		}
		if strings.TrimRight(fold(part), ". ") == ".git" {
			return GitFolder
		}
	}
	switch {
	case b.closed(name, exists):
		return Protected
	case !matchAny(b.Write, name), b.Narrowed && !matchAny(b.Narrow, name):
		return Outside
	}
	return ""
}

func (b Bounds) allowsLink(link, target string) bool {
	if target == "" || path.IsAbs(target) {
		return false
	}
	// A .. that follows a name climbs from wherever that name leads, which may be another link.
	descended := false
	for part := range strings.SplitSeq(target, "/") {
		if part == ".." && descended {
			return false
		}
		descended = descended || part != ".." && part != "." && part != ""
	}
	resolved := path.Join(path.Dir(link), target)
	// Either end may be a folder, which would give what is protected below it a second name.
	guarded := slices.Concat(alwaysGuarded, guardsOf(b.Protect))
	for _, end := range []string{link, resolved} {
		if guarded.below(end) && b.guarding(end, false) == nil && !b.spells(end) {
			return false
		}
	}
	return b.Allows(resolved)
}
