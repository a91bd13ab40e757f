package metrics

import (
	"cmp"
	"slices"
	"time"

	"chassis/domain"
	"chassis/domain/runlog"
)

// Counts are figures that add up over any entries.
type Counts struct {
	// Visits counts finished stages, and Refusals the results that a gate turned down.
	Visits   int64 `json:"visits"`
	Refusals int64 `json:"refusals"`
	// Unpriced counts the dispatches whose cost is unknown, and so not in Cost.
	Dispatches int64        `json:"dispatches"`
	Unpriced   int64        `json:"unpriced"`
	Cost       domain.Money `json:"cost_usd"`
	Tokens     int64        `json:"tokens"`
	// WorkMS is the time of dispatches, commands and actions.
	WorkMS int64 `json:"work_ms"`
	// Runs counts those that closed, and RunMS is their time from start to close.
	Runs  int64 `json:"runs"`
	RunMS int64 `json:"run_ms"`
}

// Add adds other's figures.
func (c *Counts) Add(other Counts) {
	*c = Counts{
		c.Visits + other.Visits, c.Refusals + other.Refusals, c.Dispatches + other.Dispatches, c.Unpriced + other.Unpriced,
		c.Cost + other.Cost, c.Tokens + other.Tokens, c.WorkMS + other.WorkMS, c.Runs + other.Runs, c.RunMS + other.RunMS,
	}
}

// Row is the counts of one day, stage and outcome. Each may be empty where the rows are sums.
type Row struct {
	Day     string `json:"day,omitempty"`
	Profile string `json:"profile,omitempty"`
	Stage   string `json:"stage,omitempty"`
	Outcome string `json:"outcome,omitempty"`
	Counts
}

func compareRows(a, b Row) int {
	return cmp.Or(cmp.Compare(a.Day, b.Day), cmp.Compare(a.Stage, b.Stage), cmp.Compare(a.Outcome, b.Outcome))
}

// Count sums up some entries of one run, and counts its manual resumes. The rows are sorted.
func Count(entries []runlog.Sealed, started time.Time) (rows []Row, resumes int) {
	for _, e := range entries {
		row := Row{Day: e.At.UTC().Format(time.DateOnly), Stage: e.Stage}
		switch sample, isWork := SampleOf(e.Entry); {
		case isWork && sample.Kind.IsDispatch():
			row.Counts = Counts{Dispatches: 1, Unpriced: 1, Tokens: sample.Tokens(), WorkMS: sample.DurationMS}
			if sample.Cost != nil {
				row.Cost, row.Unpriced = *sample.Cost, 0
			}
		case isWork:
			row.WorkMS = sample.DurationMS
		case e.Kind == runlog.StageFinished && e.Outcome != "":
			row.Outcome, row.Visits = e.Outcome, 1
		case e.Kind == runlog.ResultRefused, e.Kind == runlog.WorkDiscarded && len(e.Reasons) > 0:
			row.Refusals = 1
		case e.Kind == runlog.RunClosed:
			row.Outcome, row.Runs, row.RunMS = e.Outcome, 1, max(e.At.Sub(started).Milliseconds(), 0)
		default:
			resumes += one(e.Kind == runlog.Resumed)
			continue
		}
		if i, found := slices.BinarySearchFunc(rows, row, compareRows); found {
			rows[i].Add(row.Counts)
		} else {
			rows = slices.Insert(rows, i, row)
		}
	}
	return rows, resumes
}

// Insights is what the runs of some days add up to.
type Insights struct {
	// Behind says that some of the log has not been counted yet.
	Behind bool   `json:"behind"`
	Total  Counts `json:"total"`
	// Days has every day of the period, the oldest first.
	Days domain.List[Row] `json:"days"`
	// Stages has one row for each stage of each profile. Its outcome is set only if the stage never had another.
	Stages  domain.List[Row]     `json:"stages"`
	Resumed domain.List[Resumed] `json:"resumed"`
}

// Resumed is a run that a person had to set going again.
type Resumed struct {
	Run     string `json:"run"`
	Profile string `json:"profile"`
	Resumes int64  `json:"resumes"`
}

// LeastVisits is how often a stage must have been visited before one outcome says anything.
const LeastVisits = 5

// Unchanging lists the stages that always had the same outcome and refused nothing, the longest at work first.
func (in Insights) Unchanging() []Row {
	return in.Ranked(func(r Row) int64 {
		if r.Outcome == "" || r.Refusals > 0 || r.Visits < LeastVisits {
			return 0
		}
		return r.WorkMS + 1
	})
}

// Ranked lists the stages whose figure is above zero, the highest first.
func (in Insights) Ranked(figure func(Row) int64) []Row {
	rows := slices.DeleteFunc(slices.Clone(in.Stages), func(r Row) bool { return figure(r) <= 0 })
	slices.SortStableFunc(rows, func(a, b Row) int { return cmp.Compare(figure(b), figure(a)) })
	return rows
}
