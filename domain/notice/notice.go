// Package notice decides what people are told about runs, and in which words.
package notice

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"chassis/domain"
	"chassis/domain/runlog"
	"chassis/domain/state"
)

// Kind is what a message is about.
type Kind string

// The kinds of message.
const (
	Escalation Kind = "escalation"
	Elevation  Kind = "elevation"
	Reminder   Kind = "reminder"
	Answered   Kind = "answered"
	Closed     Kind = "closed"
	SignIn     Kind = "sign_in"
	Stranded   Kind = "stranded"
	Digest     Kind = "digest"
	Test       Kind = "test"
)

// Asks reports whether the message's link leads to an open question.
func (k Kind) Asks() bool { return k == Escalation || k == Elevation || k == Reminder }

// The most bytes in a title and in a body, besides an ellipsis.
const (
	maxTitle = 160
	maxBody  = 1200
)

// Message is what one notification says. Title and Body may quote a worker.
type Message struct {
	Kind  Kind      `json:"kind"`
	At    time.Time `json:"at"`
	Title string    `json:"title"`
	Body  string    `json:"body"`
	// Path is the page that the message links to.
	Path string `json:"path"`

	Run  string `json:"run,omitempty"`
	Fork string `json:"fork,omitempty"`
	// Others counts the further runs that it speaks of. It is sent whatever becomes of the first.
	Others int `json:"others,omitempty"`
	// Seq and Head are the number and the hash of the log's last entry when the message was caused.
	Seq  int64         `json:"seq,omitempty"`
	Head domain.Digest `json:"head,omitempty"`
	// Terminal and Success are a closed run's.
	Terminal string `json:"terminal,omitempty"`
	Success  *bool  `json:"success,omitempty"`
	// Since is where the time that a digest covers begins.
	Since time.Time `json:"since,omitzero"`
}

func (m Message) saying(kind Kind, title string, lines ...string) Message {
	lines = slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return line == "" })
	for i, line := range lines {
		lines[i] = domain.OneLine(line)
	}
	m.Kind, m.Title, m.Body = kind, domain.Clip(domain.OneLine(title), maxTitle), domain.Clip(strings.Join(lines, "\n"), maxBody)
	return m
}

// Proof is the line that lets a rewritten log be noticed from outside. Only a closing message has one.
func (m Message) Proof() string {
	if m.Kind != Closed {
		return ""
	}
	return fmt.Sprintf("Log head at entry %d: %s", m.Seq, m.Head)
}

// Subject is the same for the messages of which a later one replaces an earlier one.
func (m Message) Subject() string {
	switch {
	case m.Fork != "":
		return "fork:" + m.Fork
	case m.Run != "":
		return "run:" + m.Run
	}
	return string(m.Kind)
}

// Stale says why a message about a run is no longer worth sending, or returns "".
func (m Message) Stale(run state.Summary, now time.Time) string {
	switch {
	case m.Kind.Asks():
		open := run.Escalations
		if m.Kind == Elevation {
			open = run.Elevations
		}
		if !slices.ContainsFunc(open, func(a state.Asked) bool { return a.ID == m.Fork && (a.ExpiresAt.IsZero() || a.ExpiresAt.After(now)) }) {
			return "The question was no longer open."
		}
	case m.Kind == SignIn:
		if !slices.ContainsFunc(run.Active, signedOut) {
			return "The run no longer waited for a sign-in."
		}
	case m.Kind == Stranded && m.Others == 0:
		// Nodes withdraw their declines now and then to look again, so only an entry shows that the wait is over.
		if run.Seq > m.Seq && len(run.Stranded) == 0 {
			return "The run no longer waited for a node."
		}
	}
	return ""
}

func signedOut(a state.Active) bool { return a.Hold != nil && a.Hold.Kind == domain.SignedOut }

// Notice is a message with when it is due, and for whom.
type Notice struct {
	Message Message `json:"message"`
	// Due is zero for at once.
	Due time.Time `json:"due,omitzero"`
	// OptIn keeps it to the channels that want elevations.
	OptIn bool `json:"opt_in"`
	// Once names a matter that a channel hears of once in six hours, however many runs meet it.
	Once string `json:"once,omitempty"`
}

// Of lists what one step of a run tells people. before is nil for the first step.
func Of(before, after *state.State, sum state.Summary, log []runlog.Sealed) []Notice {
	about := Message{At: sum.UpdatedAt, Path: "/runs/" + sum.ID, Run: sum.ID, Seq: sum.Seq, Head: sum.Head}
	var notices []Notice
	for _, e := range log {
		switch {
		case e.Kind == runlog.ForkEscalated, e.Kind == runlog.ForkElevated:
			notices = append(notices, asking(about, sum, after.Fork(e.Fork), e.Kind)...)
		case e.Kind == runlog.ForkDecided && e.DecidedBy != runlog.Rule:
			if f := after.Fork(e.Fork); f != nil {
				notices = append(notices, answered(about, sum, f))
			}
		case e.Kind == runlog.RunClosed:
			notices = append(notices, Notice{Message: closed(about, sum)})
		case e.Kind == runlog.WorkFinished && slices.ContainsFunc(sum.Active, signedOut):
			notices = append(notices, signIn(about, sum, before, e.Event)...)
		}
	}
	return notices
}

// TestBy is the message that shows whether a channel works.
func TestBy(person string, now time.Time) Message {
	return Message{At: now, Path: "/"}.saying(Test, "A test from Chassis", person+" sent this test. Questions and results arrive here.")
}
