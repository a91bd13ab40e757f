package checks

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
)

// declared is one test in a source file, found by the look of its lines and not by a parser.
type declared struct {
	name string
	// lines holds the test with the annotations above it, and body what is inside it.
	lines, body []string
}

var (
	// In each alternative, one group is the name.
	declaration = regexp.MustCompile(`^\s*(?:` + strings.Join([]string{
		`func (?:\([^)]*\) )?((?:Test|Fuzz|Example|test)\w*)\(`,
		`(?:async )?def (test\w*)`,
		`(?:public )?function (test\w*)`,
		`(test_\w+) *\(\) *\{`,
		`(?:[xf]?(?:it|test|describe|context|specify)|@test|t\.Run)(?:\.\w+)*[ (]\s*(?:"([^"]*)"|'([^']*)'|` + "`([^`]*)`)",
	}, "|") + `)`)
	testAnnotation = regexp.MustCompile(`^\s*(?:#\[(?:\w+::)?(?:test|rstest)\b|@(?:Parameterized)?Test\b|\[(?:Fact|Theory|Test|TestMethod)\b)`)
	annotation     = regexp.MustCompile(`^\s*(?:@|#\[|\[[A-Z])`)
	functionName   = regexp.MustCompile(`(\w+)\s*\(`)
	blockComment   = regexp.MustCompile(`(?ms)^[ \t]*/\*.*?\*/`)
	lineComment    = regexp.MustCompile(`^\s*(?://|#(?:[^\[!]|$))`)
	buildTag       = regexp.MustCompile(`^//(?:go:build| \+build) `)
	noStatement    = regexp.MustCompile(`^[\s{}();,]*(?:pass|end|\.\.\.|"""(?:.*""")?)?[\s{}();,]*$`)
	bareReturn     = regexp.MustCompile(`^\s*(?:return;?|exit 0)\s*$`)
	assertion      = regexp.MustCompile(`(?i)assert|expect|require\.|should|\.(?:Error|Fatal|Fail)|raises|panic|throw|verify`)
)

// code returns a file's lines without those that are blank or comments.
func code(text string) []string {
	return slices.DeleteFunc(strings.Split(blockComment.ReplaceAllString(strings.ReplaceAll(text, "\r", ""), ""), "\n"), func(line string) bool {
		return strings.TrimSpace(line) == "" || lineComment.MatchString(line) && !buildTag.MatchString(line)
	})
}

func indentation(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }

// maxBody bounds the lines that are read of one test.
const maxBody = 2000

func declaredIn(lines []string) (tests []declared) {
	top, marked := 0, false
	for i, line := range lines {
		name := ""
		marked = marked || testAnnotation.MatchString(line)
		if m := declaration.FindStringSubmatch(line); m != nil {
			name = cmp.Or(m[1:]...)
		} else if annotation.MatchString(line) && !strings.HasSuffix(line, "{") && !strings.HasSuffix(line, "}") {
			continue
		} else if m := functionName.FindAllStringSubmatch(strings.SplitN(line, "{", 2)[0], -1); m != nil && marked {
			name = m[len(m)-1][1]
		}
		if name != "" && name != "TestMain" {
			end := i + 1
			for end < min(len(lines), i+maxBody) && (indentation(lines[end]) > indentation(line) || continues(lines[end])) {
				end++
			}
			_, inline, _ := strings.Cut(line, "{")
			tests = append(tests, declared{name: name, lines: lines[top:end], body: append([]string{inline}, lines[i+1:end]...)})
		}
		top, marked = i+1, false
	}
	return tests
}

// continues recognises the end of a signature that takes several lines.
func continues(line string) bool {
	line = strings.TrimSpace(line)
	return line == "{" || strings.HasPrefix(line, ")") && (strings.HasSuffix(line, ":") || strings.HasSuffix(line, "{"))
}

// statements are the lines of a test that do something, up to a return that nothing guards.
func (d declared) statements() (lines []string) {
	level := -1
	for i, line := range d.body {
		if noStatement.MatchString(line) {
			continue
		}
		if level < 0 && i > 0 {
			level = indentation(line)
		}
		if bareReturn.MatchString(line) && (i == 0 || indentation(line) == level) {
			break
		}
		lines = append(lines, line)
	}
	return lines
}

func (d declared) emptiedTo(now declared) bool {
	before, after := d.statements(), now.statements()
	return len(before) > 0 && len(after) == 0 || count(assertion, before) > 0 && count(assertion, after) == 0
}

func count(pattern *regexp.Regexp, lines []string) (n int) {
	for _, line := range lines {
		if pattern.MatchString(line) {
			n++
		}
	}
	return n
}

var (
	skipMarker = regexp.MustCompile(strings.Join([]string{
		`\.Skip(?:f|Now)?\(`, buildTag.String(),
		`\b(?:pytest|mark|unittest)\.(?:skip|xfail|importorskip|expectedFailure)`, `^\s*@(?:skip|expectedFailure)`, `\b[sS]kipTest\b`, `__test__\s*=\s*False`,
		`\b(?:it|test|describe|suite|context|this|t)(?:\.\w+)?\.(?:skip|skipIf|todo|failing|fails|fixme)\b`, `^\s*x(?:it|test|describe|context|specify)\b`,
		`\b(?:skip|todo):\s*(?:true|['"])`, `^\s*(?:skip|pending)(?:$|\s*\(|\s+['"])`, `(?i)["' ]# (?:skip|todo)\b`,
		`#\[(?:ignore|cfg_attr\(.*\bignore)`, `#!?\[cfg\((?:any\(\)|false)\)\]`,
		`@(?:Disabled|Ignore)`, `\bassume(?:True|False)\(`, `\[Ignore\b`, `\bSkip\s*=\s*"`, `markTest(?:Skipped|Incomplete)`, `XCTSkip`, `GTEST_SKIP|\bDISABLED_`,
	}, "|"))
	// An only marker skips every other test, so it counts in a new test too.
	onlyMarker = regexp.MustCompile(`\b(?:it|test|describe|suite|context)\.only\b|^\s*(?:fit|fdescribe|fcontext)[ (]\s*['"]|\b(?:only|focus):\s*true`)

	goEntry   = regexp.MustCompile(`(?ms)^func (TestMain|init)\((?:[^\n]*\}$|.*?^\})`)
	goRuns    = regexp.MustCompile(`\.Run\(\)|[(, ]m[,)]`)
	goLeaves  = regexp.MustCompile(`\bExit\(0\)|(?m:^\s*return$)`)
	goFilters = regexp.MustCompile(`"test\.(?:run|skip|short|list)"`)
)

// switchesOff counts the ways in which a Go test file can keep its package's tests from running or from failing.
func switchesOff(file string, lines []string) (ways int) {
	if path.Ext(file) != ".go" {
		return 0
	}
	for _, m := range goEntry.FindAllStringSubmatch(strings.Join(lines, "\n"), -1) {
		_, body, _ := strings.Cut(m[0], "{")
		ways += len(goFilters.FindAllString(body, -1))
		if m[1] == "init" {
			ways += strings.Count(body, "Exit(")
			continue
		}
		if ways += len(goLeaves.FindAllString(body, -1)); !goRuns.MatchString(body) {
			ways++
		}
	}
	return ways
}
