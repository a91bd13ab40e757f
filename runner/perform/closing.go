package perform

import (
	"context"
	"io"

	"chassis/domain"
	"chassis/runner/archive"
	"chassis/runner/transport"
)

// handOver creates the run's branch in the user's repository or on its remote, and reads it back. Doing it twice is harmless.
func (j *job) handOver(ctx context.Context) error {
	if transport.IsURL(j.State.Repository) {
		return j.pushResultBranch(ctx)
	}
	repo, err := j.session.Repo(ctx, j.work.Commit)
	if err != nil {
		return err
	}
	return repo.HandOver(ctx, j.State.Branch(), j.work.Commit)
}

type handedOver struct {
	Outcome string `json:"outcome"`
	// Branch is empty when the run has changed nothing.
	Branch  string              `json:"branch"`
	Commit  domain.Commit       `json:"commit"`
	Changed domain.List[string] `json:"changed"`
}

// handOverNow does that before the close, so that later stages can rest on it.
func (j *job) handOverNow(ctx context.Context, _ map[string]any) (any, error) {
	result := handedOver{Outcome: "done", Commit: j.work.Commit}
	if result.Commit == j.State.Baseline {
		return result, nil
	}
	repo, err := j.session.Repo(ctx, j.State.Baseline, result.Commit)
	if err != nil {
		return nil, err
	}
	changes, err := repo.Changes(ctx, j.State.Baseline, result.Commit, "")
	if err != nil {
		return nil, err
	}
	result.Branch, result.Changed = j.State.Branch(), pathsOf(changes)
	return result, j.handOver(ctx)
}

func pathsOf(changes []domain.Change) []string {
	paths := make([]string, len(changes))
	for i, change := range changes {
		paths[i] = change.Path
	}
	return paths
}

const kindArchive = "archive"

// archive keeps an export of the run so far as evidence.
func (j *job) archive(ctx context.Context, _ map[string]any) (any, error) {
	file, err := j.spool()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if err := archive.Export(ctx, j.db, j.State.Run, file); err != nil {
		return nil, err
	}
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return nil, err
	}
	digest, size, err := j.db.PutEvidenceFrom(ctx, j.State.Run, kindArchive, file)
	if err != nil {
		return nil, err
	}
	j.report.Attached = append(j.report.Attached, digest)
	return map[string]any{"outcome": "done", "archive": digest, "bytes": size}, nil
}
