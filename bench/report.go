package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"
)

// report prints figures beside their targets.
type report struct{ missed bool }

// unit is the format of a figure.
type unit string

const (
	times        unit = "%.2f×"
	milliseconds unit = "%.1f ms"
	megabytes    unit = "%.0f MB"
	perSecond    unit = "%.0f/s"
)

func (r *report) atLeast(what string, figure, target float64, u unit) {
	r.row(what, figure, "≥", target, u, figure >= target)
}

func (r *report) atMost(what string, figure, target float64, u unit) {
	r.row(what, figure, "≤", target, u, figure <= target)
}

func (r *report) row(what string, figure float64, relation string, target float64, u unit, met bool) {
	verdict := "met"
	if !met {
		verdict, r.missed = "MISSED", true
	}
	fmt.Printf("  %-58s %10s   target %s %-9s ratio %5.2f   %s\n",
		what, fmt.Sprintf(string(u), figure), relation, fmt.Sprintf(string(u), target), figure/target, verdict)
}

// note says what lies behind a figure.
func note(format string, args ...any) { fmt.Printf("    "+format+"\n", args...) }

// percentile takes the nearest rank.
func percentile[T cmp.Ordered](samples []T, p float64) T {
	return slices.Sorted(slices.Values(samples))[int(math.Ceil(p/100*float64(len(samples))))-1]
}

func median[T cmp.Ordered](samples []T) T { return percentile(samples, 50) }

func ms(d time.Duration) float64 { return d.Seconds() * 1000 }

// spread describes rates over several rounds.
func spread(rates []float64) string {
	return fmt.Sprintf("%.0f/s (%.0f to %.0f)", median(rates), slices.Min(rates), slices.Max(rates))
}
