package notice

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"chassis/domain"
	"chassis/domain/state"
)

// digestLines is how many runs a digest names.
const digestLines = 8

// DigestOf sums up the open runs and those that closed after since. cut says that there are more than were given.
func DigestOf(runs []state.Summary, cut bool, since, now time.Time) Message {
	var asking, notDone, done, open []string
	for _, sum := range runs {
		line := sum.ID
		if marks := labels(sum); marks != nil {
			line += " (" + strings.Join(marks, ", ") + ")"
		}
		line = domain.Clip(line+" · "+sum.Standing(), maxBody/digestLines-15)
		switch {
		case sum.Escalation != nil:
			asking = append(asking, line)
		case sum.Terminal == nil:
			open = append(open, line)
		case *sum.Success:
			done = append(done, line)
		default:
			notDone = append(notDone, line)
		}
	}
	title := fmt.Sprintf("Digest: %d waiting for you, %d done, %d not done, %d under way", len(asking), len(done), len(notDone), len(open))
	if cut {
		title += fmt.Sprintf(" (of the first %d runs)", len(runs))
	}
	lines := slices.Concat(asking, notDone, done, open)
	if more := len(lines) - digestLines; more > 0 {
		lines = append(lines[:digestLines], fmt.Sprintf("and %d more", more))
	}
	return Message{At: now, Path: "/", Since: since}.saying(Digest, title, lines...)
}
