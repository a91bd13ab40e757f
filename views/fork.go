package views

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/a-h/templ"

	"chassis/domain"
	"chassis/domain/runlog"
	"chassis/domain/state"
	"chassis/domain/surface/finding"
)

// Words is what a worker or the operator wrote in a result. Nothing vouches for it.
type Words struct{ Reason, Question string }

// Reach is how many files some patterns name at the run's head.
type Reach struct{ Files, Protected int }

// ForkPage is the page of an escalation or an elevation.
type ForkPage struct {
	Run
	Fork           *state.Fork
	Worker, Advice Words
	// Reach is by choice, for those that add paths. It lacks any that could not be counted.
	Reach   map[string]Reach
	Changes Excerpt
	Recent  []runlog.Sealed
	// Claims are the verdicts that the question cites, and ClaimsWork the work that gave them.
	Claims     []finding.CheckedClaim
	ClaimsWork int
	// Refusal says why the reader's answer was not taken, and Note is what they had typed.
	Refusal *domain.Refusal
	Note    string
}

// Page puts the page together.
func (f ForkPage) Page(v Viewer) Page {
	question := forkQuestion(v, f)
	return Page{
		Title: f.Fork.Headline(), Body: forkBody(f, question),
		Fragments: []templ.Component{question}, Seq: f.State.Seq, Done: f.State.Closed(),
	}
}

func (f ForkPage) open() bool { return f.Fork.Status == state.Open }

// ahead reports whether the profile asks for scope, and no dispatch did.
func (f ForkPage) ahead() bool { return f.Fork.Kind == state.Scope && f.Fork.Work == 0 }

// yesOrNo reports whether the choices are a plain pair, the first of which goes on.
func (f ForkPage) yesOrNo() bool {
	return f.Fork.Kind != state.Declared && f.Fork.Kind != state.Decision
}

// compact reports whether the choices fit side by side under a thumb.
func (f ForkPage) compact() bool {
	length := 0
	for _, c := range f.Fork.Choices {
		length += len(f.label(c))
	}
	return len(f.Fork.Choices) <= 2 && length <= 48
}

// buttons puts the choice that goes on last, where the thumb is.
func (f ForkPage) buttons() []state.Choice {
	if c := f.Fork.Choices; f.yesOrNo() {
		return []state.Choice{c[1], c[0]}
	}
	return f.Fork.Choices
}

func (f ForkPage) label(c state.Choice) string {
	switch {
	case f.Fork.Kind == state.Decision:
		return "“" + line(c.Name) + "”"
	case f.yesOrNo() && c.Name == state.Approve:
		return "Approve once"
	}
	return line(cmp.Or(c.Label, strings.ToUpper(c.Name[:1])+runlog.Words(c.Name[1:])))
}

// value is a choice as its button sends it. A worker's options are free text, which
// a form would not carry byte for byte, so they go by position.
func (f ForkPage) value(i int, c state.Choice) string {
	if f.Fork.Kind == state.Decision {
		return number(i + 1)
	}
	return c.Name
}

// ChoiceOf returns the choice that a button's value stands for.
func ChoiceOf(f *state.Fork, value string) string {
	for i, c := range f.Choices {
		if (ForkPage{Fork: f}).value(i, c) == value {
			return c.Name
		}
	}
	return value
}

func (f ForkPage) condition(c state.Choice) string {
	if f.yesOrNo() {
		return "If you " + c.Name
	}
	return f.label(c)
}

func (f ForkPage) consequence(c state.Choice) string {
	switch approve := c.Name == state.Approve; {
	case f.ahead() && approve:
		return "This run alone may also change those paths. It asks before the work that needs them, which is checked like any other."
	case f.ahead():
		return "The bounds stay, and the run is told that those paths are denied. Nothing in them is changed."
	case f.Fork.Kind == state.Scope && approve:
		return "This run alone may also change those paths. The worker is dispatched again, and its work is checked as before."
	case f.Fork.Kind == state.Scope:
		return "The bounds stay. The worker is told so, and must work within them or give up."
	case f.Fork.Kind == state.Spend && approve:
		return "The cap is raised once, by " + c.Widens.Spend.String() + ", and the run goes on."
	case f.Fork.Kind == state.Spend:
		return "The cap stays, and " + f.Fork.Stage + " ends as exhausted."
	case f.Fork.Kind == state.Declared:
		return strings.TrimSpace(line(c.Description) + " " + f.destination(c))
	}
	return line(c.Description)
}

func (f ForkPage) destination(c state.Choice) string {
	edge, _ := f.State.StageIn(f.Profile, f.Fork.Track, f.Fork.Stage).Edge(c.Name)
	switch {
	case f.Profile.IsTerminal(edge.To):
		return "The run ends in “" + runlog.Words(edge.To) + "”."
	case edge.Retry:
		return "The work of " + edge.To + " is discarded and done again."
	}
	if to := f.Profile.Stage(edge.To); to != nil {
		return "It goes to “" + line(cmp.Or(to.Title, to.ID)) + "”."
	}
	return "This item ends: " + runlog.Words(edge.To) + "."
}

func (f ForkPage) reach(c state.Choice) string {
	reach, counted := f.Reach[c.Name]
	switch {
	case !counted:
		return ""
	case reach.Files == 0:
		return "no such file yet"
	case f.ahead() && reach.Protected == 0:
		return domain.Plural(reach.Files, "existing file")
	case reach.Protected == 0:
		return domain.Plural(reach.Files, "file")
	}
	return fmt.Sprintf("%s, %d protected", domain.Plural(reach.Files, "file"), reach.Protected)
}

func (f ForkPage) place() string {
	place := "gate " + f.Profile.Stage(f.Fork.Stage).Gate
	if track := f.State.Track(f.Fork.Track); track != nil {
		place = runlog.Place(place, track.Item.Label)
	}
	return repositoryName(f.Summary.Repository) + " · " + line(f.Summary.Profile+" · "+place)
}

// verdict says how a question that is no longer open ended.
func (f ForkPage) verdict() sign {
	who := line(cmp.Or(f.Fork.Person, "The operator"))
	switch c, _ := f.Fork.Question.Choice(f.Fork.Choice); {
	case f.Fork.Status == state.Void:
		return sign{plain, iconSkipped, "This question is void"}
	case f.Fork.Status == state.Expired:
		return sign{plain, iconClock, "This question expired unanswered"}
	case f.yesOrNo() && c.Name == state.Approve:
		return sign{good, iconDone, who + " approved this"}
	case f.yesOrNo() && c.Name == state.Deny:
		return sign{plain, iconFailed, who + " denied this"}
	case f.Fork.Kind == state.Decision:
		return sign{accent, iconDone, who + " chose the worker's option " + f.label(c)}
	default:
		return sign{accent, iconDone, who + " chose “" + f.label(c) + "”"}
	}
}

func (f ForkPage) citationsNote() string {
	stale := 0
	for _, c := range f.Fork.Cites {
		if !c.Current && c.Status == runlog.Verified {
			stale++
		}
	}
	if len(f.Fork.Cites) == 0 {
		return "none yet"
	}
	if stale > 0 {
		return fmt.Sprintf("%s, %d no longer current", domain.Plural(len(f.Fork.Cites), "stage"), stale)
	}
	return domain.Plural(len(f.Fork.Cites), "stage")
}
