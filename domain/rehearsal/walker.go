package rehearsal

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"chassis/domain"
	"chassis/domain/config"
	"chassis/domain/profile"
	"chassis/domain/reducer"
	"chassis/domain/runlog"
	"chassis/domain/schema"
	"chassis/domain/state"
)

// scripted is the name of the worker, the node and the person in a rehearsal.
const scripted = "scripted"

// walker plays the runner, the workers, git, people and the clock. The states
// that it passes through are the reducer's, and any of them can be gone on from.
type walker struct {
	// p is the walker's own copy of the profile, in which expressions have stand-ins.
	p       *profile.Profile
	returns map[*profile.Stage]*schema.Schema
	adapter map[*profile.Stage]string
	covered *coverage
	events  int

	def       *reducer.Definition
	exploring bool
	store     map[domain.Digest]*reducer.Document
	// itemsOf names the items of a list that cannot be evaluated.
	itemsOf func(list *profile.Stage, within string) []string
	// madeUp holds the paths and the items' keys that stand in for unknown ones.
	madeUp  map[string]bool
	assumed []Assumption

	// The event under way: its state, visit and turn, and whether it has used the turn up.
	s     *state.State
	visit *state.Visit
	turn  turn
	spent bool
}

func newWalker(source profile.Source) (*walker, error) {
	p, err := profile.ParseUnshared(source)
	if err != nil {
		return nil, err
	}
	w := &walker{p: p, covered: newCoverage(p), returns: map[*profile.Stage]*schema.Schema{}, adapter: map[*profile.Stage]string{}}
	w.addStandIns()
	return w, nil
}

// start forgets all but the routes taken, and returns the first state of a run.
func (w *walker) start(c *config.Config, inputs map[string]any) (*state.State, error) {
	w.def, w.store, w.madeUp, w.assumed = reducer.Define(w.p, c, inputs), map[domain.Digest]*reducer.Document{}, map[string]bool{}, []Assumption{}
	w.s, w.visit, w.turn = nil, &state.Visit{}, turn{}
	step, err := w.apply(runlog.Event{Kind: runlog.RunStarted, At: time.Unix(0, 0), Start: &runlog.Start{
		Run: "rehearsal", Rules: reducer.Rules, Profile: w.p.Name, Baseline: commitOf(runlog.Genesis), Worker: scripted, Scripted: true,
	}})
	return step.Next, err
}

func commitOf(seed domain.Digest) domain.Commit {
	return domain.Commit(domain.DigestOf([]byte(seed))[:40])
}

// due returns the visit to move next, or nil when the run has closed. Parallel items take turns whole.
func due(s *state.State) (first *state.Visit) {
	for _, v := range s.Visits {
		if v.Phase != state.Listing && v.Phase != state.Yielding && (first == nil || v.Track < first.Track) {
			first = v
		}
	}
	return first
}

// move gives the reducer the one event that a visit waits for.
func (w *walker) move(s *state.State, v *state.Visit, t turn) (reducer.Step, error) {
	w.s, w.visit, w.turn, w.spent = s, v, t, false
	ev := runlog.Event{Kind: runlog.TimePassed, At: s.UpdatedAt.Add(time.Microsecond)}
	switch v.Phase {
	case state.Ready:
		w.weighPermission()
		ev.Kind, ev.Visit = runlog.StageStarted, v.ID
	case state.Queued:
		ev.Kind, ev.Work, ev.Launch = runlog.WorkStarted, v.Work.ID, &runlog.Launch{Node: scripted}
	case state.Running:
		ev.Kind, ev.Work, ev.Report = runlog.WorkFinished, v.Work.ID, w.report(v.Work)
	case state.Held:
		ev.At = v.Hold.RetryAt.Add(time.Millisecond)
	default:
		f := s.Fork(v.Fork)
		if t.outcome != profile.Expired {
			ev.Kind, ev.By = runlog.Answered, scripted
			ev.Answer = &runlog.Answer{Fork: f.ID, Digest: f.Digest, Role: domain.Approver, Choice: w.answer(t.person, f)}
		} else if ev.At = f.ExpiresAt.Add(time.Millisecond); f.ExpiresAt.IsZero() {
			return reducer.Step{}, domain.Refuse(domain.Invalid, "The question never expires.").Then("Give the fork or the profile an expires.")
		}
	}
	return w.apply(ev)
}

func (w *walker) apply(ev runlog.Event) (reducer.Step, error) {
	w.events++
	step, err := reducer.Reduce(w.def, w.s, ev, func(digest domain.Digest) (*reducer.Document, error) {
		if doc := w.store[digest]; doc != nil {
			return doc, nil
		}
		return nil, domain.Refuse(domain.NotFound, "There is no evidence %s.", digest.Short())
	})
	for _, blob := range step.Evidence {
		w.put(blob.Content)
	}
	w.covered.note(w.visit, step.Log)
	return step, err
}

func (w *walker) put(content []byte) domain.Digest {
	digest := domain.DigestOf(content)
	if w.store[digest] == nil {
		w.store[digest] = reducer.NewDocument(content)
	}
	return digest
}

func (w *walker) putJSON(value any) domain.Digest {
	content, _ := json.Marshal(value) // what is not JSON becomes an empty file, which the reducer refuses
	return w.put(content)
}

func (w *walker) stage() *profile.Stage { return w.s.StageIn(w.p, w.visit.Track, w.visit.Stage) }

func (w *walker) assume(stage, of, as string) {
	if a := (Assumption{Stage: stage, Of: of, As: as}); !slices.Contains(w.assumed, a) {
		w.assumed = append(w.assumed, a)
	}
}

// wanted is the outcome that the turn leads the stage to. Only a worker can exhaust itself: any other stage goes round its loop.
func (w *walker) wanted() string {
	if stage := w.stage(); w.turn.outcome == profile.Exhausted && stage.Agent == nil {
		if i := slices.IndexFunc(stage.Next, func(e profile.Edge) bool { return e.Max > 0 || e.Retry }); i >= 0 {
			return stage.Next[i].Outcome
		}
	}
	return w.turn.outcome
}

// answer returns the choice of the operator or a person, who may have been given one by name.
func (w *walker) answer(given string, f *state.Fork) string {
	if given != "" {
		w.spent = true
		return given
	}
	choice := w.wanted()
	if f.Kind == state.Scope && w.stage().Use != nil {
		choice = map[string]string{scopeHeld: state.Approve, scopeDenied: state.Deny}[choice]
	}
	if _, offered := f.Question.Choice(choice); offered && (f.Kind == state.Declared || w.stage().Use != nil) {
		return choice
	}
	w.assume(w.visit.Stage, "answer", f.Choices[0].Name)
	return f.Choices[0].Name
}

// weighPermission leaves it to the reducer whether an action may write outside, when what that depends on is known.
func (w *walker) weighPermission() {
	stage := w.stage()
	if w.adapter[stage] == "" || stage.Use.Action == profile.IssueCreate {
		return
	}
	known := stage.Use.Action == profile.Push || stage.Use.Action == profile.PushBranch
	for _, other := range w.p.Stages {
		record := w.s.Track(state.Root).Records[other.ID]
		read := other.Use != nil && other.Use.Action == profile.ContractRead || slices.Contains(w.p.Authority.Uses().Stages, other.ID)
		known = known && (!read || record == nil || !w.isBlank(record.Result))
	}
	known = known && !slices.ContainsFunc(w.assumed, func(a Assumption) bool { return a.Stage == "" })
	if stage.Use.Adapter = w.adapter[stage]; !known {
		stage.Use.Adapter = ""
	}
}

func (w *walker) isBlank(result domain.Digest) bool {
	return strings.Contains(string(cmp.Or(w.store[result], &reducer.Document{}).Content), `"`+blank+`"`)
}
