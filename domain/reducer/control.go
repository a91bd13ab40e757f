package reducer

import (
	"cmp"

	"chassis/domain/profile"
	"chassis/domain/runlog"
	"chassis/domain/state"
)

// controlDefaults names what a rule chooses at the control forks that a rule can decide.
var controlDefaults = map[profile.ControlFork]string{
	profile.ResultInvalid:       "retry",
	profile.EvidenceRefused:     "retry",
	profile.RetryUnchanged:      profile.Exhausted,
	profile.RetriesExhausted:    profile.Exhausted,
	profile.PrerequisiteMissing: profile.Error,
	profile.ProviderUnavailable: "wait",
}

var controlChoices = map[string]string{
	"retry":           "Dispatch it again, with the reasons.",
	profile.Exhausted: "Take the profile's route for exhausted.",
	profile.Error:     "Take the profile's route for error.",
	"wait":            "Wait for the provider.",
}

// control passes a control fork: by its default, unless the profile or a kill switch has tightened it.
func (t *step) control(v *state.Visit, name profile.ControlFork, reasons []runlog.Reason) {
	if t.stopsAt(v, name, reasons) {
		return
	}
	tier, why := t.tighten(string(name), runlog.Decider(cmp.Or(t.p.Control[name], profile.ByRule)))
	if tier == runlog.Rule {
		t.decidedByRule(v, string(name), controlDefaults[name], nil)
		t.controlDecided(v, name, state.Continue, reasons)
		return
	}
	t.ask(v, tier, why, state.Question{
		Kind: state.Control, Name: string(name), Reasons: reasons,
		Choices: []state.Choice{
			{Name: state.Continue, Description: controlChoices[controlDefaults[name]]},
			{Name: state.Stop, Description: "End the run, and hand it back with its reasons."},
		},
	})
}

// stopsAt ends the run if the profile says that nobody is asked at this control fork.
func (t *step) stopsAt(v *state.Visit, name profile.ControlFork, reasons []runlog.Reason) bool {
	if t.p.Control[name] != profile.Stop {
		return false
	}
	t.decidedByRule(v, string(name), state.Stop, nil)
	t.controlDecided(v, name, state.Stop, reasons)
	return true
}

func (t *step) controlDecided(v *state.Visit, name profile.ControlFork, choice string, reasons []runlog.Reason) {
	v.Work = nil
	switch {
	case choice == state.Stop:
		t.end(profile.Elevated, v.Stage, plus(reasons, runlog.Because(runlog.Stopped, string(name), "")))
	case name == profile.ProviderUnavailable && v.Hold != nil:
		t.await(v)
	case profile.IsReserved(controlDefaults[name]):
		t.giveUp(v, controlDefaults[name], reasons)
	default:
		v.Phase = state.Ready
	}
}
