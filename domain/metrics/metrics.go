// Package metrics computes a run's figures from its log, so that they can never contradict it.
package metrics

import (
	"maps"
	"slices"
	"time"

	"chassis/domain"
	"chassis/domain/runlog"
)

// Sample is one finished piece of work. An export holds one a line.
type Sample struct {
	Seq      int64           `json:"seq"`
	At       time.Time       `json:"at"`
	Stage    string          `json:"stage"`
	Item     string          `json:"item,omitempty"`
	Work     int             `json:"work"`
	Kind     runlog.WorkKind `json:"kind"`
	Role     string          `json:"role,omitempty"`
	Provider string          `json:"provider,omitempty"`
	// Failure is empty when the work gave a result.
	Failure    domain.FailureKind `json:"failure,omitempty"`
	DurationMS int64              `json:"duration_ms"`
	Cached     bool               `json:"cached,omitempty"`
	Resumed    bool               `json:"resumed,omitempty"`
	domain.Usage
}

// Durations sums up how long some work took.
type Durations struct {
	Count  int   `json:"count"`
	MeanMS int64 `json:"mean_ms"`
	P95MS  int64 `json:"p95_ms"`
}

// Role is the dispatches of one role, such as the helper's.
type Role struct {
	Role string `json:"role"`
	Durations
}

// Run is the figures of one run.
type Run struct {
	Dispatches Durations `json:"dispatches"`
	Roles      []Role    `json:"roles"`
	// Resumed counts the dispatches that continued a conversation.
	Resumed int `json:"resumed"`

	// Attempts counts the deterministic work that was asked for: commands and
	// actions. Successes gave a result, and CacheHits did so without running.
	Attempts  int `json:"deterministic_attempts"`
	Successes int `json:"deterministic_successes"`
	CacheHits int `json:"cache_hits"`

	InputTokens  int64 `json:"input_tokens"`
	CachedTokens int64 `json:"cached_tokens"`
	OutputTokens int64 `json:"output_tokens"`
}

// CacheHitRate is the share, from 0 to 1, of deterministic attempts that did not have to run.
func (r Run) CacheHitRate() float64 {
	if r.Attempts == 0 {
		return 0
	}
	return float64(r.CacheHits) / float64(r.Attempts)
}

// Counter reads a log in order. Its zero value is ready.
type Counter struct {
	run       Run
	providers map[int]string
	durations map[string][]int64
}

// Add takes the next entry, and returns its sample if it has one.
func (c *Counter) Add(e runlog.Entry) (Sample, bool) {
	if c.providers == nil {
		c.providers, c.durations = map[int]string{}, map[string][]int64{}
	}
	if e.Kind == runlog.WorkStarted && e.Event.Launch.Provider != "" {
		c.providers[e.Work] = e.Event.Launch.Provider
	}
	s, ok := SampleOf(e)
	if !ok {
		return s, false
	}
	s.Provider = c.providers[e.Work]
	delete(c.providers, e.Work)
	if s.Kind.IsDispatch() {
		c.durations[s.Role] = append(c.durations[s.Role], s.DurationMS)
		c.run.InputTokens += s.InputTokens
		c.run.CachedTokens += s.CachedTokens
		c.run.OutputTokens += s.OutputTokens
		c.run.Resumed += one(s.Resumed)
	} else {
		c.run.Attempts++
		c.run.Successes += one(s.Failure == "")
		c.run.CacheHits += one(s.Cached)
	}
	return s, true
}

// SampleOf returns the sample of an entry that finishes work, without its provider.
func SampleOf(e runlog.Entry) (Sample, bool) {
	s := Sample{Seq: e.Seq, At: e.At, Stage: e.Stage, Item: e.Item, Work: e.Work, Kind: e.WorkKind, Role: e.Role}
	if e.Kind == runlog.CheckReused {
		s.Kind, s.Cached = runlog.Command, true
		return s, true
	}
	if e.Kind != runlog.WorkFinished || e.WorkKind == runlog.Handover {
		return Sample{}, false
	}
	r := e.Event.Report
	s.DurationMS, s.Cached, s.Resumed, s.Usage = r.DurationMS, r.Cached, r.Resumed, r.Usage
	if r.Failure != nil {
		s.Failure = r.Failure.Kind
	}
	return s, true
}

func one(counts bool) int {
	if counts {
		return 1
	}
	return 0
}

// Run returns the figures so far.
func (c *Counter) Run() Run {
	run := c.run
	run.Roles = []Role{}
	var all []int64
	for _, role := range slices.Sorted(maps.Keys(c.durations)) {
		run.Roles = append(run.Roles, Role{Role: role, Durations: summarise(c.durations[role])})
		all = append(all, c.durations[role]...)
	}
	run.Dispatches = summarise(all)
	return run
}

// summarise takes the 95th percentile by nearest rank.
func summarise(durations []int64) Durations {
	n := len(durations)
	if n == 0 {
		return Durations{}
	}
	sorted := slices.Sorted(slices.Values(durations))
	var sum int64
	for _, d := range sorted {
		sum += d
	}
	return Durations{Count: n, MeanMS: sum / int64(n), P95MS: sorted[(95*n+99)/100-1]}
}
