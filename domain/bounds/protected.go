package bounds

import (
	"slices"
	"strings"
)

// AlwaysProtected lists what no run changes unless its authority names it:
// files that configure Chassis, git, CI services and agents.
func AlwaysProtected() []string {
	return []string{
		".chassis/**", "**/.gitmodules", "**/.gitattributes",

		".github/workflows/**", ".github/actions/**", "**/.gitlab-ci.{yml,yaml}", ".gitlab/ci/**",
		".gitea/workflows/**", ".forgejo/workflows/**", ".circleci/**", ".buildkite/**", ".ci/**",
		".travis.yml", ".drone.yml", ".cirrus.yml", ".woodpecker/**", ".woodpecker.{yml,yaml}",
		".teamcity/**", ".semaphore/**", ".azure-pipelines/**", "azure-pipelines.{yml,yaml}",
		"bitbucket-pipelines.yml", "{.,}appveyor.yml", "cloudbuild.{yml,yaml}", "buildspec.yml", "**/Jenkinsfile",

		"**/AGENTS.md", "**/AGENTS.override.md", "**/CLAUDE.md", "**/CLAUDE.local.md", "**/GEMINI.md",
		"**/.agents/**", "**/.claude/**", "**/.codex/**", "**/.gemini/**", "**/.opencode/**", "**/.cursor/**",
		"**/.windsurf/**", "**/.clinerules/**", "**/opencode.{json,jsonc}", "**/.mcp.json", "**/.cursorrules",
		"**/.windsurfrules", "**/.aider.conf.yml", "**/.github/copilot-instructions.md", "**/.github/instructions/**",
	}
}

// guards holds protected patterns, folded and with their braces expanded.
type guards []string

var alwaysGuarded = guardsOf(AlwaysProtected())

func guardsOf(patterns []string) guards {
	var all guards
	for _, pattern := range patterns {
		pattern = fold(pattern)
		expanded := alternatives(pattern)
		if !slices.Contains(expanded, normal(pattern)) {
			expanded = append(expanded, normal(pattern))
		}
		all = append(all, expanded...)
	}
	return all
}

// matching returns the guards that match a path, or the text of a pattern.
func (g guards) matching(text string) guards {
	text = fold(text)
	var found guards
	for _, guard := range g {
		if guard == text || matchOne(guard, text) {
			found = append(found, guard)
		}
	}
	return found
}

// below reports whether a guard names something inside the folder.
func (g guards) below(folder string) bool {
	prefix := fold(folder) + "/"
	return slices.ContainsFunc(g, func(guard string) bool { return strings.HasPrefix(guard, prefix) })
}

// guarding returns the guards of which a Write pattern must name one to open
// the path. Chassis's own come first: to name a repository's protected **/*.yml
// is not to name its CI configuration.
func (b Bounds) guarding(path string, exists bool) guards {
	if found := alwaysGuarded.matching(path); found != nil {
		return found
	}
	found := guardsOf(b.Protect).matching(path)
	if exists {
		found = append(found, guardsOf(b.ProtectExisting).matching(path)...)
	}
	return found
}

// closed reports whether the path is protected and no Write pattern names it.
func (b Bounds) closed(path string, exists bool) bool {
	guarding := b.guarding(path, exists)
	if guarding == nil || b.spells(path) {
		return false
	}
	for _, pattern := range b.Write {
		for _, one := range alternatives(pattern) {
			if matchOne(one, path) && guarding.matching(one) != nil {
				return false
			}
		}
	}
	return true
}

// spells reports whether a Write pattern is literally the path.
func (b Bounds) spells(path string) bool {
	return slices.ContainsFunc(b.Write, func(pattern string) bool { return normal(pattern) == path })
}
