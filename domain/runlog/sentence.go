package runlog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"chassis/domain"
)

// Sentence says what the entry records, in plain words, on one line. Its
// reasons, if it has any, are said separately.
func (e Entry) Sentence() string {
	if text := cmp.Or(e.operatorSentence(), e.steeringSentence()); text != "" {
		return domain.OneLine(text)
	}
	if e.Event != nil {
		return domain.OneLine(e.eventSentence())
	}
	if e.Fork != "" {
		return domain.OneLine(e.forkSentence())
	}
	return domain.OneLine(e.decisionSentence())
}

// Place names the entry's stage, with its item.
func (e Entry) Place() string { return Place(e.Stage, e.Item) }

// Place names a stage, with the list item that it is working on.
func Place(stage, item string) string {
	if item == "" {
		return stage
	}
	return stage + " [" + item + "]"
}

// Words writes an identifier for people: "timed_out" as "timed out".
func Words[S ~string](name S) string { return strings.ReplaceAll(string(name), "_", " ") }

// quoted sets a profile's name apart, since a stage called keep or test would read as a verb.
func quoted(name string) string { return "“" + name + "”" }

// named is the entry's stage as a sentence names it.
func (e Entry) named() string {
	if e.Item == "" {
		return quoted(e.Stage)
	}
	return quoted(e.Stage) + " (item " + e.Item + ")"
}

func (e Entry) eventSentence() string {
	ev := e.Event
	who := cmp.Or(ev.By, "Someone")
	switch {
	case e.Kind == RunStarted && ev.Start != nil && ev.Start.Origin != "":
		return fmt.Sprintf("%s started a run of %s from commit %s, the tip of %s at origin.", who, quoted(ev.Start.Profile), ev.Start.Baseline.Short(), ev.Start.Origin)
	case e.Kind == RunStarted && ev.Start != nil:
		return fmt.Sprintf("%s started a run of %s from commit %s.", who, quoted(ev.Start.Profile), ev.Start.Baseline.Short())
	case e.Kind == StageStarted && e.Stage == "":
		return "The run is getting ready to close."
	case e.Kind == StageStarted:
		return fmt.Sprintf("The run is at the stage %s.", e.named())
	case e.Kind == WorkStarted && ev.Launch != nil:
		return e.launchSentence(ev.Launch)
	case e.Kind == WorkDeferred:
		return fmt.Sprintf("The dispatch for %s was held back before it started.", e.named())
	case e.Kind == WorkFinished && ev.Report != nil:
		return e.reportSentence(ev.Report)
	case e.Kind == Answered && ev.Answer != nil && ev.Answer.Confirmed != "":
		return fmt.Sprintf("%s answered: %s, and confirmed it with a %s.", who, ev.Answer.Choice, ev.Answer.Confirmed) + noted(ev.Note)
	case e.Kind == Answered && ev.Answer != nil:
		return fmt.Sprintf("%s answered: %s.", who, ev.Answer.Choice) + noted(ev.Note)
	case ev.Change != nil:
		return e.changeSentence(who, ev.Change)
	case e.Kind == TimePassed:
		return "The time that the run was waiting for has come."
	case e.Kind == TakenOver:
		return fmt.Sprintf("The run's owner was lost, and the process %s took it over.", ev.Node)
	case e.Kind == Paused:
		return who + " paused the run."
	case e.Kind == Resumed:
		return who + " resumed the run."
	case e.Kind == CancelRequested:
		return who + " cancelled the run." + noted(ev.Note)
	case e.Kind == SwitchesChanged && len(ev.Off) == 0:
		return who + " turned every kill switch on again."
	case e.Kind == SwitchesChanged:
		return who + " flipped a kill switch. Now off: " + strings.Join(ev.Off, ", ") + "."
	}
	return string(e.Kind)
}

func noted(note string) string {
	if note == "" {
		return ""
	}
	return " Note: " + quoted(note)
}

func (e Entry) launchSentence(l *Launch) string {
	switch e.WorkKind {
	case Dispatch, Elevation:
		return e.dispatchSentence(l)
	case Command:
		return fmt.Sprintf("Running the command for %s on a clean checkout of %s.", e.named(), e.Commit.Short())
	case Watch:
		return "Checking that the watched result is unchanged."
	case Handover:
		return "Creating the run's branch."
	}
	return fmt.Sprintf("Running the action for %s.", e.named())
}

func (e Entry) dispatchSentence(l *Launch) string {
	task, provider, attempt := "work on", l.Provider, ""
	if e.WorkKind == Elevation {
		task = "decide at"
	}
	if provider == "command" {
		provider = "the worker command"
	}
	if e.Attempt > 1 {
		attempt = fmt.Sprintf(" This is attempt %d.", e.Attempt)
	}
	if l.Handoff != "" {
		return fmt.Sprintf("The task for %s was handed off, and awaits the %s's submission.%s", e.named(), Words(e.Role), attempt)
	}
	return fmt.Sprintf("Dispatched the %s to %s %s, using %s.%s", Words(e.Role), task, e.named(), provider, attempt)
}

// failures says how work ended, as a clause that follows its subject.
var failures = map[domain.FailureKind]string{
	domain.Crashed:     "ended without a result",
	domain.NotStarted:  "could not start",
	domain.TimedOut:    "timed out",
	domain.Silent:      "went silent and was stopped",
	domain.SignedOut:   "found its provider signed out",
	domain.Quota:       "reached its provider's quota",
	domain.Outage:      "met an outage of its provider",
	domain.OverBudget:  "was stopped at its spending cap",
	domain.NodeFailed:  "was failed by its node",
	domain.Interrupted: "was interrupted",
}

func (e Entry) reportSentence(r *Report) string {
	subject := "The action for " + e.named()
	switch e.WorkKind {
	case Dispatch, Elevation:
		subject = fmt.Sprintf("The %s at %s", Words(e.Role), e.named())
	case Command:
		subject = "The command for " + e.named()
	case Watch:
		subject = "The watched action"
	case Handover:
		subject = "The attempt to create the branch"
	}
	switch {
	case r.Failure != nil && r.Failure.Kind.OfProvider() && (e.WorkKind == Action || e.WorkKind == Watch):
		return strings.TrimSpace(subject + " could not use its service. " + r.Failure.Detail)
	case r.Failure != nil:
		return strings.TrimSpace(fmt.Sprintf("%s %s. %s", subject, cmp.Or(failures[r.Failure.Kind], failures[domain.Crashed]), r.Failure.Detail))
	case e.WorkKind == Command:
		return fmt.Sprintf("%s exited with status %d.", subject, r.Exit)
	case e.WorkKind == Handover:
		return fmt.Sprintf("The branch was read back, and holds commit %s.", e.Commit.Short())
	}
	return subject + " returned a result."
}

func (e Entry) decisionSentence() string {
	switch e.Kind {
	case AuthorityFixed:
		return "The run may change " + changeable(e.Paths) + "."
	case StageFinished:
		return e.gateSentence()
	case StageSkipped:
		return fmt.Sprintf("The stage %s does not apply, so %s.", e.named(), e.onward())
	case Routed:
		return fmt.Sprintf("%s, so %s.", e.cause(), e.onward())
	case CheckReused:
		return fmt.Sprintf("The stage %s already failed on this commit and these inputs, so it is not run again.", e.named())
	case ResultRefused:
		return fmt.Sprintf("The result for %s was refused.", e.named())
	case WorkDiscarded:
		return fmt.Sprintf("The work done for %s was discarded, and stays only as evidence.", e.named())
	case WorkAbandoned:
		if e.Stage == "" {
			return "The attempt to create the branch was given up."
		}
		return fmt.Sprintf("The work under way for %s was given up.", e.named())
	case StageReopened:
		return fmt.Sprintf("The run goes back to %s. What later stages found no longer counts.", e.named())
	case ItemQueued:
		return fmt.Sprintf("Item %s of %s is queued.", e.Item, quoted(e.Stage))
	case ItemStarted:
		return fmt.Sprintf("Item %s of %s has started.", e.Item, quoted(e.Stage))
	case ItemSettled:
		if e.Outcome == "done" {
			return fmt.Sprintf("Item %s of %s is done.", e.Item, quoted(e.Stage))
		}
		return fmt.Sprintf("Item %s of %s has failed.", e.Item, quoted(e.Stage))
	case ProviderAwaited:
		return fmt.Sprintf("The stage %s waits for its provider until %s. No retry is spent.", e.named(), e.Until.Format("Jan 2 15:04:05 MST"))
	case RemoteAwaited:
		return fmt.Sprintf("The stage %s looks again at %s. No attempt is spent.", e.named(), e.Until.Format("Jan 2 15:04:05 MST"))
	case WriteIntended:
		return fmt.Sprintf("The %s is about to write outside Chassis: %s, at commit %s.", Words(e.Role), e.To, e.Commit.Short())
	case WatchChanged:
		return fmt.Sprintf("The watched result of %s has changed, so %s.", quoted(e.Stage), Entry{To: e.To}.onward())
	case BranchIntended:
		return fmt.Sprintf("Commit %s will be handed over as the branch %s.", e.Commit.Short(), e.To)
	case RunClosed:
		if e.Outcome == elevated {
			return "The run closed: elevated. It is handed back with its reasons."
		}
		return fmt.Sprintf("The run closed: %s.", Words(e.Outcome))
	}
	return string(e.Kind)
}

const elevated = "elevated"

func changeable(paths []string) string {
	switch {
	case len(paths) == 0:
		return "nothing"
	case slices.Equal(paths, []string{"**"}):
		return "any file that is not protected"
	}
	return strings.Join(paths, ", ")
}

// outcomes says the outcomes that mean the same in every profile, as a clause that follows the stage.
var outcomes = map[string]string{
	"passed":    "passed",
	"failed":    "failed",
	"error":     "ended in an error",
	"exhausted": "has no tries left",
	"expired":   "got no answer in time",
}

func (e Entry) outcome() string {
	return e.named() + " " + cmp.Or(outcomes[e.Outcome], "has the outcome "+quoted(e.Outcome))
}

func (e Entry) gateSentence() string {
	switch {
	case e.Status != Unverified:
		return fmt.Sprintf("Verified at commit %s: the stage %s.", e.Commit.Short(), e.outcome())
	case e.Outcome == "":
		return fmt.Sprintf("The stage %s is left unverified.", e.named())
	}
	return fmt.Sprintf("The stage %s, and is left unverified.", e.outcome())
}

// cause says why a route is taken. One that nobody is named as deciding follows a fork's choice.
func (e Entry) cause() string {
	if e.DecidedBy == "" {
		return "The choice was " + quoted(e.Outcome)
	}
	return "The stage " + e.outcome()
}

func (e Entry) onward() string {
	switch e.To {
	case "item_done":
		return "the item is done"
	case "item_failed":
		return "the item fails"
	case elevated:
		return "the run can go no further on its own authority"
	case e.Stage:
		return "the stage starts again"
	}
	return "the run goes on to " + quoted(e.To)
}
