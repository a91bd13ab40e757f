package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"chassis/domain"
	"chassis/domain/reducer"
	"chassis/domain/runlog"
	"chassis/domain/state"
	"chassis/runner"
)

// printEntry prints an entry as a sentence, with its reasons below it.
func (a *app) printEntry(e runlog.Sealed) {
	mark, colour := markOf(e.Entry)
	var text strings.Builder
	fmt.Fprintf(&text, "%s %s\n", a.paint(faint, fmt.Sprintf("%s %4d", e.At.Local().Format(time.TimeOnly), e.Seq)), a.paint(colour, mark+" "+e.Sentence()))
	for _, reason := range e.Reasons {
		fmt.Fprintf(&text, "%16s%s\n", "", reason.Sentence())
	}
	fmt.Fprint(a.people(), text.String())
}

func markOf(e runlog.Entry) (mark, colour string) {
	switch {
	case e.Kind == runlog.ResultRefused, e.Kind == runlog.WorkDiscarded, e.Status == runlog.Unverified,
		e.Event != nil && e.Event.Report != nil && e.Event.Report.Failure != nil:
		return "✗", red
	case e.Kind == runlog.StageFinished && e.Outcome != "failed":
		return "✓", green
	case e.Kind == runlog.ForkEscalated, e.Kind == runlog.ForkElevated, e.Kind == runlog.TakenOver,
		e.Kind == runlog.ProviderAwaited, e.Kind == runlog.RemoteAwaited:
		return "?", yellow
	case e.Kind == runlog.Routed, e.Kind == runlog.StageStarted:
		return "→", faint
	}
	return "·", plain
}

// progress prints a run's log as it grows, with what the user must do when it waits for them.
type progress struct {
	*app
	id string
	// seq is the last entry printed.
	seq int64
	// host serves the dashboard while a question waits and no server is up. It is nil when the command does not wait.
	host *host
}

func (p *progress) printer(ctx context.Context) func(runlog.Sealed) error {
	return func(e runlog.Sealed) error {
		p.print(ctx, e)
		return nil
	}
}

func (p *progress) print(ctx context.Context, e runlog.Sealed) {
	p.seq = e.Seq
	// A look at the watched action comes before every stage, and says something only when it fails or finds a change.
	quietLook := e.WorkKind == runlog.Watch && e.Event != nil && (e.Event.Report == nil || e.Event.Report.Failure == nil)
	if e.Kind != runlog.StageStarted && !quietLook {
		p.printEntry(e)
	}
	if p.host != nil && e.Kind == runlog.RemoteAwaited {
		p.printPullRequest(ctx)
	}
	handedOff := e.Kind == runlog.WorkStarted && e.Event.Launch.Handoff != ""
	if p.host != nil && (handedOff || e.Kind == runlog.ForkEscalated) {
		p.prompt(ctx, e.Fork, e.Work)
	}
}

// prompt says how to answer the open questions and handoffs: the named one, or all.
func (p *progress) prompt(ctx context.Context, fork string, work int) {
	run, err := p.runs.Load(ctx, p.id)
	if err != nil {
		return // the run's owner reports what is wrong with it
	}
	if len(run.Summary().Escalations) > 0 {
		p.host.ensure(ctx)
	}
	base := p.baseURL(ctx)
	summary := run.Summary().Linked(base)
	all := fork == "" && work == 0
	_, invite := p.serverURL(ctx)
	for _, asked := range summary.Escalations {
		if !all && asked.ID != fork {
			continue
		}
		if invite && p.server == nil {
			invite = false
			_ = p.offerSetup(ctx, base, strings.TrimPrefix(asked.URL, base)) // the sign-in page names the other way
		}
		p.printQuestion(ctx, run, asked)
	}
	for _, h := range summary.Handoffs {
		if all || h.Work == work {
			p.printHandoff(p.id, h)
		}
	}
}

const maxWords = 2000

func (a *app) printQuestion(ctx context.Context, run runner.Run, asked state.Asked) {
	a.say("")
	a.say("Waiting for you: %s", asked.Question)
	if digest := run.State.Fork(asked.ID).Words; digest != "" {
		if content, err := a.runs.Evidence(ctx, run.State.Run, digest); err == nil {
			words := reducer.NewDocument(content)
			a.say("  The worker's words: “%s”", domain.Clip(cmp.Or(words.Field("question"), words.Field("reason")), maxWords))
		}
	}
	a.say("  Open %s", asked.URL)
	a.say("  or run: chassis answer %s CHOICE   (%s)", asked.ID, strings.Join(asked.Choices, " | "))
	a.say("")
}

func (a *app) printHandoff(run string, h state.Handoff) {
	a.say("")
	if h.Barred || h.ClaimedBy != "" {
		a.say("The task at %s is for a conversation. To give it to a new one, say there: Continue the Chassis run %s", runlog.Place(h.Stage, h.Item), run)
		return
	}
	a.say("Waiting for the %s's result for %s.", h.Role, runlog.Place(h.Stage, h.Item))
	if a.server != nil {
		a.say("  Its files are on the server. Submit from there, or from a conversation that is connected to its MCP address.")
		return
	}
	a.say("  Read     %s", h.Prompt)
	a.say("  Work in  %s", h.Checkout)
	a.say("  Then run chassis submit %s %s", run, h.Out)
	a.say("")
}

// follow prints entries until stop is called, which then prints the rest.
func (p *progress) follow(ctx context.Context) (stop func()) {
	following, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	each := p.printer(following)
	go func() {
		defer close(done)
		// The database may be away when following begins, which the run's owner waits out and reports.
		for p.runs.Follow(following, p.id, p.seq, each) != nil && following.Err() == nil {
			sleep(following, time.Second)
		}
	}()
	return func() {
		cancel()
		<-done
		p.host = nil
		rest, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		defer cancel()
		_ = p.runs.Log(rest, p.id, p.seq, each) // chassis log has whatever is missed
	}
}
