package metrics_test

import (
	"testing"

	"chassis/domain"
	"chassis/domain/metrics"
	"chassis/domain/runlog"
)

func finished(kind runlog.WorkKind, role string, report runlog.Report) runlog.Entry {
	return runlog.Entry{Kind: runlog.WorkFinished, WorkKind: kind, Role: role, Event: &runlog.Event{Report: &report}}
}

func TestDurationsByRole(t *testing.T) {
	var c metrics.Counter
	for ms := int64(200); ms > 0; ms -= 10 {
		c.Add(finished(runlog.Dispatch, "worker", runlog.Report{DurationMS: ms}))
	}
	c.Add(finished(runlog.Elevation, "operator", runlog.Report{DurationMS: 2100}))
	got := c.Run()
	if want := (metrics.Durations{Count: 21, MeanMS: 200, P95MS: 200}); got.Dispatches != want {
		t.Errorf("all dispatches: got %+v, want %+v", got.Dispatches, want)
	}
	if want := (metrics.Role{Role: "worker", Durations: metrics.Durations{Count: 20, MeanMS: 105, P95MS: 190}}); got.Roles[1] != want {
		t.Errorf("got %+v, want %+v", got.Roles[1], want)
	}
}

func TestDeterministicWork(t *testing.T) {
	var c metrics.Counter
	if rate := c.Run().CacheHitRate(); rate != 0 {
		t.Errorf("with no attempt, the rate is %v", rate)
	}
	for _, e := range []runlog.Entry{
		finished(runlog.Command, "", runlog.Report{Exit: 1}),
		finished(runlog.Command, "", runlog.Report{Failure: &domain.Failure{Kind: domain.TimedOut}}),
		finished(runlog.Action, "", runlog.Report{Cached: true}),
		finished(runlog.Handover, "", runlog.Report{}),
		{Kind: runlog.CheckReused},
	} {
		c.Add(e)
	}
	if got := c.Run(); got.Attempts != 4 || got.Successes != 3 || got.CacheHitRate() != 0.5 {
		t.Errorf("got %+v, want 4 attempts, 3 successes and 2 hits", got)
	}
}
