package reducer_test

import (
	"fmt"
	"testing"
	"time"

	"chassis/domain"
	"chassis/domain/runlog"
)

func TestWorkThatNoNodeIsFitToStartWaitsAndSpendsNothing(t *testing.T) {
	w := start(t, working)
	var waits []time.Duration
	for range 8 {
		w.do(runlog.Event{Kind: runlog.WorkDeferred, Work: w.work("work").ID, Report: &runlog.Report{Failure: &domain.Failure{Kind: domain.NodeFailed}}})
		w.wantAt("work:held")
		waits = append(waits, w.sleep())
	}
	w.want("the waits", fmt.Sprint(waits), "[1s 2s 4s 8s 16s 32s 1m0s 1m0s]")
	w.finish("work", says("done"))
	w.wantEnd("ok")
}

func TestWorkThatItsNodeFailsCountsAsALossAndNotAsACrash(t *testing.T) {
	w := start(t, working)
	w.finish("work", fails(domain.Crashed))
	w.finish("work", fails(domain.Crashed))
	for range 4 {
		w.finish("work", fails(domain.NodeFailed))
		w.sleep()
	}
	w.finish("work", fails(domain.NodeFailed))
	w.wantEnd("elevated")
	w.wantCause(runlog.RunClosed, runlog.NodesLost)
}

func TestWaitsForANodeDoNotLengthenTheWaitForAProvider(t *testing.T) {
	waitAfter := func(deferrals int) time.Duration {
		w := start(t, working)
		for range deferrals {
			w.do(runlog.Event{Kind: runlog.WorkDeferred, Work: w.work("work").ID, Report: &runlog.Report{Failure: &domain.Failure{Kind: domain.NodeFailed}}})
			w.sleep()
		}
		w.finish("work", fails(domain.Outage))
		return w.sleep()
	}
	if got, want := waitAfter(7), waitAfter(0); got != want {
		t.Errorf("the wait for the provider is %s, and %s with no wait for a node before it", got, want)
	}
}
