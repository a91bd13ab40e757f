package runlog

import (
	"cmp"
	"fmt"
	"strings"
)

// matters says what each of the core's own forks is about. The stage's name follows.
var matters = map[string]string{
	"result_invalid":       "the invalid result for",
	"evidence_refused":     "the refused evidence for",
	"retry_unchanged":      "the unchanged result for",
	"retries_exhausted":    "the last try at",
	"prerequisite_missing": "the missing evidence for",
	"provider_unavailable": "the unavailable provider for",
	"spend_exceeded":       "the request to spend past the cap at",
	"scope_expansion":      "the request for wider scope at",
	"needs_decision":       "the worker's question at",
}

// Matter names what the entry's fork is about, as a noun phrase.
func (e Entry) Matter() string {
	if e.declared() {
		return "the fork " + e.named()
	}
	return cmp.Or(matters[e.ForkName], "the fork "+quoted(e.ForkName)+" at") + " " + e.named()
}

// declared reports whether the fork is a stage of the profile.
func (e Entry) declared() bool { return e.ForkName == e.Stage }

func (e Entry) forkSentence() string {
	switch e.Kind {
	case ForkElevated:
		return "No rule settles " + e.Matter() + ", so the operator is asked."
	case ForkEscalated:
		if len(e.Paths) > 0 {
			return "Waiting for a person: may the run also change " + strings.Join(e.Paths, ", ") + "?"
		}
		return "Waiting for a person to decide on " + e.Matter() + "."
	case ForkDecided:
		return e.choiceSentence()
	case ForkVoided:
		return "The question at " + e.named() + " is void, and needs no answer."
	case ForkExpired:
		return "The question at " + e.named() + " expired unanswered."
	case AuthorityWidened:
		if len(e.Paths) > 0 {
			return "The run may now also change " + strings.Join(e.Paths, ", ") + "."
		}
		return "The run's authority was widened, as approved."
	}
	return string(e.Kind)
}

// controlChoices says each choice at a control fork: {who} made it, about the {matter} at the {stage}.
var controlChoices = map[string]string{
	"retry":     "By rule, {stage} is dispatched again, with the reasons for the refusal.",
	"exhausted": "By rule, {stage} gets no further try.",
	"error":     "By rule, {stage} cannot start without the evidence that it needs.",
	"wait":      "By rule, {stage} waits until its provider is available.",
	"continue":  "{who} chose to go on after {matter}.",
	"stop":      "{who} stopped the run after {matter}.",
	"approve":   "{who} approved {matter}.",
	"deny":      "{who} denied {matter}.",
}

func (e Entry) choiceSentence() string {
	who := map[Decider]string{Rule: "A rule", Operator: "The operator", Human: e.Person}[e.DecidedBy]
	text, known := controlChoices[e.Outcome]
	switch {
	case e.ForkName == "needs_decision" && !e.declared():
		return fmt.Sprintf("%s chose %s in answer to %s.", who, quoted(e.Outcome), e.Matter())
	case e.declared() || !known:
		return fmt.Sprintf("%s chose %s at %s.", who, quoted(e.Outcome), e.Matter())
	}
	return strings.NewReplacer("{who}", who, "{matter}", e.Matter(), "{stage}", e.named()).Replace(text)
}
