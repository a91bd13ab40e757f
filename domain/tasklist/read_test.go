package tasklist_test

import (
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"chassis/domain/document"
	"chassis/domain/tasklist"
)

const (
	first  = `{"task_id": 1, "intent": "Café", "test_command": "make", "status": "done", "task_type": "x", "meta": {"a": [1]}}`
	second = `{"task_id": "1.10", "intent": "B", "depends_on": [1], "working_directory": "./web/", "required_artifacts": ["a.js", "web/b.js", "../c"], "tool": null}`
	inJSON = "[\n\t" + first + ",\n\t" + second + "\n]\n"
	inYAML = `tasks:
  - {task_id: 1, intent: Café, test_command: make, status: done, task_type: x, meta: {a: [1]}}
  - task_id: 1.10
    intent: B
    depends_on: [1]
    working_directory: ./web/
    required_artifacts: [a.js, web/b.js, ../c]
`
)

func read(t *testing.T, text string) []tasklist.Task {
	t.Helper()
	values, err := tasklist.Read("tasks", []byte(text), nil)
	if err != nil {
		t.Fatal(err)
	}
	return tasklist.All(values)
}

func equal(t *testing.T, what string, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}

func TestEveryFormReadsAlike(t *testing.T) {
	want := read(t, inJSON)
	equal(t, "the dependency", want[1].DependsOn(), []string{want[0].ID()})
	equal(t, "artifacts", want[1].Artifacts(), []string{"web/a.js", "web/b.js", "c"})
	equal(t, "foreign fields", want[0].Foreign(), []string{"meta", "status", "task_type"})
	equal(t, "notes", len(tasklist.Notes(want)), 3)
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(inJSON)
	for name, text := range map[string]string{
		"object": `{"tasks": ` + inJSON + `}`, "lines": first + "\n\n" + second, "YAML": inYAML, "UTF-16": wide,
		"BOM and CRLF": "\uFEFF" + strings.ReplaceAll(inYAML, "\n", "\r\n"),
	} {
		equal(t, name, read(t, text), want)
	}
}

func TestATaskWithNothingToCheckHasItsIntentAsItsCriterion(t *testing.T) {
	equal(t, "criteria", read(t, "{task_id: a, intent: It builds}")[0].Criteria(), []string{"It builds"})
}

func TestWhatRemainsStandsByItself(t *testing.T) {
	text, _ := json.Marshal(tasklist.Remaining(read(t, inJSON), map[string]bool{"1": true}))
	left := read(t, string(text))
	equal(t, "what is left", []any{len(left), left[0].DependsOn()}, []any{1, []string{}})
}

func TestABadListIsRefusedWithTheLineTheTaskAndTheField(t *testing.T) {
	for fields, want := range map[string]string{
		`"depends_on": ["aa"]`:                     `depends_on names the unknown task "aa". Did you mean "a"?`,
		`"depends_on": ["b"]`:                      `depends_on is circular: b → b`,
		`"depends_on": "a"`:                        `depends_on must be a list`,
		`"depends_on": [true]`:                     `an entry of depends_on cannot be`,
		`"required_artifacts": ["../x"]`:           `in required_artifacts, "../x" is outside the repository`,
		`"required_artifacts": ["/etc/x"]`:         `in required_artifacts, "/etc/x" is outside the repository`,
		`"required_artifacts": ["a\\b"]`:           `in required_artifacts, "a\\b" holds a backslash`,
		`"required_artifacts": [".git/x"]`:         `in required_artifacts, ".git/x" is inside .git`,
		`"required_artifacts": [""]`:               `required_artifacts cannot hold ""`,
		`"working_directory": "a/../.."`:           `in working_directory, "a/../.." is outside the repository`,
		`"test_command": ["go", "test"]`:           `test_command must be text`,
		`"acceptance_criteria": [" "]`:             `an entry of acceptance_criteria is empty`,
		`"retry_policy": 2`:                        `retry_policy must be an object`,
		`"retry_policy": {"max_retries": "1"}`:     `retry_policy.max_retries cannot be`,
		`"retry_policy": {"max_retires": 1}`:       `there is no field "max_retires". Did you mean "max_retries"?`,
		`"test_comand": "make"`:                    `there is no field "test_comand". Did you mean "test_command"?`,
		`"dependsOn": ["a"]`:                       `there is no field "dependsOn". Did you mean "depends_on"?`,
		`"dependencies": ["a"]`:                    `there is no field "dependencies". Did you mean "depends_on"?`,
		`"local_checks": {"capcity": {"paths":1}}`: `local_checks has no check "capcity". Did you mean "capacity"?`,
	} {
		wantProblem(t, "[{\"task_id\": \"a\", \"intent\": \"A\"},\n{\"task_id\": \"b\", \"intent\": \"B\",\n"+fields+"}]", 3, `Task "b": `+want)
	}
	wantProblem(t, "- {task_id: 1, intent: A}\n- {task_id: '1', intent: B}", 2, `Task "1": this task_id is a duplicate of the one on line 1`)
	wantProblem(t, "- {task_id: a, intent: A, depends_on: [b]}\n- {task_id: b, intent: B, depends_on: [a]}", 2, "circular: a → b → a")
	wantProblem(t, "- {task_id: a}", 1, `Task "a" has no intent`)
	wantProblem(t, "- {intent: A}", 1, "Task 1 has no task_id")
	wantProblem(t, first+"\n"+second+"\n{\"task_id\": 3,}\n", 3, "not valid JSON")
	wantProblem(t, "[\n"+first, 2, "ends in the middle")
	wantProblem(t, "{\"task_id\": 1, \"intent\": \"A\",\n\"intent\": \"B\"}", 2, `"intent" is already set on line 1`)
	wantProblem(t, "tasks.json", 1, "A file is given as @FILE")
	wantProblem(t, "", 1, "no list of tasks")
}

func wantProblem(t *testing.T, text string, line int, want string) {
	t.Helper()
	_, err := tasklist.Read("tasks", []byte(text), nil)
	problems, _ := errors.AsType[document.Problems](err)
	if len(problems) != 1 || problems[0].Line != line || !strings.Contains(problems[0].String(), want) {
		t.Errorf("%s\ngot %v, want on line %d: %s", text, err, line, want)
	}
}

// FuzzRead demands problems with a place, or a list that reads the same once it is frozen as JSON.
func FuzzRead(f *testing.F) {
	for _, seed := range []string{inJSON, inYAML, first + "\n" + second, "[]", `{"tasks": [[]]}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		values, err := tasklist.Read("tasks", content, nil)
		if err != nil {
			if problems, _ := errors.AsType[document.Problems](err); len(problems) == 0 || problems[0].Remedy == "" {
				t.Fatalf("got %v, want problems with remedies", err)
			}
			return
		}
		frozen, err := json.Marshal(values)
		if err != nil {
			t.Fatal(err)
		}
		again, _ := json.Marshal(read(t, string(frozen)))
		equal(t, "read again", string(again), string(frozen))
	})
}
