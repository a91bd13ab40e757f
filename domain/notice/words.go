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
	title, installation := verdict(sum)+": "+sum.ID, ""
	if d := sum.Delivery; d != nil && d.State != nil {
		// A locked phone may show only the title, where a bare "Done" would pass for delivered.
		title += " (" + d.Headline + ")"
		if d.Installation == state.InstallationUnconfirmed {
			installation = d.InstallationSays
		}
	}
	// The reasons come last, because a long body loses its end.
	lines := []string{sum.Standing(), installation, gates(sum.Gates) + ". Cost: " + sum.Cost.String() + ".", origin(sum)}
	return about.saying(Closed, title, append(lines, sum.Reasons[:min(len(sum.Reasons), reasonsShown)]...)...)
}

func gates(c state.GateCounts) string {
	text := fmt.Sprintf("%d of %s verified", c.Verified, domain.Plural(c.Total, "gate"))
	if c.Unverified > 0 {
		text += fmt.Sprintf(", %d unverified", c.Unverified)
	}
	if c.NotApplicable > 0 {
		text += fmt.Sprintf(", %d not applicable", c.NotApplicable)
	}
	return text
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

// StrandedOf says that no node takes a run, nor that many others which lack the same.
func StrandedOf(sum state.Summary, others int, now time.Time) Message {
	title := sum.ID + " is waiting for a node"
	if others > 0 {
		title = sum.ID + " and " + domain.Plural(others, "other run") + " are waiting for a node"
	}
	about := Message{At: now, Path: "/runs/" + sum.ID, Run: sum.ID, Others: others, Seq: sum.Seq, Head: sum.Head}
	// The causes come last, because a long body loses its end.
	lines := []string{"Nothing is spent meanwhile, and work goes on by itself once a node can take it.", origin(sum)}
	return about.saying(Stranded, title, append(lines, sum.Stranded...)...)
}
