package runner

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func pureGates(n int) string {
	var text strings.Builder
	text.WriteString("inputs: {size: {default: 1000}}\nterminals: {finished: success}\nstages:\n")
	for i := 1; i <= n; i++ {
		next := fmt.Sprint("gate_", i+1)
		if i == n {
			next = "finished"
		}
		fmt.Fprintf(&text, "  - {id: gate_%d, require: [inputs.size > %d], next: {passed: %s, failed: elevated}}\n", i, i, next)
	}
	return text.String()
}

// BenchmarkPureGates takes a run of 49 pure gates from a request to its closing
// entry, in a runner that has had one before. ns/op is all of that. Its parts are
// prepare-ms (git, and parsing the profile), start-ms (pinning the baseline, and
// the first commit) and gates-ms (one commit for each gate).
func BenchmarkPureGates(b *testing.B) {
	w := newWorld(b, pureGates(49))
	w.ctx = b.Context()
	r := w.node(Options{})
	var parts [3]time.Duration
	once := func() {
		began := time.Now()
		p := w.plan("", "")
		prepared := time.Now()
		run, _, err := r.StartHere(w.ctx, p, Closed)
		w.must(err)
		started := time.Now()
		run = w.carry(r, run.State.Run, Closed)
		parts[0] += prepared.Sub(began)
		parts[1] += started.Sub(prepared)
		parts[2] += time.Since(started)
		w.equal("verified gates", run.Summary().Gates.Verified, 49)
	}
	once()
	clear(parts[:])
	for b.Loop() {
		once()
	}
	for i, name := range []string{"prepare-ms", "start-ms", "gates-ms"} {
		b.ReportMetric(parts[i].Seconds()*1000/float64(b.N), name)
	}
}
