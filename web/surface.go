package web

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/labstack/echo/v4"

	"chassis/domain"
	"chassis/domain/state"
	"chassis/domain/surface"
	"chassis/domain/surface/access"
	"chassis/domain/surface/drift"
	"chassis/domain/surface/finding"
	"chassis/runner"
	"chassis/views"
)

// maxSurfaceEvidence is the largest snapshot or report that a page reads.
const maxSurfaceEvidence = 64 << 20

// surfaceReaders bounds the pages that hold snapshots in memory at one time.
var surfaceReaders = make(chan struct{}, 2)

// GET /runs/:id/surfaces
func (s *Server) showSurfaces(c echo.Context) error {
	ctx := c.Request().Context()
	work, badWork := count(c, "work")
	from, badFrom := count(c, "from")
	run, err := s.runner.Load(ctx, param(c, "id"))
	if err = errors.Join(err, badWork, badFrom); err != nil {
		return err
	}
	page := views.SurfacesPage{Run: viewOf(run), From: int(from)}
	if page.Steps, err = s.surfaceSteps(ctx, run, int(work)); err != nil {
		return err
	}
	if err := page.Choose(c.QueryParam("stage"), int(work)); err != nil {
		return err
	}
	select {
	case surfaceReaders <- struct{}{}:
		defer func() { <-surfaceReaders }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	s.readSurfaces(ctx, run, &page)
	q := &page.Question
	q.Claim = access.Claim{Role: c.QueryParam("role"), Privilege: c.QueryParam("privilege"), Object: c.QueryParam("object")}
	if q.Refusal = refusalIn(ask(q, page.Clone.Snapshot, page.Production.Snapshot)); q.Refusal != nil {
		return render(c, statusOf(q.Refusal), page)
	}
	return render(c, http.StatusOK, page)
}

// ask puts the form's question, if there is one, to the surfaces that there are.
func ask(q *views.SurfaceQuestion, clone, production *surface.Snapshot) error {
	if q.Claim == (access.Claim{}) || clone == nil && production == nil {
		return nil
	}
	onClone, inProduction, err := access.CanOnBoth(cmp.Or(clone, production), cmp.Or(production, clone), q.Role, q.Privilege, q.Object)
	if err == nil && clone != nil {
		q.Clone = &onClone
	}
	if err == nil && production != nil {
		q.Production = &inProduction
	}
	return err
}

// stepsPerStage bounds the results that are read for one stage.
const stepsPerStage = 6

// surfaceSteps lists the latest results of the actions on surfaces, newest first, with one work's among them.
func (s *Server) surfaceSteps(ctx context.Context, run runner.Run, work int) ([]views.SurfaceStep, error) {
	actions := views.SurfaceActions(run.Profile)
	var filters []runner.HistoryFilter
	for stage := range actions {
		filters = append(filters, runner.HistoryFilter{Stage: stage})
	}
	if work > 0 {
		filters = append(filters, runner.HistoryFilter{Work: work})
	}
	var steps []views.SurfaceStep
	for _, filter := range filters {
		filter.Before, filter.Limit = run.State.Seq+1, entriesPerStage
		entries, err := s.runner.History(ctx, run.State.Run, filter)
		if err != nil {
			return nil, err
		}
		attempts := slices.DeleteFunc(views.Attempts(entries), func(a views.Attempt) bool { return a.SurfaceAction(actions) == "" })
		for _, a := range attempts[:min(len(attempts), stepsPerStage)] {
			step := views.SurfaceStep{Stage: a.Ended.Stage, Item: a.Ended.Item, Action: a.SurfaceAction(actions), Work: a.Work, At: a.Ended.At}
			if failure := a.Report().Failure; failure != nil {
				step.Reason = a.Ended.Sentence()
			} else if !s.readDocument(ctx, a.Report().Result, &step.SurfaceResult) {
				step.Reason = "Its result can no longer be read."
			}
			steps = append(steps, step)
		}
	}
	slices.SortFunc(steps, func(a, b views.SurfaceStep) int { return b.Work - a.Work })
	return slices.CompactFunc(steps, func(a, b views.SurfaceStep) bool { return a.Work == b.Work }), nil
}

// readSurfaces reads the evidence that the page has chosen. What cannot be read is said, and the rest is shown.
func (s *Server) readSurfaces(ctx context.Context, run runner.Run, page *views.SurfacesPage) {
	for _, side := range []*views.Surface{&page.Clone, &page.Production} {
		if side.Digest == "" {
			continue
		}
		content, err := s.wholeEvidence(ctx, side.Digest)
		if err == nil {
			side.Snapshot, err = surface.Parse(content)
		}
		if err != nil {
			side.Problem = s.problem(ctx, err)
		}
	}
	for _, part := range []*views.SurfacePart{&page.Drift, &page.Claims, &page.Lints, &page.Rehearsal} {
		if part.Step == nil {
			continue
		}
		content, err := s.wholeEvidence(ctx, part.Step.Surfaces.Report)
		if err == nil {
			part.Report, err = finding.ParseReport(content)
		}
		if err != nil {
			part.Problem = s.problem(ctx, err)
		}
	}
	clone, production := page.Clone.Snapshot, page.Production.Snapshot
	if clone == nil || production == nil {
		return
	}
	if page.Drift.Step == nil {
		page.Drift.Report.Drift = new(drift.Compare(clone, production, run.Config.Database.Exceptions))
	}
	if report := page.Drift.Report.Drift; report != nil {
		page.Matrix = views.SurfaceMatrix(clone, production, *report)
	}
}

func (s *Server) wholeEvidence(ctx context.Context, digest domain.Digest) ([]byte, error) {
	_, size, err := s.db.EvidenceSlice(ctx, digest, 0, 1)
	if err != nil {
		return nil, err
	}
	if size > maxSurfaceEvidence {
		return nil, domain.Refuse(domain.TooLarge, "The evidence is over %d MiB, which is more than a page reads.", maxSurfaceEvidence>>20).
			Then("Download it, or use chassis surface diff.")
	}
	return s.db.Evidence(ctx, digest)
}

// claimsIn reads the verdicts in a result of surface_claims, for the pages that link to them.
func (s *Server) claimsIn(ctx context.Context, result domain.Digest) []finding.CheckedClaim {
	var checked finding.Claims
	s.readDocument(ctx, result, &checked)
	return checked.Claims
}

// citedClaims adds the verdicts of the last stage that checked claims, among those that a question cites.
func (s *Server) citedClaims(ctx context.Context, run runner.Run, cites []state.Citation, page *views.ForkPage) {
	actions := views.SurfaceActions(run.Profile)
	for _, cited := range cites {
		if actions[cited.Stage] == views.ClaimsAction && cited.Work > page.ClaimsWork {
			page.ClaimsWork, page.Claims = cited.Work, s.claimsIn(ctx, cited.Result)
		}
	}
}
