package runner

import (
	"cmp"
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"chassis/domain/metrics"
	"chassis/domain/state"
	"chassis/storage"
)

// meters counts what this process commits, from the same entries as a run's own figures.
type meters struct {
	db   *storage.DB
	runs *prometheus.Desc

	decisions, deterministic, tokens, cost, unpriced *prometheus.CounterVec
	durations                                        *prometheus.HistogramVec
}

func newMeters(db *storage.DB) *meters {
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return prometheus.NewCounterVec(prometheus.CounterOpts{Namespace: "chassis", Name: name, Help: help}, labels)
	}
	m := &meters{
		db:            db,
		runs:          prometheus.NewDesc("chassis_runs", "Runs in the database, by status.", []string{"status"}, nil),
		decisions:     counter("decisions_total", "Decisions, by who made them.", "decided_by"),
		deterministic: counter("deterministic_total", "Commands and actions, by how they ended: ran, cached or failed.", "result"),
		tokens:        counter("tokens_total", "Tokens used by dispatches.", "provider", "kind"),
		cost:          counter("cost_usd_total", "Known cost of dispatches, in dollars.", "provider"),
		unpriced:      counter("unpriced_dispatches_total", "Dispatches whose cost is unknown.", "provider"),
		durations: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Namespace: "chassis", Name: "dispatch_duration_seconds", Help: "How long dispatches took.",
			Buckets: prometheus.ExponentialBuckets(0.5, 2, 14),
		}, []string{"provider", "role", "result"}),
	}
	for _, result := range []string{"ran", "cached", "failed"} {
		m.deterministic.WithLabelValues(result)
	}
	return m
}

func (m *meters) observe(c change) {
	for _, e := range c.Log {
		if e.DecidedBy != "" {
			m.decisions.WithLabelValues(string(e.DecidedBy)).Inc()
		}
		switch s, ok := metrics.SampleOf(e.Entry); {
		case !ok:
		case s.Kind.IsDispatch():
			m.observeDispatch(c.transition.Spend.Provider, s)
		case s.Failure != "":
			m.deterministic.WithLabelValues("failed").Inc()
		case s.Cached:
			m.deterministic.WithLabelValues("cached").Inc()
		default:
			m.deterministic.WithLabelValues("ran").Inc()
		}
	}
}

func (m *meters) observeDispatch(provider string, s metrics.Sample) {
	m.durations.WithLabelValues(provider, s.Role, cmp.Or(string(s.Failure), "result")).Observe(float64(s.DurationMS) / 1000)
	m.tokens.WithLabelValues(provider, "input").Add(float64(s.InputTokens))
	m.tokens.WithLabelValues(provider, "cached").Add(float64(s.CachedTokens))
	m.tokens.WithLabelValues(provider, "output").Add(float64(s.OutputTokens))
	if s.Cost == nil {
		m.unpriced.WithLabelValues(provider).Inc()
	} else {
		m.cost.WithLabelValues(provider).Add(s.Cost.USD())
	}
}

func (m *meters) parts() []prometheus.Collector {
	return []prometheus.Collector{m.decisions, m.deterministic, m.tokens, m.cost, m.unpriced, m.durations}
}

func (m *meters) Describe(to chan<- *prometheus.Desc) {
	to <- m.runs
	for _, part := range m.parts() {
		part.Describe(to)
	}
}

const countTimeout = 5 * time.Second

func (m *meters) Collect(to chan<- prometheus.Metric) {
	for _, part := range m.parts() {
		part.Collect(to)
	}
	ctx, cancel := context.WithTimeout(context.Background(), countTimeout)
	defer cancel()
	counts, err := m.db.CountRuns(ctx)
	if err != nil {
		to <- prometheus.NewInvalidMetric(m.runs, err)
		return
	}
	for _, status := range []state.Status{state.StatusRunning, state.StatusWaiting, state.StatusClosed} {
		to <- prometheus.MustNewConstMetric(m.runs, prometheus.GaugeValue, float64(counts[string(status)]), string(status))
	}
}

// Collector returns this process's Prometheus metrics.
func (r *Runner) Collector() prometheus.Collector { return r.meters }
