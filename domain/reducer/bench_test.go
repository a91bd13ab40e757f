package reducer_test

import (
	"fmt"
	"testing"

	"chassis/domain/reducer"
	"chassis/domain/runlog"
)

// longList runs a worker for each of some items, eight at a time, without the audit.
func longList(b *testing.B, items int) *world {
	keys := make([]int, items)
	for i := range keys {
		keys[i] = i
	}
	w := prepare(b)
	ev := w.freeze(listing("parallel: 8, in: "+w.json(keys), "ok", ""), defaultConfig, nil)
	w.audit = nil
	w.do(ev)
	for _, key := range keys {
		w.finish(fmt.Sprintf("work[%d]", key), says("done"))
	}
	w.wantEnd("ok")
	return w
}

// BenchmarkTransition takes the mean over every event of a whole run.
func BenchmarkTransition(b *testing.B) {
	for _, items := range []int{100, 1000} {
		b.Run(fmt.Sprint(items, " items"), func(b *testing.B) {
			w, transitions := longList(b, items), 0
			for b.Loop() {
				var step reducer.Step
				for _, e := range w.log {
					if e.Event == nil {
						continue
					}
					var err error
					step, err = reducer.Reduce(w.def, step.Next, *e.Event, w.evidence)
					w.must(err)
					transitions++
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(transitions), "ns/transition")
		})
	}
}

// BenchmarkReplay starts from the stored bytes.
func BenchmarkReplay(b *testing.B) {
	for _, items := range []int{100, 1000} {
		b.Run(fmt.Sprint(items, " items"), func(b *testing.B) {
			w := longList(b, items)
			for b.Loop() {
				r := reducer.NewReplay(w.def, nil, nil)
				for _, e := range w.log {
					stored, err := runlog.Open(e.Body, e.Hash)
					w.must(err)
					w.must(r.Next(stored))
				}
			}
			b.ReportMetric(float64(b.N*len(w.log))/b.Elapsed().Seconds(), "entries/s")
		})
	}
}
