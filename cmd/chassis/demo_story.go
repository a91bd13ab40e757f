package main

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"chassis/domain"
	"chassis/domain/audit"
	"chassis/domain/profile"
	"chassis/domain/runlog"
	"chassis/domain/surface/finding"
	"chassis/runner"
	"chassis/runner/archive"
)

// narrator prints the turning points of an audit. All that it says comes from the log and its evidence.
type narrator struct {
	*app
	profile *profile.Profile
	url     string
	phases  []string
	// roles holds those that were dispatched, in the order of their first dispatch.
	roles []roleCount
	// asked is when the open question was put, and waited how long all the answers took.
	asked  time.Time
	waited time.Duration
}

type roleCount struct {
	role                string
	workers, dispatches int
}

func (a *app) narrate(ctx context.Context, run runner.Run, url string) error {
	n, id := &narrator{app: a, profile: run.Profile, url: url}, run.State.Run
	err := a.runner.Follow(ctx, id, 0, func(e runlog.Sealed) error { return n.tell(ctx, e.Entry) })
	if err != nil {
		return err
	}
	if run, err = a.runner.Load(ctx, id); err != nil {
		return err
	}
	verdict, err := archive.VerifyStored(ctx, a.db, id)
	if err != nil {
		return err
	}
	if !verdict.OK {
		return domain.Refuse(domain.Broken, "The demo's run does not verify: %s", verdict.Problem)
	}
	a.say("")
	if err := a.report(ctx, run); err != nil {
		return err
	}
	a.say("")
	a.say("Workers: %s.", n.workers())
	a.say("It took %.0f s, apart from the wait for the answer.", (run.State.UpdatedAt.Sub(run.State.StartedAt) - n.waited).Seconds())
	a.say("Verified: %d entries replayed, head %s.", verdict.Entries, verdict.Head)
	a.say("The dashboard stays up until you press Ctrl-C.")
	return nil
}

func (n *narrator) tell(ctx context.Context, e runlog.Entry) error {
	stage := n.profile.Stage(e.Stage)
	if stage == nil {
		return nil
	}
	say := func(colour, sentence string) {
		fmt.Fprintf(n.people(), "  %s %s\n", n.paint(faint, fmt.Sprintf("%-4s", stage.Gate)), n.paint(colour, domain.OneLine(sentence)))
	}
	switch {
	case e.Kind == runlog.StageStarted && stage.Phase != "" && !slices.Contains(n.phases, stage.Phase):
		n.phases = append(n.phases, stage.Phase)
		n.say("")
		n.say("%s", stage.Phase)
	case e.Kind == runlog.WorkStarted && e.WorkKind.IsDispatch():
		n.count(e)
	case e.Kind == runlog.WorkStarted && stage.AtBaseline && stage.Use != nil && stage.Use.Action == "run_tests":
		say(plain, "Building and testing the sample. With an empty build cache, this is the slowest step.")
	case e.Kind == runlog.ForkEscalated:
		n.asked = e.At
		say(yellow, e.Sentence())
		say(yellow, "Answer it on the page: "+n.url+"/e/"+e.Fork)
	case e.Kind == runlog.ForkDecided && e.DecidedBy != runlog.Rule:
		if e.DecidedBy == runlog.Human && !n.asked.IsZero() {
			n.waited, n.asked = n.waited+e.At.Sub(n.asked), time.Time{}
		}
		say(plain, e.Sentence())
	case e.Kind == runlog.WorkFinished && e.Event.Report.Failure != nil, e.Status == runlog.Unverified:
		say(red, strings.Join(append([]string{e.Sentence()}, runlog.Sentences(e.Reasons)...), " "))
	case e.Kind == runlog.StageSkipped && stage.Title != "" && e.Item == "":
		say(faint, "Not applicable. "+strings.Join(runlog.Sentences(e.Reasons), " "))
	case e.Kind == runlog.WorkFinished && e.WorkKind == runlog.Action:
		return n.tellResult(ctx, stage.Use.Action, e, say)
	}
	return nil
}

// told is what the story takes from the results of actions.
type told struct {
	domain.Verdict
	Ledger      audit.Ledger
	Coverage    audit.Coverage
	Scorecard   audit.Scorecard
	Differences []finding.Difference
	Refused     []string
	Differing   []audit.Count
	Proven      []string
	Clusters    []audit.Cluster
	Corroborate string `json:"verdict"`
}

func (n *narrator) tellResult(ctx context.Context, action string, e runlog.Entry, say func(colour, sentence string)) error {
	sentences, ok := actionStories[action]
	if !ok {
		return nil
	}
	var result told
	content, err := n.db.Evidence(ctx, e.Event.Report.Result)
	if err == nil {
		err = json.Unmarshal(content, &result)
	}
	if err != nil {
		return fmt.Errorf("read the result of %s: %w", e.Stage, err)
	}
	if result.Outcome != domain.Failed || action == "audit_score" {
		for _, sentence := range sentences(result, e.Item) {
			say(plain, sentence)
		}
		return nil
	}
	problems := result.Problems
	if len(result.Differing) > 0 {
		problems = nil
	}
	for _, c := range result.Differing {
		problems = append(problems, fmt.Sprintf("%s claims %s, and saved %s.", c.Key, c.Claimed, c.Saved))
	}
	for _, problem := range problems {
		say(red, "Refused: "+problem)
	}
	if len(result.Refused) > 0 {
		say(plain, "Only "+strings.Join(result.Refused, " and ")+" is dispatched again.")
	}
	return nil
}

func sentence(format string, args ...any) []string { return []string{fmt.Sprintf(format, args...)} }

// actionStories says, for some actions, what a result that did not fail means.
var actionStories = map[string]func(r told, item string) []string{
	"surface_compare": func(r told, _ string) (all []string) {
		for _, d := range r.Differences {
			if !d.CloneOnly {
				all = append(all, "Drift: "+d.Sentence)
			}
		}
		return all
	},
	"audit_plan": func(r told, _ string) []string {
		return sentence("The plan has %d pairs of area and lens, over %d of %d source files.", len(r.Coverage.Pairs), r.Coverage.Read, r.Coverage.Files)
	},
	"audit_counts": func(told, string) []string { return sentence("Each investigator's counts equal what it saved.") },
	"audit_collect": func(r told, _ string) []string {
		return sentence("%s, with the drift. Every citation resolves.", domain.Plural(len(r.Ledger.Findings), "finding"))
	},
	"audit_merge": func(r told, _ string) []string {
		return sentence("With duplicates merged they are %d, and none is lost.", len(r.Ledger.Findings))
	},
	"audit_reach": func(r told, _ string) (all []string) {
		for _, f := range r.Ledger.With(audit.Dismissed) {
			if f.Overruled != "" && f.Access != nil {
				all = append(all, fmt.Sprintf("%s, “%s”, is %s. %s", f.ID, f.Title, f.Verdict, f.Overruled), f.Access.ProductionFact)
			}
		}
		return all
	},
	"audit_clusters": func(r told, _ string) []string {
		return sentence("The open findings make %s.", domain.Plural(len(r.Clusters), "cluster"))
	},
	"audit_proofs": func(r told, item string) []string {
		return sentence("%s: proven by failing before the fix and passing after it: %s.", item, strings.Join(r.Proven, ", "))
	},
	"compare_tests": func(r told, item string) []string {
		if item != "" || r.Outcome != domain.Passed {
			return nil
		}
		return sentence("With the repairs combined, no test is worse than at the start.")
	},
	"surface_rehearse": func(r told, item string) []string {
		if item != "" || r.Outcome != domain.Passed {
			return nil
		}
		return sentence("On a clone with production's drift, the new migrations widen nothing.")
	},
	"audit_close": func(r told, _ string) []string {
		return sentence("%d closed, %d open.", len(r.Ledger.With(audit.Closed)), len(r.Ledger.With(audit.Open)))
	},
	"audit_score": func(r told, _ string) []string {
		return append(sentence("The scorecard says clean_run: %t.", r.Scorecard.CleanRun), r.Scorecard.Reasons...)
	},
	"audit_archive": func(r told, _ string) []string {
		return sentence("The post-execution audit of the archive is %s.", r.Corroborate)
	},
}

func (n *narrator) count(e runlog.Entry) {
	i := slices.IndexFunc(n.roles, func(c roleCount) bool { return c.role == e.Role })
	if i < 0 {
		i, n.roles = len(n.roles), append(n.roles, roleCount{role: e.Role})
	}
	if n.roles[i].dispatches++; e.Attempt == 1 {
		n.roles[i].workers++
	}
}

func (n *narrator) workers() string {
	var parts []string
	for _, c := range n.roles {
		part := domain.Plural(c.workers, runlog.Words(c.role))
		if c.dispatches > c.workers {
			part += fmt.Sprintf(" (%d dispatches)", c.dispatches)
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, ", ")
}
