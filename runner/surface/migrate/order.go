package migrate

import (
	"cmp"
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"

	"chassis/domain"
)

const journal = "meta/_journal.json"

var (
	numbered    = regexp.MustCompile(`^(\d+)[^/]*\.sql$`)
	underscored = regexp.MustCompile(`^(\d+)_[^/]*\.sql$`)
	numberedUp  = regexp.MustCompile(`^(\d+)_[^/]*\.up\.sql$`)
	inOwnFolder = regexp.MustCompile(`^[^/]+/migration\.sql$`)
	// undoing matches the files that take a migration back.
	undoing = regexp.MustCompile(`(?i)(?:^|[./])(?:down|undo|rollback|revert)(?:\.sql$|/)|^\d+\.undo\.`)
	pieces  = regexp.MustCompile(`\d+|\D+`)
)

func compareNumbers(a, b string) int {
	a, b = strings.TrimLeft(a, "0"), strings.TrimLeft(b, "0")
	return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
}

// natural orders names by the value of the numbers in them: 2 before 10, and 1_a before 1.1_b.
func natural(a, b string) int {
	cut := func(name string) []string {
		return pieces.FindAllString(strings.ReplaceAll(strings.TrimSuffix(name, path.Ext(name)), "_", " "), -1)
	}
	return cmp.Or(slices.CompareFunc(cut(a), cut(b), func(a, b string) int {
		if digit := func(s string) bool { return '0' <= s[0] && s[0] <= '9' }; digit(a) && digit(b) {
			return compareNumbers(a, b)
		}
		return cmp.Compare(a, b)
	}), cmp.Compare(a, b))
}

// choose returns the SQL files that are wanted, in the order of their bytes.
// It notes the others, apart from those that take a migration back.
func (f *folder) choose(wanted func(name string) bool) []string {
	var chosen []string
	for _, name := range f.names {
		switch {
		case !isSQL(name), undoing.MatchString(name):
		case wanted(name):
			chosen = append(chosen, name)
		default:
			f.note("%s was not applied: it is no migration in the format %s.", f.show(name), f.set.Format)
		}
	}
	slices.Sort(chosen)
	return chosen
}

func (f *folder) sameVersion(a, b string) error {
	return domain.Refuse(domain.Invalid, "%s and %s have the same version, which %s does not allow.", f.show(a), f.show(b), f.set.Format).
		Then("Give one of them another number, or set the format to sql.")
}

// byVersion adds the files that match, by the number that each begins with.
func (f *folder) byVersion(pattern *regexp.Regexp, cut cutter) error {
	names := f.choose(pattern.MatchString)
	order := func(a, b string) int {
		return compareNumbers(pattern.FindStringSubmatch(a)[1], pattern.FindStringSubmatch(b)[1])
	}
	slices.SortStableFunc(names, order)
	for i := 1; i < len(names); i++ {
		if order(names[i-1], names[i]) == 0 {
			return f.sameVersion(names[i-1], names[i])
		}
	}
	return f.addAll(names, cut)
}

func (f *folder) goose() error         { return f.byVersion(underscored, gooseParts) }
func (f *folder) golangMigrate() error { return f.byVersion(numberedUp, whole) }
func (f *folder) sqlx() error          { return f.byVersion(underscored, sqlxParts) }

// These three tools order by name, so 10 comes before 2.
func (f *folder) dbmate() error   { return f.addAll(f.choose(numbered.MatchString), dbmateParts) }
func (f *folder) supabase() error { return f.addAll(f.choose(underscored.MatchString), whole) }
func (f *folder) folders() error {
	names := f.choose(inOwnFolder.MatchString)
	slices.SortFunc(names, func(a, b string) int { return cmp.Compare(path.Dir(a), path.Dir(b)) })
	return f.addAll(names, breakpointParts)
}

// plain takes the folder's own SQL files, or those of its sub-folders when it has none.
func (f *folder) plain() error {
	if slices.ContainsFunc(f.names, func(name string) bool { return isSQL(name) && strings.HasPrefix(name, "migrations/") }) {
		return domain.Refuse(domain.Invalid, "%s holds a folder of migrations, and is not one itself.", f.Shown).Then("Name %s.", f.show("migrations"))
	}
	onTop := func(name string) bool { return isSQL(name) && !strings.Contains(name, "/") }
	flat := slices.ContainsFunc(f.names, onTop)
	names := slices.DeleteFunc(f.choose(func(name string) bool { return !flat || onTop(name) }), func(name string) bool {
		stem, down := strings.CutSuffix(name, "down.sql")
		return down && slices.Contains(f.names, stem+"up.sql")
	})
	slices.SortFunc(names, natural)
	return f.addAll(names, plainParts)
}

func (f *folder) drizzle() error {
	if !slices.Contains(f.names, journal) {
		return f.folders()
	}
	text, err := f.text(journal)
	if err != nil {
		return err
	}
	const remedy = "Restore it from version control, or generate the migrations again."
	var listed struct{ Entries []struct{ Tag string } }
	if err := json.Unmarshal([]byte(text), &listed); err != nil {
		return domain.Refuse(domain.Invalid, "%s is not drizzle's journal: %v.", f.show(journal), err).Then(remedy)
	}
	var names []string
	for _, entry := range listed.Entries {
		name := entry.Tag + ".sql"
		if !slices.Contains(f.names, name) || len(names) == maxEntries {
			return domain.Refuse(domain.NotFound, "%s lists %.200q, which is not in the folder.", f.show(journal), name).Then(remedy)
		}
		names = append(names, name)
	}
	f.choose(func(name string) bool { return slices.Contains(names, name) })
	return f.addAll(names, breakpointParts)
}
