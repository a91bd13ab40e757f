package catalog_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"chassis/domain/rehearsal"
	"chassis/profiles"
	"chassis/runner/catalog"
)

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func TestEachBuiltInIsCopiedWholeAndRehearses(t *testing.T) {
	t.Parallel()
	for _, name := range profiles.Names() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			repository := catalog.Dir(t.TempDir())
			original := must(catalog.Named(name, repository))(t)
			must(catalog.Copy(repository, original, "mine"))(t)
			copied := must(catalog.Named("mine", repository))(t)
			renamed := strings.Replace(original.Source.Main, "\nname: "+name+"\n", "\nname: mine\n", 1)
			if copied.Source.Main != renamed || !maps.Equal(copied.Source.Files, original.Source.Files) {
				t.Error("the copy differs in more than its name")
			}
			report := must(rehearsal.Explore(copied.Source))(t)
			// A route for a reserved outcome may be a precaution that nothing leads to, and gap_left is there to fail.
			dead := slices.DeleteFunc(report.NeverTaken, func(r rehearsal.Route) bool {
				return slices.Contains([]string{"error", "exhausted", "expired"}, r.Outcome) || r.String() == "gap_left: passed -> plan"
			})
			if len(dead) > 0 || report.Exploration.Cut {
				t.Errorf("after %d events, it never took %v", report.Exploration.Events, dead)
			}
		})
	}
}
