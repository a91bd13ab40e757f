package main

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"chassis/domain"
	"chassis/domain/state"
	"chassis/runner/workspace/gittest"
	"chassis/storage"
)

func (n night) spentToday() domain.Money {
	n.t.Helper()
	runs, _, err := n.db.Runs(n.t.Context(), storage.Filter{Limit: 1})
	must(n.t, err)
	var cost domain.Money
	must(n.t, n.db.Reserve(n.t.Context(), storage.Claim{Run: runs[0].ID}, 0, time.Time{}, func(day storage.Day) (domain.Cap, bool) {
		cost = day.Cost
		return domain.Cap{}, false
	}))
	return cost
}

// decide answers a run's one question, which must be about that cap, and carries the run on in a new process.
func (n night) decide(run state.Summary, about, choice string, status int) state.Summary {
	n.t.Helper()
	if len(run.Escalations) != 1 {
		n.t.Fatalf("the run has the questions %+v, want one", run.Escalations)
	}
	n.holds("the question", run.Escalation.Question, about)
	n.run(0, "answer", run.Escalation.ID, choice)
	return n.summary(status, "resume", run.ID, "--no-wait")
}

func TestCapIsRaisedOnceByEachApproval(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ name, of, limit string }{
		{"run in dollars", "run", "2"}, {"run in tokens", "run", "{tokens: 200}"},
		{"day in dollars", "day", "2"}, {"day in tokens", "day", "{tokens: 200}"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			n := newNight(t, "spend: {"+c.of+": "+c.limit+"}", gittest.Files{
				".chassis/profiles/work.yaml": withStageKey(oneWorker, "retries: 20"),
				"worker.sh":                   `leave usage '{"cost_usd": 1, "input_tokens": 60, "output_tokens": 40}'; leave result "{\"outcome\": $CHASSIS_ATTEMPT}"`,
			}).approver()
			run := n.summary(3, "run", "work", "--no-wait")
			n.same("dispatches within the cap", run.Dispatches, 2)
			n.same("dispatches after a restart", n.summary(3, "resume", run.ID, "--no-wait").Dispatches, 2)
			run = n.decide(run, c.of, "approve", 3)
			n.same("dispatches after an approval", run.Dispatches, 4)
			run = n.decide(run, c.of, "deny", 1)
			n.same("cost after a denial", run.Cost, state.Cost{USD: new(domain.Dollars(4)), Tokens: 400})
			// The day's cap is the repository's, and an approval raised it for one run only.
			n.same("dispatches of the next run", n.summary(3, "run", "work", "--no-wait").Dispatches, map[string]int{"run": 2}[c.of])
		})
	}
}

func TestDispatchIsStoppedAtItsCap(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ limit, usage, variable string }{
		"dollars": {"2", `{"cost_usd": 3}`, "USD"}, "tokens": {"{tokens: 2}", `{"output_tokens": 3}`, "TOKENS"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := newNight(t, "spend: {dispatch: "+c.limit+"}", gittest.Files{
				"worker.sh": `cap=$CHASSIS_CAP_` + c.variable + `; note caps "$cap"; leave usage '` + c.usage + `'; [ "$cap" -gt 3 ] || sleep 600; finish`,
			}).approver()
			n.decide(n.summary(3, "run", "work", "--id", "r", "--no-wait"), "dispatch", "approve", 0)
			n.same("endings", n.endings(), "over_budget result")
			n.same("caps", n.notes("caps"), []string{"2", "4"})
		})
	}
}

func TestParallelDispatchesStayWithinTheCapTogether(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		spend string
		runs  int
	}{{"{run: 5}", 1}, {"{day: 5}", 2}, {"{dispatch: 1, day: 5}", 2}} {
		t.Run(c.spend, func(t *testing.T) {
			t.Parallel()
			// Each wants a dollar, and stops short at a lower cap.
			n := newNight(t, "spend: "+c.spend, gittest.Files{"worker.sh": `
case $CHASSIS_CAP_USD in 0.*) leave usage "{\"cost_usd\": $CHASSIS_CAP_USD}"; exit 1;; esac
leave usage '{"cost_usd": 1}'; finish`})
			var runs []*child
			for i := range c.runs {
				runs = append(runs, n.start("run", "list", keys(8), "--no-wait", "--id", strconv.Itoa(i)))
			}
			for i, run := range runs {
				run.wait(3)
				n.same("questions", len(n.summary(0, "show", strconv.Itoa(i)).Escalations), 1)
			}
			n.same("spent", n.spentToday(), 5)
		})
	}
}

func TestShareOfTheDayTroublesNobody(t *testing.T) {
	t.Parallel()
	n := newNight(t, "spend: {day: 8}", gittest.Files{"worker.sh": `
note came; await came 4
if [ "$KEY" = a ]; then note caps "$CHASSIS_CAP_USD"; leave usage '{"cost_usd": 2}'; [ "$CHASSIS_CAP_USD" -gt 2 ] || exit 1; fi
finish`})
	run := n.summary(0, "run", "list", keys(4), "--no-wait")
	n.same("the caps of the costly item", n.notes("caps"), []string{"2", "6"})
	n.same("dispatches", run.Dispatches, 5)
}

func TestUnknownCostIsNeverZero(t *testing.T) {
	t.Parallel()
	n := newNight(t, "", gittest.Files{"worker.sh": `
case $KEY in
a) leave usage '{"output_tokens": 7}';;
b) leave usage '{"cost_usd": -5}';;
c) leave usage '{"cost_usd": 1.5, "api_equivalent": true}';;
esac
finish`})
	n.same("cost", n.summary(0, "run", "list", keys(2), "--id", "r").Cost, state.Cost{Tokens: 7, Unknown: 2})
	shown := n.run(0, "show", "r")
	n.holds("the report", shown, "unknown")
	n.same("the report shows no cost as zero", strings.Contains(shown, "$0"), false)
	n.holds("the report", n.run(0, "run", "list", keys(3)), "at least $1.50 (API equivalent)")
}
