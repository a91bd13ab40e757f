package profile

import (
	"encoding/json"
	"strings"
	"testing"

	"chassis/domain"
)

func bindOne(t *testing.T, declared string, given map[string]Given) (string, error) {
	t.Helper()
	p, err := Parse(Source{Main: withStages(one(plain), "inputs: {tasks: "+declared+"}")})
	if err != nil {
		t.Fatal(err)
	}
	bound, err := p.BindInputs(given, map[string]any{"test": "make test"})
	written, _ := json.Marshal(bound["tasks"])
	return string(written), err
}

func typed(text string) map[string]Given { return map[string]Given{"tasks": {Text: text}} }
func inFile(text string) map[string]Given {
	return map[string]Given{"tasks": {Text: text, FromFile: true}}
}
func fromAPI(value any) map[string]Given {
	return map[string]Given{"tasks": {Value: value, Typed: true}}
}

type binding struct {
	declared string
	given    map[string]Given
	want     string
}

func TestBindInputs(t *testing.T) {
	for _, tc := range []binding{
		{"string", typed(" $(x)\r\n"), `" $(x)\r\n"`},
		{"string", inFile("\ufeffa\r\nb"), `"a\nb"`},
		{"string", inFile("\xff\xfea\x00"), `"a"`},
		{"{default: {expr: config.test}}", nil, `"make test"`},
		{"{enum: [a, b]}", inFile("b\n"), `"b"`},
		{"int", inFile("42\n"), `42`},
		{"int", fromAPI(3.0), `3`},
		{"number", typed("2.5"), `2.5`},
		{"bool", typed("No"), `false`},
		{"list", typed(""), `[]`},
		{"list", typed("**/*.go"), `["**/*.go"]`},
		{"list", typed("{a,b}/**, 1"), `["{a,b}/**","1"]`},
		{"list", typed("[a, 1]"), `["a",1]`},
		{"list", inFile("{\"a\": 1}\r\n\r\n{\"a\": 2}\r\n"), `[{"a":1},{"a":2}]`},
		{"list", inFile("{\"a\": 1}\n"), `[{"a":1}]`},
		{"list", inFile(`{"tasks": [1]}`), `[1]`},
		{"list", inFile("tasks:\n  - a: 1\n"), `[{"a":1}]`},
		{"array", fromAPI([]string{"a"}), `["a"]`},
		{"map", inFile("a: [1]"), `{"a":[1]}`},
	} {
		if got, err := bindOne(t, tc.declared, tc.given); err != nil || got != tc.want {
			t.Errorf("%s %+v: got %s, %v", tc.declared, tc.given, got, err)
		}
	}
}

func TestBindInputsRefuses(t *testing.T) {
	for _, tc := range []binding{
		{"{description: The work.}", nil, "The input tasks (The work) is required."},
		{"{default: x}", map[string]Given{"task": {}}, `Did you mean "tasks"?`},
		{"{enum: [quick]}", typed("quik"), `Did you mean "quick"?`},
		{"string", typed("a\x00"), "NUL"},
		{"string", inFile("a\n\xe9"), "line 2: the text is not UTF-8"},
		{"string", typed(strings.Repeat("a", MaxInputBytes+1)), "larger than 1 MiB"},
		{"string", fromAPI(strings.Repeat("a", MaxInputBytes+1)), "larger than 1 MiB"},
		{"string", fromAPI(nil), "is null"},
		{"int", typed("1.5"), "is a fraction"},
		{"number", typed("1,5"), "not a number"},
		{"bool", typed("maybe"), "neither true nor false"},
		{"list", inFile(""), "file is empty"},
		{"list", inFile(`["\u0000"]`), "NUL"},
		{"list", inFile("[{\"a\": 1}\n {\"a\": 2}]"), "line 2: invalid character"},
		{"list", inFile("{\"a\": 1}\n{\"a\": 2}\n{\"a\""), "line 3: unexpected end"},
		{"list", inFile("a: 1\nb: 2"), "is a map"},
		{"object", inFile("a: 1\na: 2"), `line 2: the key "a" is already set`},
	} {
		if _, err := bindOne(t, tc.declared, tc.given); !domain.IsRefusal(err, domain.Invalid) || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%s: got %v, want %q", tc.declared, err, tc.want)
		}
	}
}
