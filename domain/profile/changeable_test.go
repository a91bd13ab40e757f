package profile_test

import (
	"strings"
	"testing"

	"chassis/domain/profile"
)

func TestWhatCannotBeSteeredIsAProblem(t *testing.T) {
	const ends = "next: {passed: ok, failed: ok}"
	for _, tc := range []struct{ input, stage, want string }{
		{"{changeable: true}", "run: {expr: inputs.x}, " + ends, "a command of the stage a is made from it"},
		{"{changeable: {back_to: b}}", "run: make, " + ends, `changeable.back_to cannot be "b"`},
		{"{type: tasks, changeable: true}", "run: make, " + ends, "needs exactly one top-level stage"},
		{"{type: list, changeable: {back_to: a}}", "run: make, " + ends, "takes no back_to"},
		{"string", "agent: {prompt: Go., recap: 3}, next: {done: ok}", "this stage is in no list"},
	} {
		text := "version: 1\nname: p\nterminals: {ok: success}\ninputs: {x: " + tc.input + "}\nstages: [{id: a, " + tc.stage + "}]"
		if _, _, err := profile.Load("profile.yaml", []byte(text), nil); err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%s: got %v, want %q", tc.input, err, tc.want)
		}
	}
}
