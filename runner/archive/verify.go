// Package archive exports a run as one file, and verifies a run, stored or exported.
package archive

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"slices"
	"time"

	"chassis/domain"
	"chassis/domain/reducer"
	"chassis/domain/runlog"
	"chassis/domain/state"
)

// Verdict is the result of verifying a run.
type Verdict struct {
	Run string `json:"run"`
	OK  bool   `json:"ok"`
	// Problem is the first thing found wrong.
	Problem string `json:"problem,omitempty"`
	// Entries and Evidence count what was checked, and Head is the hash of the last entry that held.
	Entries  int64         `json:"entries"`
	Evidence int           `json:"evidence"`
	Head     domain.Digest `json:"head"`
	Closed   bool          `json:"closed"`
	// Pruned counts the transcripts that are on record as deleted, and PrunedAt is when the last was.
	Pruned   int       `json:"pruned"`
	PrunedAt time.Time `json:"pruned_at,omitzero"`
}

// conclude turns an error that is about the run into the verdict's problem.
func (v Verdict) conclude(err error) (Verdict, error) {
	if refusal, ok := errors.AsType[*domain.Refusal](err); ok && refusal.Code == domain.Broken {
		v.Problem = refusal.Reason
		return v, nil
	}
	v.OK = err == nil
	return v, err
}

func broken(format string, args ...any) error { return domain.Refuse(domain.Broken, format, args...) }

// checker replays a log against its evidence, and holds the result against what is stored beside it.
type checker struct {
	Verdict
	// sound holds the evidence whose bytes have been found to match their address.
	sound   map[domain.Digest]bool
	content func(domain.Digest) ([]byte, error)
	// checkpoint is the stored state.
	checkpoint []byte
	stored     state.State
	prunings   prunings
	// visit may be nil.
	visit func(Step) error

	def    *reducer.Definition
	replay *reducer.Replay
	recent map[domain.Digest]*reducer.Document
	held   int
}

const recentBytes = 8 << 20

func (c *checker) read(digest domain.Digest) ([]byte, error) {
	if !c.sound[digest] {
		return nil, broken("The evidence %s is missing.", digest.Short())
	}
	return c.content(digest)
}

func (c *checker) document(digest domain.Digest) (*reducer.Document, error) {
	if doc := c.recent[digest]; doc != nil {
		return doc, nil
	}
	content, err := c.read(digest)
	if err != nil {
		return nil, err
	}
	doc := reducer.NewDocument(content)
	if c.held += doc.Weight() + len(digest); c.recent == nil || c.held > recentBytes {
		c.recent, c.held = map[domain.Digest]*reducer.Document{}, doc.Weight()
	}
	c.recent[digest] = doc
	return doc, nil
}

func (c *checker) begin(first runlog.Sealed) error {
	if first.Event == nil || first.Event.Start == nil || first.Event.Start.Run != c.Run {
		return broken("The log does not begin with the start of the run %s.", c.Run)
	}
	if err := json.Unmarshal(c.checkpoint, &c.stored); err != nil {
		return broken("The stored state is not readable: %v.", err)
	}
	var err error
	c.def, err = reducer.Thaw(*first.Event.Start, c.read)
	c.replay = reducer.NewReplay(c.def, nil, c.document)
	return err
}

func (c *checker) openEntry(body []byte, hash domain.Digest) (runlog.Sealed, error) {
	if c.replay == nil {
		return runlog.Open(body, hash)
	}
	return c.replay.Open(body, hash)
}

func (c *checker) next(e runlog.Sealed) error {
	if c.replay == nil {
		if err := c.begin(e); err != nil {
			return err
		}
	}
	if err := c.replay.Next(e); err != nil {
		return err
	}
	for _, digest := range cited(e.Event) {
		if digest != "" && !c.sound[digest] {
			return c.missing(digest, e.Seq)
		}
	}
	if err := c.checkTranscript(e); err != nil {
		return err
	}
	c.Entries, c.Head = e.Seq, e.Hash
	if c.visit != nil {
		if err := c.visit(Step{e, c.def.Profile, c.replay.State(), c.read}); err != nil {
			return err
		}
	}
	if e.Seq != c.stored.Seq {
		return nil
	}
	stored, storedErr := json.Marshal(c.stored)
	replayed, replayedErr := json.Marshal(c.replay.State())
	if err := cmp.Or(storedErr, replayedErr); err != nil || bytes.Equal(stored, replayed) {
		return err
	}
	return broken("The stored state is not what the log gives at entry %d.", e.Seq)
}

// cited lists the evidence that an event refers to, but for its transcript.
func cited(ev *runlog.Event) []domain.Digest {
	switch {
	case ev == nil:
	case ev.Start != nil:
		return []domain.Digest{ev.Start.Source, ev.Start.Config, ev.Start.Inputs, ev.Start.Bundle, ev.Start.FromLog}
	case ev.Launch != nil:
		return []domain.Digest{ev.Launch.Task, ev.Launch.Prompt}
	case ev.Conversation.Question != "":
		return []domain.Digest{ev.Conversation.Question}
	case ev.Report != nil:
		r := ev.Report
		own := []domain.Digest{r.Result, r.Changes, r.Diff, r.Bundle, r.Conversation}
		return slices.Concat(own, slices.Sorted(maps.Values(r.Artifacts)), r.Attached)
	}
	return nil
}

// end holds the replayed run against its stored summary.
func (c *checker) end(stored state.Summary) error {
	switch {
	case c.replay == nil:
		return broken("The log is empty.")
	case c.Entries != stored.Seq || c.stored.Seq > c.Entries || c.stored.Seq < 1 || !c.replay.Whole():
		return broken("The log ends at entry %d, and the run at entry %d.", c.Entries, max(stored.Seq, c.stored.Seq))
	case !reflect.DeepEqual(facts(stored), facts(c.replay.State().Summary(c.def.Profile))):
		return broken("The run's summary is not what its log gives.")
	}
	c.Closed = c.replay.State().Closed()
	return c.checkPrunedIsClosed()
}

// facts is the part of a summary that no release words differently.
func facts(s state.Summary) state.Summary {
	var open []state.Asked
	for _, asked := range s.Escalations {
		open = append(open, state.Asked{ID: asked.ID, Digest: asked.Digest})
	}
	return state.Summary{
		Escalations: open, Phases: s.Phases, ManualResumes: s.ManualResumes, Sandboxes: s.Sandboxes,
		StartedAt: s.StartedAt.UTC(), UpdatedAt: s.UpdatedAt.UTC(),
		ID: s.ID, Profile: s.Profile, Repository: s.Repository, Status: s.Status, WaitingOn: s.WaitingOn, Terminal: s.Terminal,
		Success: s.Success, Stage: s.Stage, Baseline: s.Baseline, Commit: s.Commit, Branch: s.Branch, Dispatches: s.Dispatches,
		Gates: s.Gates, Decisions: s.Decisions, Cost: s.Cost, Unconfined: s.Unconfined, Scripted: s.Scripted, Seq: s.Seq, Head: s.Head,
	}
}
