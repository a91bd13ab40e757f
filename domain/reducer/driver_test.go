package reducer_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"chassis/domain"
	"chassis/domain/config"
	"chassis/domain/profile"
	"chassis/domain/reducer"
	"chassis/domain/runlog"
	"chassis/domain/state"
)

// failer is what the driver needs of testing and of rapid.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// world plays the runner, git, the workers and the clock for one run. Every
// event passes through try, where the audit holds it against the invariants.
type world struct {
	t     failer
	def   *reducer.Definition
	store map[domain.Digest]*reducer.Document
	git   repo
	now   time.Time
	s     *state.State
	log   []runlog.Sealed
	audit *audit
}

const (
	header        = "version: 1\nname: sample\nterminals: {ok: success, bad: failure}\n"
	defaultConfig = "provider: claude\n"
)

// start begins a run of a profile, to which it adds the terminals ok and bad.
func start(t failer, yaml string) *world {
	t.Helper()
	return startWith(t, yaml, defaultConfig)
}

func startWith(t failer, yaml, configuration string, off ...string) *world {
	t.Helper()
	w := prepare(t)
	w.do(w.freeze(yaml, configuration, off))
	return w
}

func prepare(t failer) *world {
	return &world{t: t, store: map[domain.Digest]*reducer.Document{}, git: repo{}, now: time.Date(2030, 1, 2, 3, 0, 0, 0, time.UTC)}
}

// freeze stores a definition as the runner does, and returns the event that starts its run.
func (w *world) freeze(yaml, configuration string, off []string) runlog.Event {
	w.t.Helper()
	p, source, err := profile.Load("profile.yaml", []byte(header+yaml), nil)
	w.must(err)
	c, err := config.Parse(config.Path, []byte(configuration))
	w.must(err)
	inputs, err := p.BindInputs(nil, c.Value())
	w.must(err)
	begin := runlog.Start{
		Run: "r1", Rules: reducer.Rules, Profile: p.Name, Repository: "/repo", Baseline: w.git.add(map[string]string{}),
		Source: w.put(w.json(source)), Config: w.put(configuration), Inputs: w.put(w.json(inputs)),
	}
	w.def, err = reducer.Thaw(begin, func(d domain.Digest) ([]byte, error) { return w.store[d].Content, nil })
	w.must(err)
	w.audit = newAudit(w)
	return runlog.Event{Kind: runlog.RunStarted, By: "dana", Start: &begin, Off: off}
}

func (w *world) must(err error) {
	if err != nil {
		w.t.Helper()
		w.fail("%v", err)
	}
}

func (w *world) fail(format string, args ...any) {
	w.t.Helper()
	var story strings.Builder
	for _, e := range w.log[max(len(w.log)-60, 0):] {
		fmt.Fprintf(&story, "%4d %s %s\n", e.Seq, e.Sentence(), strings.Join(runlog.Sentences(e.Reasons), " "))
	}
	w.t.Fatalf("%s\n%s", fmt.Sprintf(format, args...), story.String())
}

func (w *world) json(value any) string {
	text, err := json.Marshal(value)
	w.must(err)
	return string(text)
}

func (w *world) put(content string) domain.Digest {
	digest := domain.DigestOf([]byte(content))
	if w.store[digest] == nil {
		w.store[digest] = reducer.NewDocument([]byte(content))
	}
	return digest
}

func (w *world) evidence(digest domain.Digest) (*reducer.Document, error) {
	if doc := w.store[digest]; doc != nil {
		return doc, nil
	}
	return nil, domain.Refuse(domain.NotFound, "There is no evidence %s.", digest.Short())
}

// try applies one event, and nothing after it.
func (w *world) try(ev runlog.Event) error {
	w.t.Helper()
	w.now = w.now.Add(time.Millisecond)
	ev.At = w.now
	before := w.s
	step, err := reducer.Reduce(w.def, before, ev, w.evidence)
	if w.audit != nil {
		w.audit.pure(ev, step, err)
	}
	if err != nil {
		return err
	}
	for _, blob := range step.Evidence {
		w.put(string(blob.Content))
	}
	w.s, w.log = step.Next, append(w.log, step.Log...)
	if w.audit != nil {
		w.audit.step(before, step)
	}
	return nil
}

// do applies an event, then begins every stage that is ready.
func (w *world) do(ev runlog.Event) {
	w.t.Helper()
	w.must(w.try(ev))
	for begin := w.s.Effects().Begin; len(begin) > 0; begin = w.s.Effects().Begin {
		w.must(w.try(runlog.Event{Kind: runlog.StageStarted, Visit: begin[0]}))
		if len(w.log) > 100_000 {
			w.fail("the run goes round for ever")
		}
	}
}

func (w *world) place(v *state.Visit) string {
	if label := w.s.Track(v.Track).Item.Label; label != "" {
		return v.Stage + "[" + label + "]"
	}
	return cmp.Or(v.Stage, "handover")
}

// work finds the work at a place, written STAGE or STAGE[ITEM].
func (w *world) work(place string) *state.Work {
	w.t.Helper()
	i := slices.IndexFunc(w.s.Visits, func(v *state.Visit) bool { return v.Work != nil && w.place(v) == place })
	if i < 0 {
		w.fail("no work at %s: the run is at %q", place, w.where())
	}
	return w.s.Visits[i].Work
}

func (w *world) launch(place string) *state.Work {
	w.t.Helper()
	work := w.work(place)
	if work.Launch == nil {
		w.do(started(work))
	}
	return work
}

func started(work *state.Work) runlog.Event {
	return runlog.Event{Kind: runlog.WorkStarted, Work: work.ID, Launch: &runlog.Launch{Node: "n1", Sandbox: "box", Provider: work.Provider}}
}

// finish starts the work at a place, if need be, and reports on it. It returns the commit made.
func (w *world) finish(place string, r reply) domain.Commit {
	w.t.Helper()
	ev := w.finished(w.launch(place), r)
	w.do(ev)
	return ev.Report.Commit
}

// reply is what some work leaves behind.
type reply struct {
	result   string
	artifact string
	writes   []string
	report   runlog.Report
	// wrong says that the result must never be accepted.
	wrong bool
}

func says(outcome string) reply { return returns(`{"outcome":%q}`, outcome) }
func exits(status int) reply    { return reply{report: runlog.Report{Exit: status}} }
func asksFor(path string) reply {
	return returns(`{"outcome":"needs_scope","reason":"why","paths":[%q]}`, path)
}
func asksWhich() reply {
	return returns(`{"outcome":"needs_decision","question":"Which?","options":["x","y"]}`)
}
func chooses(name string) reply { return returns(`{"outcome":%q,"reason":"because"}`, name) }

func returns(format string, args ...any) reply { return reply{result: fmt.Sprintf(format, args...)} }

func fails(kind domain.FailureKind) reply {
	return reply{report: runlog.Report{Failure: &domain.Failure{Kind: kind, Detail: "It failed."}}}
}

func (r reply) writing(paths ...string) reply { r.writes = paths; return r }
func (r reply) leaving(report string) reply   { r.artifact = report; return r }
func (r reply) exiting(status int) reply      { r.report.Exit = status; return r }

func (r reply) costing(usd float64) reply {
	r.report.Usage = domain.Usage{Cost: new(domain.Dollars(usd)), OutputTokens: 10}
	return r
}

func (w *world) finished(work *state.Work, r reply) runlog.Event {
	report := r.report
	if r.result != "" {
		report.Result = w.put(r.result)
	}
	if r.artifact != "" {
		report.Artifacts = map[string]domain.Digest{"report": w.put(r.artifact)}
	}
	if r.result == says(reducer.Combined).result {
		report.Commit = w.git.merge(work.Commit, work.Heads)
	}
	if r.writes != nil {
		var changes []domain.Change
		report.Commit, changes = w.git.write(work.Commit, r.writes)
		report.Tree, report.Changes = w.git.tree(report.Commit), w.put(w.json(changes))
	}
	if w.audit != nil {
		w.audit.reported(work, r, report.Commit)
	}
	return runlog.Event{Kind: runlog.WorkFinished, Work: work.ID, Report: &report}
}

// question returns the oldest open fork instance.
func (w *world) question() *state.Fork {
	w.t.Helper()
	open := w.s.OpenForks()
	if len(open) == 0 {
		w.fail("no question is open")
	}
	return open[0]
}

func answerTo(f *state.Fork, choice string) runlog.Event {
	return runlog.Event{Kind: runlog.Answered, By: "dana", Answer: &runlog.Answer{Fork: f.ID, Digest: f.Digest, Choice: choice, Role: domain.Approver}}
}

func (w *world) answer(choice string) { w.t.Helper(); w.do(answerTo(w.question(), choice)) }

func (w *world) send(kind runlog.Kind) {
	w.t.Helper()
	w.do(runlog.Event{Kind: kind, By: "dana", Node: "n2"})
}

func (w *world) switchOff(names ...string) {
	w.t.Helper()
	w.do(runlog.Event{Kind: runlog.SwitchesChanged, Off: names})
}

// sleep moves the clock to the next time that the run waits for, and returns how far that was.
func (w *world) sleep() time.Duration {
	w.t.Helper()
	wait := w.s.Effects().WakeAt.Sub(w.now)
	w.now = w.now.Add(wait)
	w.send(runlog.TimePassed)
	return wait.Round(time.Second)
}
