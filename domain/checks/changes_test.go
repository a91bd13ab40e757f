package checks

import (
	"strings"
	"testing"

	"chassis/domain"
)

func edit(path, before, after string) Edit {
	e := Edit{Path: path, Kind: domain.Modified, Before: before, After: after}
	if before == "" {
		e.Kind = domain.Added
	} else if after == "" {
		e.Kind = domain.Deleted
	}
	return e
}

func TestSuppressions(t *testing.T) {
	for line, want := range map[string]string{
		"a = a //nolint:all": Failed, "import os  # noqa": Failed, "// eslint-disable-next-line": Failed, "#[allow(unused)]": Failed,
		"//go:build ignore": Failed, "// @ts-ignore": Failed, "allow(nolint)": Passed,
	} {
		const old = "x // nolint\n"
		equal(t, line+" "+Suppressions([]Edit{edit("a", old, line+"\n"+old)}).Outcome, line+" "+want)
	}
}

func TestTestChanges(t *testing.T) {
	const (
		golang = "package a\n\nfunc TestA(t *testing.T) {\n\tif f() != 1 {\n\t\tt.Fatal(1)\n\t}\n}\n"
		python = "import a\n\ndef test_a():\n    assert a.f() == 1\n"
		script = "describe('a', () => {\n  it('adds', () => {\n    expect(f()).toBe(1)\n  })\n})\n"
		rust   = "fn f() {}\n#[test]\nfn adds() {\n    assert!(f());\n}\n"
		java   = "class ATest {\n  @Test\n  void adds() {\n    assertTrue(f());\n  }\n}\n"
		rules  = "build:\n\tcc a.c\ntest:\n\t./check\n"
		node   = `{"scripts": {"test": "jest", "build": "tsc"}, "devDependencies": {"jest": "1"}}`
		toml   = "[project]\ndependencies = [\n  \"pytest>=7\",\n]\n[tool.pytest.ini_options]\naddopts = '-q'\n"
	)
	swap := func(path, text, from, to string) []Edit {
		return []Edit{edit(path, text, strings.Replace(text, from, to, 1))}
	}
	added := func(path, text string) []Edit { return []Edit{edit(path, "", text)} }
	for name, tc := range map[string]struct {
		edits []Edit
		want  string
	}{
		"a new test that may skip": {swap("a_test.go", golang, "func", "func TestB(t *testing.T) {\n\tt.Skip()\n}\nfunc"), ""},
		"a moved file":             {[]Edit{edit("a_test.go", golang, ""), edit("b/b_test.go", "", golang)}, ""},
		"a moved fixture":          {[]Edit{edit("testdata/a.txt", "x", ""), edit("testdata/b.txt", "", "x")}, ""},
		"a sound TestMain":         {added("m_test.go", "func TestMain(m *testing.M) {\n\tos.Exit(m.Run())\n}\n"), ""},
		"other source":             {[]Edit{edit("a.go", "x", ""), edit("src/a.rs", rust, "fn g() {}\n"+rust)}, ""},
		"another rule of make":     {swap("Makefile", rules, "cc", "gcc"), ""},
		"a newer test runner":      {append(swap("package.json", node, `"1"`, `"2"`), swap("pyproject.toml", toml, "7", "8")...), ""},
		"a new migration":          {[]Edit{edit("db/2.sql", "", "x"), edit("db/meta/_journal.json", "1", "2"), edit("dbx/1.sql", "1", "2")}, ""},

		"a deleted file":           {[]Edit{edit("a_test.go", golang, "")}, "deleted"},
		"a deleted script":         {[]Edit{edit("tests/a.sh", "exit 1", "")}, "deleted"},
		"moved out of sight":       {[]Edit{edit("a_test.go", golang, ""), edit("testdata/a_test.go", "", golang)}, "deleted"},
		"moved behind a tag":       {[]Edit{edit("a_test.go", golang, ""), edit("b_test.go", "", "//go:build never\n"+golang)}, "skipped"},
		"renamed to no test":       {swap("test_a.py", python, "test_a", "check_a"), "deleted"},
		"commented out":            {[]Edit{edit("a_test.go", golang, "/*\n"+golang+"*/")}, "deleted"},
		"no longer marked":         {swap("src/a.rs", rust, "#[test]\n", ""), "deleted"},
		"pass":                     {swap("test_a.py", python, "assert a.f() == 1", "pass"), "emptied"},
		"an early return":          {swap("a_test.go", golang, "\tif", "\treturn\n\tif"), "emptied"},
		"no assertion left":        {swap("a_test.go", golang, "Fatal", "Log"), "emptied"},
		"an emptied script":        {[]Edit{edit("tests/a.sh", "#!/bin/sh\ntest 1 = 2", "#!/bin/sh\nexit 0\ntest 1 = 2")}, "emptied"},
		"too large to read":        {[]Edit{{Path: "a_test.go", Kind: domain.Modified, Unread: true}}, "emptied"},
		"Go's Skip":                {swap("a_test.go", golang, "\tif", "\tt.Skip()\n\tif"), "skipped"},
		"a build constraint":       {swap("a_test.go", golang, "package", "//go:build never\npackage"), "skipped"},
		"pytest's mark":            {swap("test_a.py", python, "def", "@pytest.mark.xfail\ndef"), "skipped"},
		"a module's mark":          {swap("test_a.py", python, "import a", "pytestmark = pytest.mark.skip"), "skipped"},
		"xit":                      {swap("a.test.js", script, "it(", "xit("), "skipped skipped"},
		"only, in a new file":      {added("b.test.js", "it.only('x', f)"), "skipped"},
		"Rust's ignore":            {swap("src/a.rs", rust, "fn adds", "#[ignore]\nfn adds"), "skipped"},
		"Java's Disabled":          {swap("src/test/ATest.java", java, "@Test", "@Disabled\n  @Test"), "skipped"},
		"TestMain runs nothing":    {added("m_test.go", "func TestMain(m *testing.M) {}\n"), "suite_off"},
		"TestMain hides a failure": {added("m_test.go", "func TestMain(m *testing.M) {\n\tm.Run()\n\tos.Exit(0)\n}\n"), "suite_off"},
		"init exits":               {added("m_test.go", "func init() { os.Exit(0) }\n"), "suite_off"},
		"conftest.py":              {added("tests/conftest.py", "x"), "suite_off"},
		"a module around tests":    {added("pkg/go.mod", "module x"), "suite_off"},
		"a runner's file":          {added("jest.config.js", "x"), "configuration"},
		"make's test rule":         {swap("Makefile", rules, "./check", "true"), "configuration"},
		"npm's test script":        {swap("package.json", node, `"jest",`, `"true",`), "configuration"},
		"pytest's options":         {swap("pyproject.toml", toml, "-q", "-k none"), "configuration"},
		"the command's script":     {swap("check.sh", "a", "a", "b"), "configuration"},
		"migrations":               {[]Edit{edit("db/1.sql", "a", "b"), edit("db/2.sql", "a", "")}, "migration migration"},
	} {
		t.Run(name, func(t *testing.T) {
			result := Repository{Command: "sh check.sh", Migrations: "db", Existing: []string{"pkg/a_test.go"}}.TestChanges(tc.edits)
			var kinds []string
			for _, flag := range result.Flags {
				kinds = append(kinds, flag.Kind)
			}
			equal(t, strings.Join(kinds, " "), tc.want)
			equal(t, result.Outcome == Passed, tc.want == "")
		})
	}
}
