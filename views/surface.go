package views

import (
	"fmt"
	"slices"
	"time"

	"chassis/domain"
	"chassis/domain/profile"
	"chassis/domain/runlog"
	"chassis/domain/surface"
	"chassis/domain/surface/access"
	"chassis/domain/surface/drift"
	"chassis/domain/surface/finding"
)

// The actions on surfaces.
const (
	buildAction    = "clone_build"
	captureAction  = "production_capture"
	compareAction  = "surface_compare"
	lintAction     = "surface_lint"
	rehearseAction = "surface_rehearse"
	// ClaimsAction is the one whose verdicts other pages link to.
	ClaimsAction = "surface_claims"
)

// SurfaceActions maps the stages that act on surfaces to their actions.
func SurfaceActions(p *profile.Profile) map[string]string {
	actions := map[string]string{}
	for stages := slices.Clone(p.Stages); len(stages) > 0; stages = append(stages[1:], stages[0].Body...) {
		if use := stages[0].Use; use != nil && slices.Contains([]string{buildAction, captureAction, compareAction, lintAction, ClaimsAction, rehearseAction}, use.Action) {
			actions[stages[0].ID] = use.Action
		}
	}
	return actions
}

// SurfaceAction returns the action on surfaces that an attempt has ended, or nothing.
func (a Attempt) SurfaceAction(actions map[string]string) string {
	if a.Ended == nil || a.Ended.WorkKind != runlog.Action {
		return ""
	}
	return actions[a.Ended.Stage]
}

func (r Run) hasSurfaces() bool {
	for stage := range SurfaceActions(r.Profile) {
		if tally := r.State.Tallies[stage]; tally.Verified+tally.Unverified > 0 {
			return true
		}
	}
	return false
}

// surfacesPath is the address of the surfaces as one work saw them, or of the latest.
func surfacesPath(run string, work int, pairs ...string) string {
	if work > 0 {
		pairs = append(pairs, "work", number(work))
	}
	return withQuery(RunPath(run)+"/surfaces", pairs...)
}

// SurfaceResult is what the page reads of any action's result.
type SurfaceResult struct {
	finding.Head
	// Reason and Failure say why there is no snapshot.
	Reason  string           `json:"reason"`
	Failure *finding.Failure `json:"failure"`
	Claims  []struct {
		ID string `json:"id"`
	} `json:"claims"`
}

// SurfaceStep is one ended action on the surfaces.
type SurfaceStep struct {
	Stage, Item, Action string
	Work                int
	At                  time.Time
	SurfaceResult
}

func (s SurfaceStep) problem() string {
	if s.Failure != nil {
		return s.Failure.String()
	}
	return s.Reason
}

// Surface is the clone or production. Without a snapshot, Problem says why.
type Surface struct {
	Digest   domain.Digest
	Snapshot *surface.Snapshot
	Problem  string
}

// SurfacePart is one action's report. Step is nil when no stage has made one.
type SurfacePart struct {
	Step    *SurfaceStep
	Report  finding.Report
	Problem string
}

// SurfaceQuestion is the form's question with its answers, which are nil where there is none.
type SurfaceQuestion struct {
	access.Claim
	Clone, Production *access.Answer
	Refusal           *domain.Refusal
}

// SurfacesPage sets the clone beside production.
type SurfacesPage struct {
	Run
	// Steps are newest first, and From is the first difference to show.
	Steps []SurfaceStep
	From  int

	Clone, Production               Surface
	Drift, Claims, Lints, Rehearsal SurfacePart
	Matrix                          access.Grid
	Question                        SurfaceQuestion

	// chosen is nil on the page of the latest evidence.
	chosen *SurfaceStep
}

// Choose picks the snapshots and reports to show: those of one work, of a stage's latest, or else the latest of all.
func (p *SurfacesPage) Choose(stage string, work int) error {
	steps := p.Steps
	if stage != "" || work > 0 {
		i := slices.IndexFunc(steps, func(s SurfaceStep) bool { return s.Work == work || work == 0 && s.Stage == stage })
		if i < 0 {
			return domain.Refuse(domain.NotFound, "That stage or work has no evidence about the surfaces.").Then("The run's page links to what it has.")
		}
		p.chosen, steps = &steps[i], steps[i:]
	}
	p.Clone = p.latest(steps, buildAction, "No clone has been built.", func(s finding.Surfaces) domain.Digest { return s.Clone })
	p.Production = p.latest(steps, captureAction, "Production has not been captured.", func(s finding.Surfaces) domain.Digest { return s.Production })
	p.Drift.Step, p.Claims.Step = p.report(compareAction), p.report(ClaimsAction)
	p.Lints.Step, p.Rehearsal.Step = p.report(lintAction), p.report(rehearseAction)
	if step := p.Drift.Step; step != nil && p.outdated(step) {
		p.Drift.Step = nil
	}
	return nil
}

// latest finds a surface as some steps last saw it. An attempt to make it that failed hides any earlier one.
func (p *SurfacesPage) latest(steps []SurfaceStep, maker, never string, digestIn func(finding.Surfaces) domain.Digest) Surface {
	for i := range steps {
		step := &steps[i]
		// A rehearsal's clone is not what the migrations intend, and shows only when asked for.
		if step.Action == rehearseAction && maker == buildAction && step != p.chosen {
			continue
		}
		if digest := digestIn(step.Surfaces); digest != "" {
			return Surface{Digest: digest}
		}
		if step.Action == maker || step.Action == rehearseAction && maker == buildAction {
			return Surface{Problem: step.problem()}
		}
	}
	return Surface{Problem: never}
}

// outdated reports whether a step's report is about other snapshots than the page.
func (p *SurfacesPage) outdated(step *SurfaceStep) bool {
	s := step.Surfaces
	return s.Clone != "" && s.Clone != p.Clone.Digest && step.Action != rehearseAction || s.Production != "" && s.Production != p.Production.Digest
}

// report finds the step whose report to show. Only the page of the latest evidence settles for an outdated one.
func (p *SurfacesPage) report(action string) *SurfaceStep {
	if p.chosen != nil && p.chosen.Action == action && p.chosen.Surfaces.Report != "" {
		return p.chosen
	}
	var fallback *SurfaceStep
	for i := range p.Steps {
		switch step := &p.Steps[i]; {
		case step.Action != action || step.Surfaces.Report == "":
		case !p.outdated(step):
			return step
		case fallback == nil && p.chosen == nil:
			fallback = step
		}
	}
	return fallback
}

// Page puts the page together. Evidence never changes, so nothing in it is live.
func (p SurfacesPage) Page(v Viewer) Page {
	return Page{Title: "Two surfaces: " + p.Summary.ID, Body: surfacesBody(v, p)}
}

func (p SurfacesPage) work() int {
	if p.chosen == nil {
		return 0
	}
	return p.chosen.Work
}

func (p SurfacesPage) path(pairs ...string) string {
	return surfacesPath(p.Summary.ID, p.work(), pairs...)
}

func (p SurfacesPage) cloneName() string {
	if p.chosen != nil && p.chosen.Action == rehearseAction {
		return "Rehearsal clone"
	}
	return "Clone"
}

// gaps says what either snapshot should have and does not.
func (p SurfacesPage) gaps() []string {
	return slices.Concat(finding.Gaps(p.Clone.Snapshot), finding.Gaps(p.Production.Snapshot))
}

// headline never says that the surfaces agree unless they were compared in full.
func (p SurfacesPage) headline() string {
	report := p.Drift.Report.Drift
	switch {
	case len(p.Steps) == 0:
		return "This run has not looked at a database."
	case report == nil:
		return "The surfaces could not be compared."
	case len(report.Differences) == 0 && report.Incomplete():
		return "No difference was found, but the comparison is incomplete."
	case len(report.Differences) == 0 && p.setAside() > 0:
		return "Production matches the migrations, apart from what is set aside."
	case len(report.Differences) == 0:
		return "Production matches the migrations."
	}
	headline := fmt.Sprintf("Production differs from the migrations in %s way", grouped(int64(len(report.Differences))))
	if len(report.Differences) > 1 {
		headline += "s"
	}
	switch widening := p.countOf(drift.Widens); widening {
	case 0:
		return headline + "."
	case 1:
		return headline + "; 1 widens access."
	default:
		return fmt.Sprintf("%s; %s widen access.", headline, grouped(int64(widening)))
	}
}

func (p SurfacesPage) countOf(effect drift.Effect) (n int) {
	for _, d := range p.Drift.Report.Drift.Differences {
		if d.Effect == effect {
			n++
		}
	}
	return n
}

func (p SurfacesPage) setAside() int {
	return differencesIn(p.Drift.Report.Drift.Accepted) + differencesIn(p.Drift.Report.Drift.Ignored)
}

func differencesIn(exceptions []drift.Exception) (n int) {
	for _, e := range exceptions {
		n += len(e.Differences)
	}
	return n
}

// The most that the page shows of each list. The reports, which it links to, have the rest.
const (
	differencesPerPage = 50
	maxSurfaceRows     = 100
	maxRowsWithin      = 12
	maxSentenceBytes   = 1200
)

// window returns the bounds of the differences on this page.
func (p SurfacesPage) window() (from, to int) {
	total := len(p.Drift.Report.Drift.Differences)
	from = min(p.From, max(total-1, 0)/differencesPerPage*differencesPerPage)
	return from, min(from+differencesPerPage, total)
}

func leading[T any](all []T, limit int) []T { return all[:min(len(all), limit)] }

func clipped(sentence string) string { return line(domain.Clip(sentence, maxSentenceBytes)) }
