package state

import (
	"regexp"
	"slices"

	"chassis/domain"
	"chassis/domain/runlog"
)

// The kill switches. Switching one off adds oversight or delay, and never permission.
const (
	// SwitchRules: a declared fork that a rule would decide goes to the next tier.
	SwitchRules = "rules"
	// SwitchOperator: what the operator would decide goes to a person.
	SwitchOperator = "operator"
	// SwitchDispatch: no worker or operator starts.
	SwitchDispatch = "dispatch"
	// SwitchWork stops everything: no command, action or dispatch starts. A run that ends still gets its branch.
	SwitchWork = "work"
	// SwitchFork, followed by a fork's stage or a control fork, moves that fork up one tier.
	SwitchFork = "fork:"
	// SwitchProvider, followed by a provider's name, holds that provider's dispatches.
	SwitchProvider = "provider:"
)

var switchName = regexp.MustCompile(`^(rules|operator|dispatch|work|fork:[a-z][a-z0-9_]{0,63}|provider:[A-Za-z0-9_.-]{1,64})$`)

// CheckSwitch refuses a name that is no kill switch.
func CheckSwitch(name string) error {
	if !switchName.MatchString(name) {
		return domain.Refuse(domain.Invalid, "%q is not a kill switch.", name).
			Then("Use rules, operator, dispatch, work, fork:NAME or provider:NAME.")
	}
	return nil
}

// IsOff reports whether a kill switch is off for the run.
func (s *State) IsOff(name string) bool { return slices.Contains(s.Off, name) }

// Blocker returns the kill switch that keeps work from starting, or "".
func (s *State) Blocker(w *Work) string {
	if w.Kind != runlog.Handover && s.IsOff(SwitchWork) {
		return SwitchWork
	}
	if w.Kind.IsDispatch() {
		for _, name := range []string{SwitchDispatch, SwitchProvider + w.Provider} {
			if s.IsOff(name) {
				return name
			}
		}
	}
	return ""
}
