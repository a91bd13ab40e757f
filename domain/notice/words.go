package notice

import (
	"cmp"
	"fmt"
	"path"
	"strings"
	"time"

	"chassis/domain"
	"chassis/domain/runlog"
	"chassis/domain/state"
)

const (
	// longestWarning is the most by which a reminder precedes expiry. A shorter wait is reminded of with a quarter left.
	longestWarning = time.Hour
	reasonsShown   = 3
	timeLayout     = "Jan 2 15:04 MST"
)

// origin says which work a message is about, and what its evidence is worth.
func origin(sum state.Summary) string {
	return strings.Join(append([]string{path.Base(sum.Repository), sum.Profile}, labels(sum)...), " · ")
}

func labels(sum state.Summary) (all []string) {
	if sum.Scripted {
		all = append(all, "scripted worker")
	}
	if sum.Unconfined {
		all = append(all, "unconfined")
	}
	return all
}

func (m Message) of(f *state.Fork) Message {
	m.Fork, m.Path = f.ID, "/e/"+f.ID
	return m
}

func asking(about Message, sum state.Summary, f *state.Fork, how runlog.Kind) []Notice {
	if f == nil || f.Status != state.Open {
		return nil
	}
	about, question := about.of(f), domain.Clip(f.Headline(), maxBody/2)
	if how == runlog.ForkElevated {
		return []Notice{{OptIn: true, Message: about.saying(Elevation, "The operator is deciding for "+sum.ID,
			question, "You need not answer, but an approver may decide first.", origin(sum))}}
	}
	if f.ExpiresAt.IsZero() {
		return []Notice{{Message: about.saying(Escalation, sum.ID+" is waiting for you", question, origin(sum))}}
	}
	expiry := "The question expires on " + f.ExpiresAt.UTC().Format(timeLayout) + ". Silence grants nothing."
	due := f.ExpiresAt.Add(-min(f.ExpiresAt.Sub(f.AskedAt)/4, longestWarning))
	reminder := about.saying(Reminder, sum.ID+" is still waiting for you", question, expiry, origin(sum))
	reminder.At = due
	return []Notice{
		{Message: about.saying(Escalation, sum.ID+" is waiting for you", question, expiry, origin(sum))},
		{Message: reminder, Due: due},
	}
}

func answered(about Message, sum state.Summary, f *state.Fork) Notice {
	who := cmp.Or(f.Person, "The operator")
	choice, _ := f.Question.Choice(f.Choice)
	return Notice{OptIn: f.With != runlog.Human, Message: about.of(f).saying(Answered, who+" answered for "+sum.ID,
		domain.Clip(f.Headline(), maxBody/2), "Answer: "+cmp.Or(choice.Label, f.Choice), origin(sum))}
}

func verdict(sum state.Summary) string {
	if *sum.Success {
		return "Done"
	}
	return "Not done"
}

func closed(about Message, sum state.Summary) Message {
	about.Terminal, about.Success = *sum.Terminal, sum.Success
	gates := fmt.Sprintf("%d of %s verified", sum.Gates.Verified, domain.Plural(sum.Gates.Total, "gate"))
	if sum.Gates.Unverified > 0 {
		gates += fmt.Sprintf(", %d unverified", sum.Gates.Unverified)
	}
	// The reasons come last, because a long body loses its end.
	lines := []string{sum.Standing(), gates + ". Cost: " + sum.Cost.String() + ".", origin(sum)}
	return about.saying(Closed, verdict(sum)+": "+sum.ID, append(lines, sum.Reasons[:min(len(sum.Reasons), reasonsShown)]...)...)
}

func signIn(about Message, sum state.Summary, before *state.State, ev *runlog.Event) []Notice {
	if ev.Report.Failure == nil || ev.Report.Failure.Kind != domain.SignedOut {
		return nil
	}
	w := before.VisitOf(ev.Work).Work
	provider := cmp.Or(w.Launch.Provider, w.Provider)
	return []Notice{{Once: "sign_in:" + provider, Message: about.saying(SignIn, "The provider "+provider+" needs you to sign in",
		sum.ID+" is waiting, and spends nothing meanwhile. Sign in again on the machine that runs it; it then goes on by itself.",
		origin(sum))}}
}
