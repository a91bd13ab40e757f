package runlog

import (
	"cmp"
	"fmt"
	"strings"

	"chassis/domain"
)

// Cause is why something was refused or given up.
type Cause string

// The causes.
const (
	ResultUnreadable   Cause = "result_unreadable"
	OutcomeMissing     Cause = "outcome_missing"
	OutcomeUndeclared  Cause = "outcome_undeclared"
	Contradiction      Cause = "contradiction"
	SchemaBroken       Cause = "schema_broken"
	ReasonMissing      Cause = "reason_missing"
	ArtifactMissing    Cause = "artifact_missing"
	ArtifactUnreadable Cause = "artifact_unreadable"
	ChangesUnreadable  Cause = "changes_unreadable"
	OutOfBounds        Cause = "out_of_bounds"
	ReadOnly           Cause = "read_only"
	MoreReasons        Cause = "more"
	CheckFailed        Cause = "check_failed"
	NotEvaluable       Cause = "not_evaluable"
	NeedMissing        Cause = "need_missing"
	NeedStale          Cause = "need_stale"
	SentBack           Cause = "sent_back"
	ScopeInvalid       Cause = "scope_invalid"
	ScopeAlreadyHeld   Cause = "scope_already_held"
	ScopeDenied        Cause = "scope_denied"
	ScopeLimit         Cause = "scope_limit"
	DecisionInvalid    Cause = "decision_invalid"
	DecisionLimit      Cause = "decision_limit"
	WorkFailed         Cause = "work_failed"
	NodesLost          Cause = "nodes_lost"
	Unchanged          Cause = "unchanged"
	RetriesUsed        Cause = "retries_used"
	PassesUsed         Cause = "passes_used"
	NothingToRetry     Cause = "nothing_to_retry"
	CapReached         Cause = "cap_reached"
	QuestionExpired    Cause = "question_expired"
	FactsChanged       Cause = "facts_changed"
	NoRoute            Cause = "no_route"
	NoProvider         Cause = "no_provider"
	Stopped            Cause = "stopped"
	SwitchedOff        Cause = "switched_off"
	PersonsAlone       Cause = "persons_alone"
	OperatorDeclined   Cause = "operator_declined"
	DependencyFailed   Cause = "dependency_failed"
	Inapplicable       Cause = "not_applicable"
	WatchLimit         Cause = "watch_limit"
	RunEnded           Cause = "run_ended"
	OtherCommit        Cause = "other_commit"
	WriteRefused       Cause = "write_refused"
	NotCombined        Cause = "not_combined"
	BranchFailed       Cause = "branch_failed"
)

// wording has, for each cause, a sentence in which {s} is the subject and {d} the detail.
var wording = map[Cause]string{
	ResultUnreadable:   "result.json cannot be used: {d}. Write one JSON object with an outcome.",
	OutcomeMissing:     "The result has no outcome. Give one of: {d}.",
	OutcomeUndeclared:  "The outcome {s} is not allowed here. Give one of: {d}.",
	Contradiction:      "The result says “{s}”, but the command exited with status {d}.",
	SchemaBroken:       "The result does not fit its schema: {d}.",
	ReasonMissing:      "The result needs a reason, as text.",
	ArtifactMissing:    "The artifact {s} is missing from the output folder.",
	ArtifactUnreadable: "The artifact {s} cannot be used: {d}.",
	ChangesUnreadable:  "The changes cannot be committed: {d}.",
	OutOfBounds:        "{s} {d}, so the whole change is refused.",
	ReadOnly:           "{s} was changed by a role that may only read.",
	MoreReasons:        "And {s} more.",
	CheckFailed:        "A check failed: {s}.",
	NotEvaluable:       "{s} could not be evaluated: {d}.",
	NeedMissing:        "The stage needs evidence from “{s}”, and there is none.",
	NeedStale:          "The stage needs evidence from “{s}”, and that is no longer current.",
	SentBack:           "The later stage “{s}” refused this work, with the outcome “{d}”.",
	ScopeInvalid:       "The request for scope is not valid: {d}.",
	ScopeAlreadyHeld:   "The bounds already allow {s}, so there is nothing to ask.",
	ScopeDenied:        "A person denied {s}. Work within the bounds, or give up.",
	ScopeLimit:         "This run has reached its limit of scope questions, which is {s}.",
	DecisionInvalid:    "The request for a decision is not valid: {d}.",
	DecisionLimit:      "This stage has reached its limit of requests for a decision, which is {s}.",
	WorkFailed:         "The work gave no result. {d}.",
	NodesLost:          "The process running this stage was lost {s} times.",
	Unchanged:          "The worker returned the same result, artifacts and tree that were refused before.",
	RetriesUsed:        "The stage has used up its retries, of which it had {s}.",
	PassesUsed:         "The route {s} has been taken {d}, which is its limit.",
	NothingToRetry:     "Nothing is left of “{s}” that could be tried again.",
	CapReached:         "The spending cap for the {s} is reached.",
	QuestionExpired:    "Nobody answered the question before it expired.",
	FactsChanged:       "The facts behind the question have changed.",
	NoRoute:            "The profile has no route from “{s}” for the outcome “{d}”.",
	NoProvider:         "No provider is named for the role {s}.",
	Stopped:            "The run was stopped at the control fork “{s}”.",
	SwitchedOff:        "The kill switch {s} is off.",
	PersonsAlone:       "Only a person may choose “{s}”.",
	OperatorDeclined:   "The operator could not settle the question.",
	DependencyFailed:   "It comes after the item {s}, which failed.",
	Inapplicable:       "{s}.",
	WatchLimit:         "The watched result of “{s}” changed more than {d} times.",
	RunEnded:           "The run ended.",
	OtherCommit:        "An audit counts only for the commit that it was given. The result's commit must be {s}, in full.",
	WriteRefused:       "The action {s} is refused, because {d}.",
	NotCombined:        "Items of “{s}” made commits that were never combined. They are not in the result, and stay only as evidence.",
	BranchFailed:       "The branch {s} could not be created. Its commits are kept: chassis export holds them.",
}

// Reason is one cause with its particulars. They are names, paths and Chassis's
// own findings; what a worker wrote is referred to by digest elsewhere.
type Reason struct {
	Cause   Cause  `json:"cause"`
	Subject string `json:"subject,omitempty"`
	Detail  string `json:"detail,omitempty"`
	// Check is the position, from 1, of the stage's requirement that this is about.
	Check int `json:"check,omitempty"`
}

const maxParticular = 400

// Because builds a reason, keeping its particulars short.
func Because(cause Cause, subject, detail string) Reason {
	return Reason{Cause: cause, Subject: domain.Clip(subject, maxParticular), Detail: domain.Clip(detail, maxParticular)}
}

// Sentence says the reason in plain words, on one line.
func (r Reason) Sentence() string {
	text, known := wording[r.Cause]
	if !known {
		text = fmt.Sprintf("%s: {s} {d}", r.Cause)
	}
	trim := func(s string) string { return strings.TrimRight(s, ". \n") }
	subject, detail := trim(r.Subject), trim(r.Detail)
	switch r.Cause {
	case OutOfBounds:
		detail = boundsWording(detail)
	case WorkFailed:
		detail = cmp.Or(detail, "The cause: "+subject)
	case PassesUsed:
		outcome, stage, _ := strings.Cut(subject, " at ")
		subject = "from " + quoted(stage) + " for the outcome " + quoted(outcome)
		if detail += " times"; detail == "1 times" {
			detail = "once"
		}
	}
	return domain.OneLine(strings.NewReplacer("{s}", subject, "{d}", detail).Replace(text))
}

func boundsWording(rule string) string {
	switch rule {
	case "outside":
		return "is outside the bounds"
	case "protected":
		return "is protected and was not named in the bounds"
	case "symlink":
		return "is a symlink that leads outside the bounds"
	case "submodule":
		return "is a submodule that was not named in the bounds"
	}
	return "is not allowed (" + strings.ReplaceAll(rule, "_", " ") + ")"
}

// Sentences says each reason.
func Sentences(reasons []Reason) []string {
	sentences := make([]string, len(reasons))
	for i, r := range reasons {
		sentences[i] = r.Sentence()
	}
	return sentences
}
