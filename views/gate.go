package views

import (
	"slices"

	"github.com/a-h/templ"

	"chassis/domain"
	"chassis/domain/audit"
	"chassis/domain/profile"
	"chassis/domain/runlog"
	"chassis/domain/surface/finding"
	"chassis/views/route"
)

// Attempt is one try at a stage, gathered from the log. A pure gate's has no work.
type Attempt struct {
	Work int
	// Started, Ended and Judged are its entries so far. Any may be nil.
	Started, Ended, Judged *runlog.Entry
	// Result, Artifacts and Changes come from its report's evidence.
	Result    Excerpt
	Artifacts []Excerpt
	Changes   []domain.Change
	// Claims are the verdicts in the result of an action that checked claims.
	Claims []finding.CheckedClaim
	// Problems are those in an action's result, and Counted is the result of one that held counts against artifacts.
	Problems []string
	Counted  *audit.Counted
}

// Attempts gathers some entries into attempts, newest first.
func Attempts(entries []runlog.Sealed) []Attempt {
	var all []Attempt
	for i := range entries {
		e := &entries[i].Entry
		at := slices.IndexFunc(all, func(a Attempt) bool {
			return e.Work != 0 && a.Work == e.Work && (a.Judged == nil || e.Kind == runlog.WorkDiscarded)
		})
		if e.Work == 0 && (e.Kind == runlog.ForkEscalated || e.Kind == runlog.ForkElevated) {
			// A question that comes in the same step as a report is that worker's.
			at = slices.IndexFunc(all, func(a Attempt) bool { return a.Judged == nil && a.Ended != nil && a.Ended.Seq == e.Seq-1 })
			if at >= 0 {
				all[at].Judged = e
			}
			continue
		}
		attempt := Attempt{Work: e.Work}
		if at >= 0 {
			attempt = all[at]
		}
		switch e.Kind {
		case runlog.WorkStarted:
			attempt.Started = e
		case runlog.WorkFinished, runlog.WorkDeferred:
			attempt.Ended = e
		case runlog.StageFinished, runlog.StageSkipped, runlog.ResultRefused, runlog.WorkAbandoned, runlog.WorkDiscarded:
			attempt.Judged = e
		default:
			continue
		}
		if at >= 0 {
			all[at] = attempt
		} else {
			all = append(all, attempt)
		}
	}
	slices.Reverse(all)
	return all
}

// Report is what Chassis observed of the work. It is zero until the work has ended.
func (a Attempt) Report() runlog.Report {
	if a.Ended == nil || a.Ended.Event == nil || a.Ended.Event.Report == nil {
		return runlog.Report{}
	}
	return *a.Ended.Event.Report
}

// Launch is how the work began. It is zero for work that never did.
func (a Attempt) Launch() runlog.Launch {
	if a.Started == nil || a.Started.Event == nil || a.Started.Event.Launch == nil {
		return runlog.Launch{}
	}
	return *a.Started.Event.Launch
}

func (a Attempt) first() *runlog.Entry {
	for _, e := range []*runlog.Entry{a.Started, a.Ended} {
		if e != nil {
			return e
		}
	}
	return a.Judged
}

func (a Attempt) title() string {
	e := a.first()
	title := runlog.Place(e.Stage, e.Item)
	switch e.WorkKind {
	case runlog.Handover:
		return "Creating the branch"
	case runlog.Watch:
		return "The watched action, before " + line(title)
	case runlog.Elevation:
		title += ", operator"
	}
	if e.Attempt > 0 {
		title += ", attempt " + number(e.Attempt)
	}
	return line(title)
}

func (a Attempt) sign(p *profile.Profile) sign {
	switch e := a.Judged; {
	case a.Report().Failure != nil:
		return sign{warn, iconAlert, "No result"}
	case e == nil && a.Ended == nil:
		return sign{accent, iconWorking, "Under way"}
	case e == nil:
		return sign{plain, iconDone, "Finished"}
	case e.Kind == runlog.ResultRefused:
		return sign{bad, iconFailed, "Refused"}
	case e.Kind == runlog.WorkAbandoned:
		return sign{plain, iconSkipped, "Given up"}
	case e.Kind == runlog.WorkDiscarded:
		return sign{bad, iconFailed, "Discarded"}
	case e.Fork != "":
		return sign{warn, iconAsk, "Asked a question"}
	default:
		return outcomeSign(p, e.Stage, e.Status, e.Outcome)
	}
}

// requirementSign says how the requirement at a position, from 1, fared. It
// says "held" only where the log shows that the requirements were evaluated.
func (a Attempt) requirementSign(check int) sign {
	unknown := sign{plain, iconPending, "No verdict"}
	if a.Judged == nil {
		return unknown
	}
	reasons := a.Judged.Reasons
	has := func(match func(runlog.Reason) bool) bool { return slices.ContainsFunc(reasons, match) }
	switch {
	case has(func(r runlog.Reason) bool { return r.Check == check && r.Cause == runlog.NotEvaluable }):
		return sign{warn, iconAlert, "Could not be evaluated"}
	case has(func(r runlog.Reason) bool { return r.Check == check }):
		return sign{bad, iconFailed, "Did not hold"}
	case has(func(r runlog.Reason) bool { return r.Cause == runlog.MoreReasons }):
		return unknown
	case a.Judged.Status == runlog.Verified, a.Judged.Kind == runlog.ResultRefused && has(func(r runlog.Reason) bool { return r.Check > 0 }):
		return sign{good, iconDone, "Held"}
	}
	return unknown
}

// GatePage shows, for each attempt at a gate, what was required, claimed and found.
type GatePage struct {
	Run
	Gate   profile.Gate
	Stages []StageAttempts
}

// StageAttempts is the latest attempts at one stage. More says that there were others.
type StageAttempts struct {
	Stage    *profile.Stage
	Attempts []Attempt
	More     bool
}

// Page puts the page together.
func (g GatePage) Page(v Viewer) Page {
	gate := route.Standing(g.Profile, g.State, g.Gate)
	body := gateBody(v, g, gate)
	return Page{Title: "Gate " + gate.Name(), Body: body, Fragments: []templ.Component{body}, Seq: g.State.Seq, Done: g.State.Closed()}
}

// noAttempt says why a stage has no attempt.
func (g GatePage) noAttempt() string {
	switch {
	case g.State.Unreached(g.Gate) && g.State.GateStatus(g.Gate) == runlog.NotApplicable:
		return "was reached by no item of " + g.Gate.Within + ", so it does not apply."
	case g.State.Inherited(g.Gate):
		return "has no attempt in this run."
	case g.State.Closed():
		return "was not reached."
	}
	return "has no attempt yet."
}

// performed returns the stage that does an attempt's work: for an item of a repeated stage, that is its body.
func performed(stage *profile.Stage, a Attempt) *profile.Stage {
	if stage.Repeated() && (a.first() == nil || a.first().Item != "") {
		return stage.Body[0]
	}
	return stage
}

func literalCommand(stage *profile.Stage) string {
	if stage.Run == nil {
		return ""
	}
	value, _ := stage.Run.Literal()
	typed, _ := value.(string)
	return typed
}
