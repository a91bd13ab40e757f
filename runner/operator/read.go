package operator

import (
	"cmp"
	"context"
	"maps"

	"chassis/domain"
	"chassis/domain/runlog"
	"chassis/runner"
)

// Entry is a log entry in words, with the evidence that it refers to by name.
type Entry struct {
	Seq      int64                    `json:"seq"`
	Kind     runlog.Kind              `json:"kind"`
	Work     int                      `json:"work,omitempty"`
	Says     string                   `json:"says"`
	Reasons  []string                 `json:"reasons,omitempty"`
	Evidence map[string]domain.Digest `json:"evidence,omitempty"`
}

const entriesRead = 40

// Log returns the newest entries before the given one, oldest first. With a stage, only that stage's.
func (d *Desk) Log(ctx context.Context, id, stage string, before int64) ([]Entry, error) {
	if _, err := d.DB.Run(ctx, id); err != nil {
		return nil, err
	}
	sealed, err := d.Runner.History(ctx, id, runner.HistoryFilter{Stage: stage, Before: before, Limit: entriesRead})
	entries := make([]Entry, len(sealed))
	for i, e := range sealed {
		entries[i] = Entry{Seq: e.Seq, Kind: e.Kind, Work: e.Work, Says: e.Sentence(), Reasons: runlog.Sentences(e.Reasons), Evidence: evidenceOf(e.Event)}
	}
	return entries, err
}

func evidenceOf(ev *runlog.Event) map[string]domain.Digest {
	if ev == nil {
		return nil
	}
	launch, report := cmp.Or(ev.Launch, &runlog.Launch{}), cmp.Or(ev.Report, &runlog.Report{})
	named := map[string]domain.Digest{
		"task": launch.Task, "prompt": launch.Prompt, "question": ev.Conversation.Question,
		"result": report.Result, "output": report.Output, "diff": report.Diff,
	}
	for name, digest := range report.Artifacts {
		named["artifacts."+name] = digest
	}
	maps.DeleteFunc(named, func(_ string, digest domain.Digest) bool { return digest == "" })
	return named
}

// Excerpt is a part of some evidence.
type Excerpt struct {
	Text string `json:"text"`
	Size int64  `json:"size"`
	// More is the offset to read on from, if there is more.
	More int64 `json:"more,omitempty"`
}

const excerptSize = 32 << 10

// Evidence reads a run's evidence from an offset.
func (d *Desk) Evidence(ctx context.Context, id string, digest domain.Digest, offset int64) (Excerpt, error) {
	held, err := d.DB.HasEvidence(ctx, id, digest)
	if err != nil {
		return Excerpt{}, err
	}
	if !held {
		return Excerpt{}, domain.Refuse(domain.NotFound, "The run has no such evidence.").Then("Its log gives the digests.")
	}
	if offset < 0 {
		return Excerpt{}, domain.Refuse(domain.Invalid, "The offset cannot be %d.", offset).Then("Give 0 or more.")
	}
	part, size, err := d.DB.EvidenceSlice(ctx, digest, offset, excerptSize)
	excerpt := Excerpt{Text: domain.Printable(string(part)), Size: size}
	if end := offset + int64(len(part)); end < size {
		excerpt.More = end
	}
	return excerpt, err
}
