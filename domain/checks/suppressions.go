package checks

import (
	"fmt"
	"regexp"
	"strings"
)

var suppression = regexp.MustCompile(strings.Join([]string{
	`(?i:(?://|#|/\*|--|<!--)\s*(?:nolint|noqa|#?nosec|nosemgrep|nosonar|noinspection|lint:(?:file-)?ignore|(?:type|pyright):\s*ignore|(?:ruff|flake8):\s*noqa))`,
	`(?:eslint|oxlint|stylelint|tslint|revive|rubocop|pylint|swiftlint|phpcs)[-:] ?disable`, `shellcheck disable`, `biome-ignore`, `@ts-(?:ignore|nocheck|expect-error)`,
	`#!?\[(?:allow|expect)\(`, `@Suppress(?:Warnings)?\(`, `#pragma .*(?:warning ?\(?disable|diagnostic ignored)`,
	`^//go:build .*\bignore\b`, `^// Code generated .* DO NOT EDIT`,
}, "|"))

// Suppressions flags the files that have gained a mark which tells a detector to look away.
func Suppressions(edits []Edit) ChangesResult {
	var flags []Flag
	var problems []string
	for _, e := range edits {
		added := count(suppression, strings.Split(e.After, "\n")) - count(suppression, strings.Split(e.Before, "\n"))
		if added > 0 {
			detail := fmt.Sprintf("Lines that silence a detector: %d more than before.", added)
			flags, problems = append(flags, Flag{e.Path, "suppressed", detail}), append(problems, e.Path+": "+detail)
		}
	}
	return flagged(flags, problems)
}
