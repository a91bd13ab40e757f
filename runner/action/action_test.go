package action_test

import (
	"context"
	"encoding/json"
	"errors"
	"os/exec"
	"strings"
	"testing"

	"chassis/domain"
	"chassis/runner/action"
	"chassis/runner/workspace"
	"chassis/runner/workspace/gittest"
)

func setUp(t *testing.T) (*gittest.Repo, action.Request) {
	t.Helper()
	user := gittest.New(t, gittest.Files{
		"notes.txt": "\uFEFFone\r\n\ttwo  and\r\nthree\r\nfour",
		"src/a.go": `package a
const Limit, other = 1, 2
var Default int
type Set[K comparable] struct{}
func (s *Set[K]) Add() {}
type Reader interface{ Read() }
func New() { var local int }
// func Commented() {}
`,
		"data/ok.json": "\uFEFF{\"a\": 1}\r\n", "data/ok.yaml": "\uFEFFa: &x [1]\r\nb: *x\r\n---\r\nc: 2\r\n",
		"bad/a.go": "package a\nfunc {", "bad/a.json": "{\n\"a\": }", "bad/a.yml": "a: [1\nb: 2", "bad/deep.yaml": strings.Repeat("[", 50_000),
		"py/$(touch hit) a.py": "def greet(): pass\n",
	})
	user.Sh("ln -s notes.txt link.txt")
	commit := user.Commit(nil)
	repo, err := workspace.Open(t.Context(), t.TempDir(), user.Dir)
	if err == nil {
		err = repo.Import(t.Context(), "run", commit)
	}
	if err != nil {
		t.Fatal(err)
	}
	return user, action.Request{Repo: repo, Commit: commit}
}

func with(t *testing.T, request action.Request, arguments string) action.Request {
	t.Helper()
	request.With = nil
	if err := json.Unmarshal([]byte(arguments), &request.With); err != nil {
		t.Fatal(err)
	}
	return request
}

// expect runs an action. An empty problem means that it must pass.
func expect(t *testing.T, name string, request action.Request, problem string) {
	t.Helper()
	raw, err := action.Run(t.Context(), name, request)
	if err != nil {
		t.Fatalf("%s %v: %v", name, request.With, err)
	}
	var result struct {
		Outcome  string
		Problems []string
	}
	if err := json.Unmarshal(raw, &result); err != nil {
		t.Fatal(err)
	}
	passed := result.Outcome == "passed" && result.Problems != nil && len(result.Problems) == 0
	failed := result.Outcome == "failed" && strings.Contains(strings.Join(result.Problems, "\n"), problem)
	if problem == "" && !passed || problem != "" && !failed {
		t.Errorf("%s %v: got %s, want problem %q", name, request.With, raw, problem)
	}
}

func TestCitations(t *testing.T) {
	_, request := setUp(t)
	const good = `{"file": "notes.txt", "lines": [2, 3], "quote": "two and\nthree", "why": "extra keys are fine"}`
	for list, problem := range map[string]string{
		good: "",
		`{"path": "./notes.txt", "line": 1, "quote": "one"}`:             "",
		`{"file": "notes.txt", "start": 3, "end": 4, "quote": "four"}`:   "",
		`{"file": "notes.txt", "lines": "3-4", "quote": "three four"}`:   "",
		`{"file": "notes.txt", "lines": [4], "quote": "four"}`:           "",
		`{"file": "notes.txt", "lines": [1, 2], "quote": "three"}`:       "in the file, but not within lines 1-2",
		`{"file": "notes.txt", "lines": [1, 4], "quote": "five"}`:        "nor anywhere else",
		`{"file": "notes.txt", "lines": [4, 5], "quote": "four"}`:        "the file has 4 lines",
		`{"file": "notes.txt", "lines": [0, 1], "quote": "one"}`:         "counted from 1",
		`{"file": "notes.txt", "lines": [2, 1], "quote": "one"}`:         "counted from 1",
		`{"file": "notes.txt", "lines": [1.5, 2], "quote": "one"}`:       "counted from 1",
		`{"file": "notes.txt", "quote": "one"}`:                          "counted from 1",
		`{"file": "notes.txt", "line": 4, "lines": "4-9", "quote": "f"}`: "twice",
		`{"file": "notes.txt", "line": 1, "quote": " \n"}`:               "blank",
		`{"file": "link.txt", "line": 1, "quote": "notes.txt"}`:          "symlink",
		`{"file": "src", "line": 1, "quote": "a"}`:                       "no such file",
		good + `, {"file": "../notes.txt", "line": 1, "quote": "one"}`:   "Citation 2 (../notes.txt): the commit has no such file",
		good + `, "notes.txt:1"`:                                         "Citation 2: it must be an object",
		`null`:                                                           "names no file",
		``:                                                               "no citations",
		strings.Repeat(`1,`, 150) + `1`:                                  "151 in all",
	} {
		expect(t, "citations", with(t, request, `{"citations": [`+list+`]}`), problem)
	}
}

func TestVerdicts(t *testing.T) {
	_, request := setUp(t)
	for _, tc := range []struct{ name, with, problem string }{
		{"capacity", `{"paths": "data", "max_files": 2}`, ""},
		{"capacity", `{"paths": ["data/**", "*.txt"], "max_files": 3}`, "4 files, and the limit is 3"},
		{"capacity", `{"max_bytes": 50000}`, "the limit is 50000"},
		{"capacity", `{"max_file_bytes": 50000}`, ""},
		{"capacity", `{"max_file_bytes": 49999}`, `"bad/deep.yaml" holds 50000 bytes`},
		{"capacity", `{"paths": [], "max_files": 0}`, "the limit is 0"},
		{"semver", `{"version": "v1.4.2", "constraint": ">=1.2, <2"}`, ""},
		{"semver", `{"version": "2.0.0", "constraint": "^1.2"}`, "does not satisfy"},
		{"semver", `{"version": "1.3.0-rc.1", "constraint": "^1.2"}`, "does not satisfy"},
		{"semver", `{"version": "latest", "constraint": "*"}`, "is not a version"},
		{"semver", `{"version": "1.0.0", "constraint": ""}`, "is not a version constraint"},
		{"regex_safety", `{"patterns": "^(?=a)\\w+$"}`, ""},
		{"regex_safety", `{"patterns": ["a+", "(a+)+$"]}`, "Pattern 2 ((a+)+$) can take exponential time"},
		{"structure", `{"paths": ["src/*.go", "data"], "symbols": ["Limit", "other", "Default", "Set", "Set.Add", "Reader.Read", "New"]}`, ""},
		{"structure", `{"paths": "src", "symbols": "Add"}`, `declares "Add"`},
		{"structure", `{"paths": "src", "symbols": "local"}`, `declares "local"`},
		{"structure", `{"paths": "src", "symbols": "Commented"}`, `declares "Commented"`},
		{"structure", `{"paths": ["src", "scr/**"]}`, `No file matches "scr/**"`},
		{"structure", `{"paths": []}`, "no file was checked"},
		{"structure", `{"paths": "bad/a.go"}`, "does not parse: 2:"},
		{"structure", `{"paths": "bad/a.json"}`, "does not parse: line 2"},
		{"structure", `{"paths": "bad/a.yml"}`, "does not parse"},
		{"structure", `{"paths": "bad/deep.yaml"}`, "nested more than"},
		{"structure", `{"paths": "py"}`, "no structure command is configured"},
	} {
		expect(t, tc.name, with(t, request, tc.with), tc.problem)
	}
}

func TestBadArgumentsAreErrors(t *testing.T) {
	_, request := setUp(t)
	for _, tc := range []struct{ name, with string }{
		{"citations", `{}`}, {"citations", `{"citations": null}`}, {"citations", `{"citations": "notes.txt"}`},
		{"capacity", `{}`}, {"capacity", `{"max_file": 1}`}, {"capacity", `{"max_files": "9"}`}, {"capacity", `{"max_files": -1}`},
		{"capacity", `{"max_files": 1.5}`}, {"capacity", `{"max_files": 99, "max_bytes": null}`}, {"capacity", `{"max_files": 1, "paths": "[a"}`},
		{"semver", `{"version": 1.2, "constraint": "*"}`}, {"semver", `{"version": "1.2.0"}`},
		{"regex_safety", `{}`}, {"regex_safety", `{"patterns": [1]}`}, {"regex_safety", `{"patterns": [null]}`},
		{"structure", `{}`}, {"structure", `{"paths": "../x"}`}, {"structure", `{"paths": "src", "symbols": ["a\nb"]}`},
	} {
		if result, err := action.Run(t.Context(), tc.name, with(t, request, tc.with)); !domain.IsRefusal(err, domain.Invalid) {
			t.Errorf("%s %s: got %s, %v", tc.name, tc.with, result, err)
		}
	}
	if _, err := action.Run(t.Context(), "combine", request); !domain.IsRefusal(err, domain.NotFound) || action.Has("combine") || !action.Has("semver") {
		t.Errorf("an unknown action gave %v", err)
	}
}

func TestStructureCommandGetsNamesAsData(t *testing.T) {
	user, request := setUp(t)
	request.Command = func(ctx context.Context, command string, env []string) (int, []byte, error) {
		cmd := exec.CommandContext(ctx, "sh", "-c", command)
		cmd.Dir, cmd.Env = user.Dir, env
		output, err := cmd.CombinedOutput()
		if exit := new(exec.ExitError); errors.As(err, &exit) {
			return exit.ExitCode(), output, nil
		}
		return 0, output, err
	}
	request.StructureCommand = `grep -qF "def $CHASSIS_SYMBOLS(" "$CHASSIS_FILES" || { echo "no $CHASSIS_SYMBOLS"; exit 1; }`
	expect(t, "structure", with(t, request, `{"paths": ["py", "src"], "symbols": ["New", "greet"]}`), "")
	expect(t, "structure", with(t, request, `{"paths": "py", "symbols": "$(touch hit)"}`), "no $(touch hit)")
	if left := user.Git("status", "--porcelain"); left != "" {
		t.Errorf("a name ran as shell: %s", left)
	}
	request.StructureCommand = "no-such-program"
	if _, err := action.Run(t.Context(), "structure", with(t, request, `{"paths": "py"}`)); !domain.IsRefusal(err, domain.Unavailable) {
		t.Errorf("a missing program gave %v", err)
	}
}

func TestCacheKeyFollowsContent(t *testing.T) {
	user, request := setUp(t)
	sameFiles, otherFiles := user.Commit(nil), user.Commit(gittest.Files{"new.txt": "x"})
	if err := request.Repo.Import(t.Context(), "run", otherFiles); err != nil {
		t.Fatal(err)
	}
	key := func(name, arguments string, commit domain.Commit, command string) domain.Digest {
		changed := with(t, request, arguments)
		changed.Commit, changed.StructureCommand = commit, command
		digest, ok := action.CacheKey(t.Context(), name, changed)
		if !ok {
			t.Fatalf("%s has no key", name)
		}
		return digest
	}
	base := key("structure", `{"paths": "src"}`, request.Commit, "")
	if key("structure", `{"paths": "src"}`, sameFiles, "") != base || key("semver", `{}`, sameFiles, "") != key("semver", `{}`, otherFiles, "x") {
		t.Error("the key depends on something that the action does not read")
	}
	for what, other := range map[string]domain.Digest{
		"tree":    key("structure", `{"paths": "src"}`, otherFiles, ""),
		"with":    key("structure", `{"paths": "py"}`, request.Commit, ""),
		"command": key("structure", `{"paths": "src"}`, request.Commit, "check"),
		"action":  key("capacity", `{"paths": "src"}`, request.Commit, ""),
	} {
		if other == base {
			t.Errorf("the key ignores the %s", what)
		}
	}
}
