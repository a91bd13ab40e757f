package workspace

import (
	"path"

	"github.com/bmatcuk/doublestar/v4"

	"chassis/domain"
)

// Select returns the files that match a pattern, or lie in a folder that does.
func Select(files []File, patterns ...string) ([]File, error) {
	if err := checkPatterns(patterns); err != nil {
		return nil, err
	}
	var selected []File
	for _, file := range files {
		if matchesWithin(patterns, file.Path) {
			selected = append(selected, file)
		}
	}
	return selected, nil
}

func checkPatterns(patterns []string) error {
	for _, pattern := range patterns {
		if _, err := localPath(pattern); err != nil || !doublestar.ValidatePattern(pattern) {
			return domain.Refuse(domain.Invalid, "%q is not a pattern for paths in the repository.", pattern).
				Then("Write it from the repository's root, like .env or config/**/*.local.")
		}
	}
	return nil
}

// matchesWithin reports whether a pattern matches the path or a folder above it.
func matchesWithin(patterns []string, name string) bool {
	for _, pattern := range patterns {
		if pattern = path.Clean(pattern); pattern == "." {
			return true
		}
		for at := name; at != "." && at != "/"; at = path.Dir(at) {
			if doublestar.MatchUnvalidated(pattern, at) {
				return true
			}
		}
	}
	return false
}
