package checks

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"chassis/domain"
)

// Proof is the claim that some test files show a fix to work.
type Proof struct {
	Command string
	// Files maps each of the proof's paths to its content after the fix.
	Files map[string]string
	// Changed lists all that differs between the base and the fix, and Tree describes the fix.
	Changed []string
	Tree    Tree
	// Names are the tests that the fixer claims.
	Names []string
}

// ProofResult is the result of prove_fix.
type ProofResult struct {
	domain.Verdict
	Proven      []string `json:"proven"`
	ProvenNamed []string `json:"proven_named"`
}

// Unproven is the result of a proof that shows nothing.
func Unproven(outcome string, problems ...string) ProofResult {
	return ProofResult{Verdict: Conclude(outcome, problems...), Proven: []string{}, ProvenNamed: []string{}}
}

func (p Proof) paths() []string { return slices.Sorted(maps.Keys(p.Files)) }

// Faults lists why the proof is not worth running.
func (p Proof) Faults() (faults []string) {
	if len(p.Files) == 0 {
		return []string{"The proof names no test file."}
	}
	for _, file := range p.paths() {
		if runsScript(p.Command, file) {
			faults = append(faults, file+" is a script that the test command runs, so it proves nothing.")
		} else if !isTestFile(file) {
			faults = append(faults, file+" is not a test file, so it proves nothing.")
		}
	}
	if !slices.ContainsFunc(p.Changed, func(file string) bool {
		return !isTestFile(file) && !matchesAny(runnerPatterns, file) && !runsScript(p.Command, file)
	}) {
		faults = append(faults, "Nothing but tests changed, so there is no fix to prove.")
	}
	return faults
}

var goTestFunc = regexp.MustCompile(`(?m)^func ((?:Test|Fuzz|Example)\w*)\(`)

// GoTests names the top-level Go tests of the proof, for running them apart from a test that crashes.
func (p Proof) GoTests() (names []string) {
	for _, file := range p.paths() {
		if strings.HasSuffix(file, "_test.go") {
			for _, m := range goTestFunc.FindAllStringSubmatch(p.Files[file], -1) {
				names = append(names, m[1])
			}
		}
	}
	return names
}

// holds reports whether a test comes from one of the proof's files.
func (p Proof) holds(t Test) bool {
	for file, content := range p.Files { // any one will do, so the order does not matter
		if t.Go && p.holdsGo(t, file, content) || !t.Go && holdsOther(t, file, content) {
			return true
		}
	}
	return false
}

func (p Proof) holdsGo(t Test, file, content string) bool {
	parts := strings.Split(t.Name, "/")
	home, _, isData := strings.Cut("/"+file, "/testdata/")
	if isData {
		stem := strings.TrimSuffix(path.Base(file), path.Ext(file))
		return p.Tree.goPackage(path.Join(".", home, "x")) == t.Suite && (slices.Contains(parts[1:], stem) || slices.Contains(parts[1:], path.Base(file)))
	}
	if !strings.HasSuffix(file, "_test.go") || p.Tree.goPackage(file) != t.Suite && t.Suite != "command-line-arguments" {
		return false
	}
	// A suite's tests are methods, which run as subtests.
	return strings.Contains("\n"+content, "\nfunc "+parts[0]+"(") || len(parts) > 1 && strings.Contains(content, ") "+parts[1]+"(")
}

func holdsOther(t Test, file, content string) bool {
	if t.File != "" {
		return strings.HasSuffix("/"+file, "/"+path.Clean(t.File))
	}
	if t.Name == file || t.Name == path.Base(file) {
		return true
	}
	// A runner that names modules or classes tells apart the tests of one name in two files.
	stem := strings.TrimSuffix(path.Base(file), path.Ext(file))
	if slices.Contains([]string{".py", ".java", ".kt", ".cs", ".php"}, path.Ext(file)) && t.Suite != "" && !mentions(t.Suite, stem) {
		return false
	}
	return mentions(content, bareName(t.Name))
}

var parameters = regexp.MustCompile(`^(\w+)[\[(].*$`)

func bareName(name string) string { return parameters.ReplaceAllString(name, "$1") }

// mentions reports whether text holds the name, and not only as a part of a longer word.
func mentions(text, name string) bool {
	pattern, err := regexp.Compile(`(?:^|\W)` + regexp.QuoteMeta(name) + `(?:\W|$)`)
	return name != "" && err == nil && pattern.MatchString(text)
}

// Judge takes the run on the base with the proof's files laid over it, and the run on the fix.
func (p Proof) Judge(before, after TestReport) ProofResult {
	switch {
	case after.Unbuilt:
		return Unproven(Failed, "The fix does not build.", after.NotRun)
	case before.Unbuilt:
		return Unproven(Failed, "Without the fix the proof does not build, and a broken build is not a failing test.", before.NotRun)
	case before.NotRun != "" || after.NotRun != "":
		return Unproven(Incomplete, "The tests could not run.", cmp.Or(after.NotRun, before.NotRun))
	case before.Outcome() == Passed:
		return Unproven(Failed, "The proof passes without the fix.")
	case len(after.Tests) == 0 && len(after.Broken) == 0:
		return Unproven(Incomplete, "The test command gives no result for each test, so a failing test cannot be told from a broken build. "+
			"Make it print TAP or write JUnit XML.")
	}
	was, result := before.statuses(), Unproven(Passed)
	var proven, own []Test
	var red, unseen []string
	for _, t := range after.Tests {
		if !p.holds(t) {
			continue
		}
		switch own = append(own, t); {
		case t.Status == Pass && was[t.ID] == Fail:
			proven, result.Proven = append(proven, t), append(result.Proven, t.ID)
		case t.Status == Fail:
			red = append(red, t.ID+" fails with the fix. "+t.Message)
		case t.Status == Pass && was[t.ID] == "":
			unseen = append(unseen, t.ID)
		}
	}
	if len(proven) == 0 {
		return unprovenBecause(before, after, len(own), red, unseen)
	}
	for _, name := range p.Names {
		if slices.ContainsFunc(proven, func(t Test) bool { return t.answersTo(name) }) && !slices.Contains(result.ProvenNamed, name) {
			result.ProvenNamed = append(result.ProvenNamed, name)
		}
	}
	result.Proven = first(result.Proven, maxListed)
	return result
}

func unprovenBecause(before, after TestReport, own int, red, unseen []string) ProofResult {
	newlyWhole := slices.DeleteFunc(slices.Clone(before.Broken), func(suite string) bool { return slices.Contains(after.Broken, suite) })
	switch {
	case len(red) > 0:
		return Unproven(Failed, red...)
	case len(unseen) > 0 && len(newlyWhole) > 0:
		return Unproven(Failed, sentences("Without the fix %s does not build or load, and a broken build is not a failing test.", newlyWhole)...)
	case len(unseen) > 0:
		return Unproven(Incomplete, sentences("%s did not run without the fix.", unseen)...)
	case own == 0 && len(after.Broken) > 0:
		return Unproven(Failed, sentences("With the fix, %s does not build, load or finish.", after.Broken)...)
	case own == 0 && after.Outcome() == Failed:
		return Unproven(Incomplete, "No test of the proof's files ran, and another test may have stopped the command first.")
	case own == 0:
		return Unproven(Failed, "The command ran no test whose name stands in the proof's files.")
	}
	return Unproven(Failed, "No test of the proof fails without the fix and passes with it.")
}

// answersTo takes a test's id, its own name, or an end of the id that holds that name whole.
func (t Test) answersTo(name string) bool {
	if name == t.ID || name == t.Name || name == bareName(t.Name) {
		return true
	}
	rest, isEnd := strings.CutSuffix(t.ID, name)
	return isEnd && len(name) > len(t.Name) && strings.ContainsAny(rest[len(rest)-1:], "./: ")
}
