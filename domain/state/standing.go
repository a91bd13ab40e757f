package state

import (
	"fmt"
	"strings"

	"chassis/domain"
	"chassis/domain/profile"
	"chassis/domain/runlog"
)

// Standing says in one sentence where the run stands, and why.
func (sum Summary) Standing() string { return domain.OneLine(sum.standing()) }

func (sum Summary) standing() string {
	switch {
	case sum.Terminal != nil:
		return sum.closing()
	case len(sum.Stranded) > 0:
		return "Waiting for a node that can take it."
	case sum.WaitingOn == nil && len(sum.Active) == 0:
		return "Handing its commits over."
	case sum.WaitingOn == nil:
		return sum.working()
	case *sum.WaitingOn == OnHuman:
		return "Waiting for you: " + sum.Escalation.Question
	case *sum.WaitingOn == OnHandoff:
		h := sum.Handoffs[0]
		if h.Barred {
			return fmt.Sprintf("Waiting for another conversation at %s, because the operator may not audit its own changes.", runlog.Place(h.Stage, h.Item))
		}
		return fmt.Sprintf("Waiting for the %s's submission for %s.", h.Role, runlog.Place(h.Stage, h.Item))
	}
	for _, a := range sum.Active {
		if a.Switch != "" {
			return fmt.Sprintf("Held at %s, because the kill switch %s is off.", a.Stage, a.Switch)
		}
		if a.Hold != nil && a.Hold.Remote && *sum.WaitingOn == OnRemote {
			return fmt.Sprintf("Waiting at %s, and looking again at %s. %s", a.Stage, a.Hold.RetryAt.Format("Jan 2 15:04 MST"), a.Hold.Detail)
		}
		if a.Hold != nil && *sum.WaitingOn == OnProvider {
			return fmt.Sprintf("Waiting for its provider (%s), and trying again at %s.",
				runlog.Words(a.Hold.Kind), a.Hold.RetryAt.Format("Jan 2 15:04 MST"))
		}
	}
	return "Paused. Nothing new starts until it is resumed."
}

func (sum Summary) working() string {
	var places []string
	for _, a := range sum.Active {
		if a.Phase != Listing {
			places = append(places, runlog.Place(a.Stage, a.Item))
		}
	}
	if len(places) > 3 {
		return fmt.Sprintf("Working on %s and %d more.", strings.Join(places[:2], ", "), len(places)-2)
	}
	return "Working on " + strings.Join(places, ", ") + "."
}

func (sum Summary) closing() string {
	terminal := runlog.Words(*sum.Terminal)
	text := "Not done: it ended in “" + terminal + "”."
	switch {
	case *sum.Success:
		text = "Done: " + terminal + "."
	case *sum.Terminal == profile.Cancelled:
		text = "Cancelled before it was done."
	case *sum.Terminal == profile.Elevated:
		text = "Not done: it could go no further on its own authority."
	}
	if d := sum.Delivery; d != nil && d.State != nil {
		text += " Delivery: " + d.Headline + "."
		if d.Reached(Integrated) {
			return text
		}
	}
	switch {
	case sum.Branch != nil && *sum.Success:
		return text + " The result is on the branch " + *sum.Branch + "."
	case sum.Branch != nil:
		return text + " Its unfinished work is on the branch " + *sum.Branch + "."
	case sum.Commit == sum.Baseline:
		return text + " Nothing was changed."
	}
	return text
}
