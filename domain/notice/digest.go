package notice

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"chassis/domain"
	"chassis/domain/state"
)

// digestLines is how many runs a digest names, and digestName the most bytes of a run's id in it.
const (
	digestLines = 8
	digestName  = 48
)

// DigestOf sums up the open runs and those that closed after since. cut says that there are more than were given.
func DigestOf(runs []state.Summary, cut bool, since, now time.Time) Message {
	var asking, notDone, done, held, open []string
	for _, sum := range runs {
		line := digestLine(sum)
		switch {
		case sum.Escalation != nil:
			asking = append(asking, line)
		case sum.WaitingOn != nil, len(sum.Stranded) > 0:
			held = append(held, line)
		case sum.Terminal == nil:
			open = append(open, line)
		case *sum.Success:
			done = append(done, line)
		default:
			notDone = append(notDone, line)
		}
	}
	title := fmt.Sprintf("Digest: %d waiting for you, %d done, %d not done, %d under way", len(asking), len(done), len(notDone), len(open))
	if len(held) > 0 {
		title += fmt.Sprintf(", %d waiting on something else", len(held))
	}
	if cut {
		title += fmt.Sprintf(" (of the first %d runs)", len(runs))
	}
	lines := slices.Concat(asking, notDone, held, done, open)
	if more := len(lines) - digestLines; more > 0 {
		lines = append(lines[:digestLines], fmt.Sprintf("and %d more", more))
	}
	return Message{At: now, Path: "/", Since: since}.saying(Digest, title, lines...)
}

// digestLine puts first what must survive the cut.
func digestLine(sum state.Summary) string {
	name, standing := domain.Clip(sum.ID, digestName), sum.Standing()
	if marks := labels(sum); marks != nil {
		name += " (" + strings.Join(marks, ", ") + ")"
	}
	switch d := sum.Delivery; {
	case sum.Escalation != nil:
		// A run that is paused, or busy with other items, can have a question open too.
		standing = "Waiting for you: " + sum.Escalation.Question
	case sum.Terminal != nil && d != nil && d.State != nil:
		standing = verdict(sum) + ": " + d.Headline + "."
	}
	return domain.Clip(name+" · "+standing, maxBody/digestLines-15)
}
