package views

import (
	"fmt"
	"path"
	"strconv"
	"strings"
	"time"

	"chassis/domain"
	"chassis/domain/profile"
	"chassis/domain/runlog"
	"chassis/domain/state"
)

func line[S ~string](s S) string { return domain.OneLine(string(s)) }

func text(s string) string { return domain.Printable(s) }

func words[S ~string](name S) string { return line(runlog.Words(name)) }

func number[N int | int64](n N) string { return strconv.FormatInt(int64(n), 10) }

// grouped writes a count with commas between the thousands.
func grouped(n int64) string {
	digits := number(n)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

func size(bytes int) string {
	switch {
	case bytes >= 1<<20:
		return fmt.Sprintf("%.1f MiB", float64(bytes)/(1<<20))
	case bytes >= 1<<10:
		return fmt.Sprintf("%d KiB", bytes>>10)
	}
	return domain.Plural(bytes, "byte")
}

func duration(d time.Duration) string {
	switch {
	case d < time.Second:
		return fmt.Sprintf("%d ms", max(d.Milliseconds(), 0))
	case d < time.Minute:
		return fmt.Sprintf("%d s", d/time.Second)
	case d < time.Hour:
		return fmt.Sprintf("%d min", d/time.Minute)
	case d < 48*time.Hour:
		return fmt.Sprintf("%d h %d min", d/time.Hour, d%time.Hour/time.Minute)
	}
	return domain.Plural(int(d/(24*time.Hour)), "day")
}

func since(now, then time.Time) string {
	switch d := now.Sub(then); {
	case d < time.Minute:
		return "just now"
	case d >= time.Hour && d < 48*time.Hour:
		return fmt.Sprintf("%d h ago", d/time.Hour)
	default:
		return duration(d) + " ago"
	}
}

func elapsed(now time.Time, sum state.Summary) string {
	if sum.Status == state.StatusClosed {
		return duration(sum.UpdatedAt.Sub(sum.StartedAt))
	}
	if now.Sub(sum.StartedAt) < time.Minute {
		return "under 1 min"
	}
	return duration(now.Sub(sum.StartedAt))
}

func repositoryName(repository string) string {
	return line(strings.TrimSuffix(path.Base(repository), ".git"))
}

func runSign(sum state.Summary) sign {
	switch {
	case sum.Terminal != nil && *sum.Success:
		return sign{good, iconDone, "Done"}
	case sum.Terminal != nil && *sum.Terminal == profile.Cancelled:
		return sign{plain, iconSkipped, "Cancelled"}
	case sum.Terminal != nil:
		return sign{bad, iconFailed, "Not done"}
	case len(sum.Stranded) > 0:
		return sign{warn, iconAlert, "No node"}
	case sum.WaitingOn == nil:
		return sign{accent, iconWorking, "Running"}
	case *sum.WaitingOn == state.OnHuman:
		return sign{warn, iconAsk, "Needs you"}
	case *sum.WaitingOn == state.OnPause:
		return sign{plain, iconPaused, "Paused"}
	}
	return sign{plain, iconClock, "Waiting"}
}

// nextAction says what is left for a person once a run has closed.
func nextAction(sum state.Summary) string {
	switch {
	case sum.Delivery != nil && sum.Delivery.Reached(state.Integrated) && *sum.Success:
		return "Read its proof. It is integrated already."
	case sum.Delivery != nil && sum.Delivery.Reached(state.Integrated):
		return "It is integrated. See what stopped the run after that."
	case *sum.Success && sum.Branch != nil:
		return "Review the branch, and merge it."
	case *sum.Success:
		return "Read its proof. There is nothing to merge."
	case sum.Branch != nil:
		return "See how far the branch got, and start a new run."
	case *sum.Terminal == profile.Cancelled:
		return "Start a new run if the work is still wanted."
	}
	return "Remove what stopped it, and start a new run."
}

func deciderName(by runlog.Decider) string {
	return map[runlog.Decider]string{runlog.Rule: "Rule", runlog.Operator: "Operator", runlog.Human: "Person"}[by]
}

func budgetLeft(s *state.State) (left, of string) {
	limit := s.Authority.Spend
	switch {
	case limit.USD > 0 && s.Spent.Unpriced > 0:
		return max(limit.USD-s.Spent.Cost, 0).String(), "at most, of " + limit.String()
	case limit.USD > 0:
		return max(limit.USD-s.Spent.Cost, 0).String(), "of " + limit.String()
	case limit.Tokens > 0:
		return grouped(max(limit.Tokens-s.Spent.Tokens, 0)), "of " + grouped(limit.Tokens) + " tokens"
	case !s.Authority.Fixed:
		return "Not set", "its authority is not fixed yet"
	}
	return "No cap", "on this run"
}

// costParts splits a cost into its figure and what qualifies it.
func costParts(cost state.Cost) (figure, note string) {
	figure, notes := "Unknown", []string{}
	if cost.USD != nil {
		figure = cost.USD.String()
	}
	if cost.USD != nil && cost.Unknown > 0 {
		figure = "≥ " + figure
	}
	if cost.Unknown > 0 {
		notes = append(notes, number(cost.Unknown)+" unreported")
	}
	if cost.Equivalent {
		notes = append(notes, "API equivalent")
	}
	if cost.Tokens > 0 || len(notes) == 0 {
		notes = append(notes, grouped(cost.Tokens)+" tokens")
	}
	return figure, strings.Join(notes, " · ")
}

func usageCost(u domain.Usage) string {
	return state.Cost{USD: u.Cost, Equivalent: u.Equivalent}.String()
}
