package views

import (
	"fmt"
	"slices"
	"time"

	"chassis/domain"
	"chassis/domain/metrics"
)

// InsightsPath is the address of the insights.
const InsightsPath = "/insights"

// Periods lists the numbers of days that the insights can cover.
func Periods() []string { return []string{"7", "30", "90"} }

// Insights is the page of charts. An empty Profile is all.
type Insights struct {
	metrics.Insights
	Profile string
}

// Page puts the page together.
func (in Insights) Page(Viewer) Page { return Page{Title: "Insights", Body: insightsBody(in)} }

func (in Insights) period() string { return number(len(in.Days)) }

func insightsPath(days, profile string) string {
	return withQuery(InsightsPath, "days", days, "profile", profile)
}

func (in Insights) profiles() []string {
	names := []string{""}
	for _, stage := range append(slices.Clip(in.Stages), metrics.Row{Profile: in.Profile}) {
		if !slices.Contains(names, stage.Profile) {
			names = append(names, stage.Profile)
		}
	}
	return names
}

// measure is one figure that has a chart by day, and a ranking of the stages.
type measure struct {
	id, title, ranking string
	tone               tone
	// of is the figure of a day or of the whole period, and ofStage that of a stage.
	of, ofStage func(metrics.Counts) int64
	show        func(int64) string
}

func millis(ms int64) string { return duration(time.Duration(ms) * time.Millisecond) }

func measures() []measure {
	cost := func(c metrics.Counts) int64 { return int64(c.Cost) }
	tokens := func(c metrics.Counts) int64 { return c.Tokens }
	refusals := func(c metrics.Counts) int64 { return c.Refusals }
	return []measure{
		{"cost", "Cost", "Costliest stages", accent, cost, cost, func(n int64) string { return domain.Money(n).String() }},
		{"tokens", "Tokens", "Stages that use most", accent, tokens, tokens, grouped},
		{
			"durations", "Mean time from start to close", "Stages longest at work", accent,
			func(c metrics.Counts) int64 { return c.RunMS / max(c.Runs, 1) }, func(c metrics.Counts) int64 { return c.WorkMS }, millis,
		},
		{"refusals", "Refused results", "Stages refused most", warn, refusals, refusals, grouped},
	}
}

const (
	chartHeight  = 96
	rankedStages = 3
	listedStages = 25
)

// bar is one day of a chart. Its x and width are in percent.
type bar struct {
	title, x, width string
	height          int64
}

func (m measure) peak(days []metrics.Row) (peak metrics.Row) {
	for _, day := range days {
		if m.of(day.Counts) >= m.of(peak.Counts) {
			peak = day
		}
	}
	return peak
}

// bars leaves out the days with nothing, and keeps the smallest of the others visible.
func (m measure) bars(days []metrics.Row) (bars []bar) {
	step, top := 100/float64(len(days)), float64(m.of(m.peak(days).Counts))
	for i, day := range days {
		if n := m.of(day.Counts); n > 0 {
			bars = append(bars, bar{
				title: dayName(day.Day) + ": " + m.show(n), height: max(int64(float64(n)/top*chartHeight), 2),
				x: fmt.Sprintf("%.2f%%", (float64(i)+0.15)*step), width: fmt.Sprintf("%.2f%%", 0.7*step),
			})
		}
	}
	return bars
}

func (m measure) summary(days []metrics.Row) string {
	peak := m.peak(days)
	if m.of(peak.Counts) == 0 {
		return "None on any day"
	}
	return fmt.Sprintf("Highest on %s: %s", dayName(peak.Day), m.show(m.of(peak.Counts)))
}

func (m measure) top(in Insights) []metrics.Row {
	rows := in.Ranked(func(r metrics.Row) int64 { return m.ofStage(r.Counts) })
	return rows[:min(len(rows), rankedStages)]
}

func dayName(day string) string {
	at, _ := time.Parse(time.DateOnly, day) // it was written in that form
	return at.Format("Jan 2")
}
