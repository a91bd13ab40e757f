package delivery

import (
	"slices"

	"chassis/domain/bounds"
)

// CapScope returns the part of a contract's scope that the configured bounds
// surely allow, and the patterns that had to be narrowed or left out. A contract
// can therefore open no protected path.
func CapScope(scope []string, configured bounds.Bounds) (capped, cut []string) {
	capped, cut = []string{}, []string{}
	for _, pattern := range scope {
		if configured.Covers(pattern) {
			capped = append(capped, pattern)
			continue
		}
		cut = append(cut, pattern)
		asked := bounds.Bounds{Write: []string{pattern}, Protect: configured.Protect}
		for _, allowed := range configured.Write {
			if asked.Covers(allowed) && !slices.Contains(capped, allowed) {
				capped = append(capped, allowed)
			}
		}
	}
	return capped, cut
}
