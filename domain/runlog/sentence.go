package runlog

import (
	"cmp"
	"fmt"
	"strings"

	"chassis/domain"
)

// Sentence says what the entry records, in plain words, on one line. Its
// reasons, if it has any, are said separately.
func (e Entry) Sentence() string {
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

func (e Entry) eventSentence() string {
	ev := e.Event
	who := cmp.Or(ev.By, "Someone")
	switch {
	case e.Kind == RunStarted && ev.Start != nil:
		return fmt.Sprintf("%s started %s at commit %s.", who, ev.Start.Profile, ev.Start.Baseline.Short())
	case e.Kind == StageStarted && e.Stage == "":
		return "Preparing to close."
	case e.Kind == StageStarted:
		return fmt.Sprintf("At %s.", e.Place())
	case e.Kind == WorkStarted && ev.Launch != nil:
		return e.launchSentence(ev.Launch)
	case e.Kind == WorkDeferred:
		return fmt.Sprintf("The dispatch for %s was held back.", e.Place())
	case e.Kind == WorkFinished && ev.Report != nil:
		return e.reportSentence(ev.Report)
	case e.Kind == Answered && ev.Answer != nil:
		return fmt.Sprintf("%s answered: %s.", who, ev.Answer.Choice) + noted(ev.Note)
	case e.Kind == TimePassed:
		return "A wait came to its end."
	case e.Kind == TakenOver:
		return fmt.Sprintf("The run's owner was lost, and %s took it over.", ev.Node)
	case e.Kind == Paused:
		return who + " paused the run."
	case e.Kind == Resumed:
		return who + " resumed the run."
	case e.Kind == CancelRequested:
		return who + " cancelled the run." + noted(ev.Note)
	case e.Kind == SwitchesChanged && len(ev.Off) == 0:
		return "Every kill switch is on again."
	case e.Kind == SwitchesChanged:
		return "Kill switches now off: " + strings.Join(ev.Off, ", ") + "."
	}
	return string(e.Kind)
}

func noted(note string) string {
	if note == "" {
		return ""
	}
	return " Note: “" + note + "”"
}

func (e Entry) launchSentence(l *Launch) string {
	switch e.WorkKind {
	case Dispatch, Elevation:
		if l.Handoff != "" {
			return fmt.Sprintf("Handed %s off to a %s (attempt %d).", e.Place(), e.Role, e.Attempt)
		}
		return fmt.Sprintf("Dispatched the %s for %s to %s (attempt %d).", e.Role, e.Place(), l.Provider, e.Attempt)
	case Command:
		return fmt.Sprintf("Running %s on a clean checkout of %s.", e.Place(), e.Commit.Short())
	case Watch:
		return "Checking that the watched result is unchanged."
	case Handover:
		return "Creating the run's branch."
	}
	return fmt.Sprintf("Running the action of %s.", e.Place())
}

func (e Entry) reportSentence(r *Report) string {
	subject := "The action of " + e.Place()
	switch e.WorkKind {
	case Dispatch, Elevation:
		subject = fmt.Sprintf("The %s for %s", e.Role, e.Place())
	case Command:
		subject = "The command of " + e.Place()
	case Watch:
		subject = "The watched action"
	case Handover:
		subject = "Creating the branch"
	}
	switch {
	case r.Failure != nil:
		return fmt.Sprintf("%s ended without a result (%s). %s", subject, Words(r.Failure.Kind), r.Failure.Detail)
	case e.WorkKind == Command:
		return fmt.Sprintf("%s exited with status %d.", subject, r.Exit)
	case e.WorkKind == Handover:
		return fmt.Sprintf("The branch was read back at %s.", e.Commit.Short())
	}
	return subject + " returned a result."
}

// Words writes an identifier for people: "timed_out" as "timed out".
func Words[S ~string](name S) string { return strings.ReplaceAll(string(name), "_", " ") }

func (e Entry) forkSentence() string {
	about := Words(e.ForkName) + " at " + e.Place()
	if e.ForkName == e.Stage {
		about = "the fork " + e.Place()
	}
	switch e.Kind {
	case ForkElevated:
		return "No rule decided " + about + ", so the operator is asked."
	case ForkEscalated:
		if len(e.Paths) > 0 {
			return "Waiting for a person: may it also change " + strings.Join(e.Paths, ", ") + "?"
		}
		return "Waiting for a person to decide " + about + "."
	case ForkDecided:
		who := map[Decider]string{Rule: "A rule", Operator: "The operator", Human: e.Person}[e.DecidedBy]
		return fmt.Sprintf("%s decided %s: %s.", who, about, e.Outcome)
	case ForkVoided:
		return "The question about " + about + " is void."
	case ForkExpired:
		return "The question about " + about + " expired unanswered."
	case AuthorityWidened:
		if len(e.Paths) > 0 {
			return "The run may now also change " + strings.Join(e.Paths, ", ") + "."
		}
		return "The run's authority was widened, as approved."
	}
	return string(e.Kind)
}

func (e Entry) decisionSentence() string {
	switch e.Kind {
	case AuthorityFixed:
		if len(e.Paths) == 0 {
			return "The run may change nothing."
		}
		return "The run may change " + strings.Join(e.Paths, ", ") + "."
	case StageFinished:
		if e.Status == Unverified {
			return fmt.Sprintf("%s is left unverified%s.", e.Place(), suffix(": ", e.Outcome))
		}
		return fmt.Sprintf("%s is verified at %s, with the outcome %s.", e.Place(), e.Commit.Short(), e.Outcome)
	case StageSkipped:
		return fmt.Sprintf("%s does not apply, so the run goes to %s.", e.Place(), e.To)
	case Routed:
		return fmt.Sprintf("%s at %s leads to %s.", e.Outcome, e.Place(), e.To)
	case CheckReused:
		return fmt.Sprintf("%s already failed on this commit and these inputs, so it is not run again.", e.Place())
	case ResultRefused:
		return fmt.Sprintf("The result for %s was refused.", e.Place())
	case WorkDiscarded:
		return fmt.Sprintf("The work of %s was discarded, and stays only as evidence.", e.Place())
	case WorkAbandoned:
		return fmt.Sprintf("The work under way for %s was given up.", cmp.Or(e.Place(), "the branch"))
	case ItemStarted:
		return fmt.Sprintf("Item %s of %s starts.", e.Item, e.Stage)
	case ItemSettled:
		return fmt.Sprintf("Item %s of %s: %s.", e.Item, e.Stage, e.Outcome)
	case ProviderAwaited:
		return fmt.Sprintf("%s waits for its provider until %s. No retry is spent.", e.Place(), e.Until.Format("Jan 2 15:04:05 MST"))
	case WatchChanged:
		return fmt.Sprintf("The result of %s has changed, so the run goes to %s.", e.Stage, e.To)
	case BranchIntended:
		return fmt.Sprintf("Commit %s is to be handed over as the branch %s.", e.Commit.Short(), e.To)
	case RunClosed:
		return fmt.Sprintf("The run closed: %s.", e.Outcome)
	}
	return string(e.Kind)
}

func suffix(separator, text string) string {
	if text == "" {
		return ""
	}
	return separator + text
}
