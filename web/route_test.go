package web

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"chassis/domain"
	"chassis/views/route"
)

func TestTheRouteShowsLoopsFanOutsAndHonestLights(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.start("run", testdata(t, "nested.yaml"), "")
	asked := s.asked("run")
	run, err := s.runner.Load(t.Context(), "run")
	ok(t, err)
	r := route.Of(run.Profile, run.State)

	var lines []string
	for _, g := range r.Gates {
		lines = append(lines, fmt.Sprintf("%s %s %q fan-out=%t", g.ID, g.Light, g.Caption, g.FanOut))
	}
	for _, l := range r.Links {
		lines = append(lines, fmt.Sprintf("%s>%s loop=%t %d/%d", r.Gates[l.From].ID, r.Gates[l.To].ID, l.Loop, l.Passes, l.Max))
	}
	equal(t, "the route", strings.Join(lines, "\n"), `plan verified "" fan-out=false
services failed "2 of 3 done" fan-out=true
build verified "× 3" fan-out=true
check failed "1 of 3 failed" fan-out=true
release waiting "needs you" fan-out=false
plan>services loop=false 0/0
plan>plan loop=true 0/2
services>build loop=false 0/0
build>check loop=false 0/0
check>release loop=false 0/0
check>build loop=true 1/1
services>release loop=false 0/0`)
	s.person("lead", domain.Approver).get("/e/"+asked.ID).says("+ billing/**", "+ $3.00", "2 files, 1 protected")
}

func TestARetryEdgeThatWasTakenIsColoured(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.start("run", `
version: 1
name: again
terminals: {over: success}
stages:
  - {id: write, agent: {prompt: Write.}, next: {done: check}}
  - {id: check, require: [stages.write.result.attempt == 2], next: {passed: over, failed: {retry: write}}}
`, `echo "{\"outcome\": \"done\", \"attempt\": $CHASSIS_ATTEMPT}" > "$CHASSIS_OUT/result.json"`)
	equal(t, "the terminal", *s.closed("run").Terminal, "over")
	s.person("reader", domain.Viewer).get("/runs/run").says("edge edge-loop edge-taken")
}

func TestFortyNineGatesEachHaveRoom(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.start("run", longProfile(), "")
	s.asked("run")
	run, err := s.runner.Load(t.Context(), "run")
	ok(t, err)
	for _, sheet := range []route.Sheet{route.Wide, route.Narrow} {
		d := route.Of(run.Profile, run.State).Draw(sheet)
		equal(t, "the gates and lanes", [2]int{len(d.Marks), len(d.Lanes)}, [2]int{49, 7})
		for i, m := range d.Marks {
			lane := d.Lanes[i/7]
			if m.X < d.Cell/2 || m.X+d.Cell/2 > route.Span || m.Y-route.Radius < lane.Top || m.Y+route.Radius > lane.Top+lane.Height {
				t.Errorf("gate %s at %d,%d is outside its lane %+v", m.ID, m.X, m.Y, lane)
			}
			for _, other := range d.Marks[:i] {
				if max(m.X-other.X, other.X-m.X) < d.Cell && m.Y-other.Y < 6*route.Radius {
					t.Errorf("gates %s and %s overlap", other.ID, m.ID)
				}
			}
		}
	}
}

func BenchmarkPages(b *testing.B) {
	s := newSite(b)
	s.start("long", longProfile(), "")
	s.asked("long")
	asked, lead := s.story("run"), s.person("lead", domain.Admin)
	for _, page := range [][2]string{{"overview", "/"}, {"run-4-gates", "/runs/run"}, {"run-49-gates", "/runs/long"}, {"escalation", "/e/" + asked.ID}} {
		b.Run(page[0], func(b *testing.B) {
			for b.Loop() {
				lead.get(page[1]).is(http.StatusOK)
			}
		})
	}
}
