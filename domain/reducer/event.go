package reducer

import (
	"encoding/json"
	"fmt"

	"chassis/domain"
	"chassis/domain/runlog"
	"chassis/domain/state"
)

// The most that one dispatch is believed to have used. Sums stay far from overflowing.
const (
	maxTokens = 1e12
	maxCost   = domain.Money(1e12)
)

// lastFailingExit is the highest exit status of a command that ran and failed.
// Above it, the shell reports a missing program or a signal.
const lastFailingExit = 125

// asLogged returns the event as a replay will read it, sharing nothing with the
// caller's. JSON keeps neither invalid UTF-8 nor an empty map apart from none.
func asLogged(ev runlog.Event) (runlog.Event, error) {
	if ev.Report != nil {
		ev.Report = new(*ev.Report)
		ev.Report.Usage = credible(ev.Report.Usage)
	}
	logged := runlog.Event{Kind: ev.Kind, At: ev.At}
	if ev.Kind == runlog.StageStarted {
		// The commonest event holds only a number.
		logged.Visit = ev.Visit
		return logged, nil
	}
	text, err := json.Marshal(ev)
	if err == nil {
		err = json.Unmarshal(text, &logged)
	}
	if err != nil {
		return logged, domain.Refuse(domain.Invalid, "The event %s cannot be logged: %v.", ev.Kind, err)
	}
	return logged, nil
}

// credible keeps a provider's figures from refilling a cap.
func credible(u domain.Usage) domain.Usage {
	for _, tokens := range []*int64{&u.InputTokens, &u.CachedTokens, &u.OutputTokens} {
		*tokens = min(max(*tokens, 0), maxTokens)
	}
	switch {
	case u.Cost == nil:
	case *u.Cost < 0:
		u.Cost = nil
	case *u.Cost > maxCost:
		u.Cost = new(maxCost)
	}
	return u
}

// noResult says why a report that names no failure is one all the same, or returns "".
func noResult(w *state.Work, report *runlog.Report) string {
	switch {
	case report.Failure != nil:
	case w.Kind == runlog.Command && (report.Exit < 0 || report.Exit > lastFailingExit):
		return fmt.Sprintf("The exit status %d is neither a pass nor a fail.", report.Exit)
	case w.Kind == runlog.Handover && report.Commit != "" && report.Commit != w.Commit:
		return fmt.Sprintf("The branch was read back at %s, and not at %s.", report.Commit.Short(), w.Commit.Short())
	}
	return ""
}
