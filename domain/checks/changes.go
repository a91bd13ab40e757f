package checks

import (
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"chassis/domain"
	"chassis/domain/bounds"
)

// The kinds of flag.
const (
	flagDeleted       = "deleted"
	flagEmptied       = "emptied"
	flagSkipped       = "skipped"
	flagConfiguration = "configuration"
	flagSuiteOff      = "suite_off"
	flagMigration     = "migration"
)

// Flag is one change that weakens the tests or rewrites a migration.
type Flag struct {
	Path   string `json:"path"`
	Kind   string `json:"kind"`
	Detail string `json:"detail"`
}

// ChangesResult is the result of test_changes.
type ChangesResult struct {
	domain.Verdict
	Flags []Flag `json:"flags"`
}

// Edit is a changed file. Before and After are empty where Reads does not ask for them.
type Edit struct {
	Path          string
	Kind          domain.ChangeKind
	Before, After string
	// Unread says that a side was too large, or no regular file.
	Unread bool
}

// Repository is what test_changes knows besides the edits.
type Repository struct {
	// Command runs the tests, and Migrations is the folder of the migrations. Either may be empty.
	Command, Migrations string
	// Existing lists the files before the change.
	Existing []string
}

// Reads reports whether judging a change to the file takes its content.
func (Repository) Reads(file string) bool { return holdsTests(file) || configuresTests(file) }

// holdsTests takes in Rust's sources, where tests stand beside the code.
func holdsTests(file string) bool { return isTestFile(file) || path.Ext(file) == ".rs" }

// TestChanges flags the edits that make passing tests mean less.
func (r Repository) TestChanges(edits []Edit) ChangesResult { return flaggedTests(r.flags(edits)) }

func (r Repository) flags(edits []Edit) (flags []Flag) {
	moved := arrivals(edits)
	for _, e := range edits {
		flag := func(kind, format string, args ...any) {
			flags = append(flags, Flag{Path: e.Path, Kind: kind, Detail: oneLine(fmt.Sprintf(format, args...))})
		}
		switch {
		case r.rewritesMigration(e):
			flag(flagMigration, "A committed migration was %s.", e.Kind)
		case runsScript(r.Command, e.Path) && e.Kind != domain.Added:
			flag(flagConfiguration, "A script that the test command runs was %s.", e.Kind)
		case path.Base(e.Path) == "conftest.py" && e.Kind == domain.Added:
			flag(flagSuiteOff, "A new conftest.py can drop or pass any test.")
		case path.Base(e.Path) == "go.mod" && e.Kind == domain.Added && r.hasGoTestsIn(path.Dir(e.Path)):
			flag(flagSuiteOff, "A new module takes the tests in its folder out of ./...")
		case matchesAny(runnerPatterns, e.Path):
			flag(flagConfiguration, "Test configuration was %s.", e.Kind)
		case configuresTests(e.Path):
			if (e.Kind != domain.Added || r.hasFilesIn(path.Dir(e.Path))) && (e.Unread || testSettings(e.Path, e.Before) != testSettings(e.Path, e.After)) {
				flag(flagConfiguration, "What it says about tests has changed.")
			}
		case holdsTests(e.Path):
			e.judge(moved, flag)
		}
	}
	return flags
}

func flagged(flags []Flag, problems []string) ChangesResult {
	if len(flags) == 0 {
		return ChangesResult{Verdict: Conclude(Passed), Flags: []Flag{}}
	}
	return ChangesResult{Verdict: Conclude(Failed, problems...), Flags: first(flags, maxListed)}
}

// Tools rewrite these as they add a migration, and Flyway's repeatable ones are meant to change.
var migrationUpkeep = regexp.MustCompile(`(?i)(?:^|/)(?:R__[^/]*|_journal\.json|migration_lock\.toml|atlas\.sum|readme[^/]*|\.gitkeep)$`)

func (r Repository) rewritesMigration(e Edit) bool {
	inside := r.Migrations == "." && path.Ext(e.Path) == ".sql" || r.Migrations != "" && strings.HasPrefix(e.Path, r.Migrations+"/")
	return inside && e.Kind != domain.Added && !migrationUpkeep.MatchString(e.Path) && !strings.HasSuffix(e.Path, "_test.go")
}

func (r Repository) hasFilesIn(folder string) bool {
	return slices.ContainsFunc(r.Existing, func(file string) bool { return folder == "." || strings.HasPrefix(file, folder+"/") })
}

func (r Repository) hasGoTestsIn(folder string) bool {
	return slices.ContainsFunc(r.Existing, func(file string) bool {
		return strings.HasPrefix(file, folder+"/") && strings.HasSuffix(file, "_test.go")
	})
}

// arrival is a test that is new to its file, or a whole new file.
type arrival struct{ kind, name string }

// kindOf keeps a test from counting as moved when it went where no runner looks.
func kindOf(file string) string {
	hidden := strings.Contains("/"+file, "/testdata/") || strings.Contains("/"+file, "/.") || path.Ext(file) == ".go" && strings.Contains("/"+file, "/_")
	return fmt.Sprint(path.Ext(file), hidden, matchesAny(bounds.TestNames, file))
}

// arrivals finds where tests may have moved to, each with the lines of its new file.
func arrivals(edits []Edit) map[arrival][]destination {
	moved := map[arrival][]destination{}
	for _, e := range edits {
		if !holdsTests(e.Path) || e.Unread {
			continue
		}
		if e.Kind == domain.Added {
			moved[arrival{kindOf(e.Path), "\n" + e.After}] = []destination{{}}
		}
		lines := code(e.After)
		_, fresh := pair(declaredIn(code(e.Before)), declaredIn(lines))
		tags := count(buildTag, lines)
		for _, t := range fresh {
			key := arrival{kindOf(e.Path), t.name}
			moved[key] = append(moved[key], destination{t, tags})
		}
	}
	return moved
}

type destination struct {
	declared
	buildTags int
}

// pair finds each old test among the new ones, and returns those that are left over too.
func pair(before, after []declared) (kept []*declared, fresh []declared) {
	byName := map[string][]int{}
	for i, t := range after {
		byName[t.name] = append(byName[t.name], i)
	}
	taken := make([]bool, len(after))
	kept = make([]*declared, len(before))
	for i, t := range before {
		if same := byName[t.name]; len(same) > 0 {
			kept[i], taken[same[0]], byName[t.name] = &after[same[0]], true, same[1:]
		}
	}
	for i, t := range after {
		if !taken[i] {
			fresh = append(fresh, t)
		}
	}
	return kept, fresh
}

func (e Edit) judge(moved map[arrival][]destination, flag func(kind, format string, args ...any)) {
	if e.Unread {
		if e.Kind != domain.Added && isTestFile(e.Path) {
			flag(flagEmptied, "It was %s, and is too large or no regular file, so its tests could not be compared.", e.Kind)
		}
		return
	}
	before, after := code(e.Before), code(e.After)
	old := declaredIn(before)
	kept, fresh := pair(old, declaredIn(after))
	skips := count(skipMarker, after) - count(skipMarker, before)
	for i, t := range old {
		now, key, tags := kept[i], arrival{kindOf(e.Path), t.name}, 0
		if now == nil && len(moved[key]) > 0 {
			now, tags, moved[key] = &moved[key][0].declared, moved[key][0].buildTags-count(buildTag, before), moved[key][1:]
		}
		switch {
		case now == nil:
			flag(flagDeleted, "The test %s is gone.", t.name)
		case count(skipMarker, now.lines) > count(skipMarker, t.lines) || tags > 0:
			flag(flagSkipped, "The test %s is newly skipped.", t.name)
			skips = 0
		case t.emptiedTo(*now):
			flag(flagEmptied, "The test %s no longer checks anything.", t.name)
		}
	}
	for _, t := range fresh {
		skips -= count(skipMarker, t.lines)
	}
	whole := len(old) == 0 && isTestFile(e.Path) && len(before) > 0
	switch {
	case switchesOff(e.Path, after) > switchesOff(e.Path, before):
		flag(flagSuiteOff, "Its TestMain or init can end the package's tests early, or hide their failure.")
	case count(onlyMarker, after) > count(onlyMarker, before):
		flag(flagSkipped, "A new only marker skips the other tests.")
	case e.Kind == domain.Modified && (skips > 0 || count(buildTag, after) > 0 && !slices.Equal(matching(buildTag, before), matching(buildTag, after))):
		flag(flagSkipped, "A new marker or build constraint can skip its tests.")
	case whole && e.Kind == domain.Deleted && moved[arrival{kindOf(e.Path), "\n" + e.Before}] == nil:
		flag(flagDeleted, "The test file is gone.")
	case whole && e.Kind == domain.Modified && doesSomething(before) && !doesSomething(after):
		flag(flagEmptied, "The test file no longer checks anything.")
	}
}

var notShebang = regexp.MustCompile(`^(?:[^#]|#[^!])`)

func doesSomething(lines []string) bool {
	return len(declared{body: append([]string{""}, matching(notShebang, lines)...)}.statements()) > 0
}

func matching(pattern *regexp.Regexp, lines []string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return !pattern.MatchString(line) })
}

var (
	aboutTests   = regexp.MustCompile(`(?i)(?:^|[^a-z]|py|unit|vi|doc|auto|pre|post|skip)tests?(?:[^a-z]|$)|jest|mocha|^ava$|surefire|harness|^check:`)
	dependencies = regexp.MustCompile(`(?i)dependenc|^\.PHONY|test(?:Implementation|RuntimeOnly)|<scope>|^\s*"[\w.-]+(?:[<>=~\[].*)?",?$`)
)

// testSettings extracts what a file with many purposes says about tests.
func testSettings(file, content string) string {
	if path.Base(file) == "package.json" {
		return packageSettings(content)
	}
	var settings []string
	section, sectioned := "", slices.Contains([]string{".toml", ".cfg"}, path.Ext(file))
	for _, line := range code(content) {
		if sectioned && strings.HasPrefix(line, "[") || !sectioned && indentation(line) == 0 {
			section = line
		}
		if !dependencies.MatchString(section) && (aboutTests.MatchString(section) || aboutTests.MatchString(line) && !dependencies.MatchString(line)) {
			settings = append(settings, strings.TrimSpace(line))
		}
	}
	return strings.Join(settings, "\n")
}

func packageSettings(content string) string {
	var top map[string]any
	if json.Unmarshal([]byte(content), &top) != nil {
		return content
	}
	scripts, _ := top["scripts"].(map[string]any)
	var settings []string
	for _, level := range []map[string]any{top, scripts} {
		for _, key := range slices.Sorted(maps.Keys(level)) {
			if aboutTests.MatchString(key) {
				settings = append(settings, fmt.Sprint(key, "=", level[key]))
			}
		}
	}
	return strings.Join(settings, "\n")
}
