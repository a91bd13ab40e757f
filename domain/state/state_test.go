package state_test

import (
	"testing"

	"chassis/domain"
	"chassis/domain/state"
)

func TestAForksIDNamesItsRun(t *testing.T) {
	for _, want := range []string{"r1", "fix-f2", "a-f"} {
		if got, ok := state.RunOfFork(state.ForkID(want, 12)); !ok || got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	for _, id := range []string{"", "r1", "-f1", "r1-f", "r1-fx"} {
		if _, ok := state.RunOfFork(id); ok {
			t.Errorf("%q passes for a fork's id", id)
		}
	}
}

func TestAKeyCannotPassForANestedItem(t *testing.T) {
	nested := state.ItemTrack(state.ItemTrack(state.Root, "outer", "a"), "inner", "b")
	if state.ItemTrack(state.Root, "outer", `a"/inner"b`) == nested {
		t.Errorf("two items share the track %s", nested)
	}
}

func TestCheckSwitch(t *testing.T) {
	for name, valid := range map[string]bool{
		"rules": true, "operator": true, "dispatch": true, "fork:keep": true, "provider:my-model": true,
		"": false, "fork:": false, "Rules": false, "rules\n": false,
	} {
		if err := state.CheckSwitch(name); (err == nil) != valid {
			t.Errorf("%q: got %v", name, err)
		}
	}
}

func TestAnUnknownCostIsNeverZero(t *testing.T) {
	some := new(domain.Dollars(1.5))
	for want, cost := range map[string]state.Cost{
		"unknown":                {Unknown: 1},
		"at least $1.50":         {USD: some, Unknown: 1},
		"$1.50 (API equivalent)": {USD: some, Equivalent: true},
	} {
		if got := cost.String(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
