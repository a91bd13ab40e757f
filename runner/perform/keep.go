package perform

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"slices"
	"time"

	"chassis/domain"
	"chassis/runner/workspace"
)

// The kinds under which evidence is linked to its run.
const (
	kindTranscript   = "transcript"
	kindTask         = "task"
	kindPrompt       = "prompt"
	kindResult       = "result"
	kindArtifact     = "artifact"
	kindChanges      = "changes"
	kindDiff         = "diff"
	kindBundle       = "bundle"
	kindConversation = "conversation"
)

const (
	persistRetry = time.Second
	// persistTries outlasts a restart of the database.
	persistTries = 120
	// lastWords is how long a write may go on after its work was told to stop.
	lastWords = 5 * time.Second
)

// persist repeats a write while the database is away. Finished work is worth
// money, so a write that is under way also outlives ctx by a little.
func persist(ctx context.Context, write func(context.Context) error) error {
	patient, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(lastWords, cancel) })()
	for try := 1; ; try++ {
		err := write(patient)
		if err == nil || try == persistTries || !domain.IsRefusal(err, domain.Unavailable) {
			return err
		}
		select {
		case <-patient.Done():
			return err
		case <-time.After(persistRetry):
		}
	}
}

// largeEvidence is the size from which evidence is sent in pieces, since one message costs several copies of it.
const largeEvidence = 256 << 10

// keep stores evidence.
func (j *job) keep(ctx context.Context, kind string, content []byte) (digest domain.Digest, err error) {
	if len(content) > largeEvidence {
		err = persist(ctx, func(ctx context.Context) (err error) {
			digest, _, err = j.db.PutEvidenceFrom(ctx, j.State.Run, kind, bytes.NewReader(content))
			return err
		})
		return digest, err
	}
	blob := domain.NewBlob(content)
	return blob.Digest, persist(ctx, func(ctx context.Context) error { return j.db.PutEvidence(ctx, j.State.Run, kind, blob) })
}

func (j *job) keepJSON(ctx context.Context, kind string, value any) (domain.Digest, error) {
	content, err := json.Marshal(value)
	if err != nil {
		return "", err
	}
	return j.keep(ctx, kind, content)
}

// keepCommit stores a commit that the work made, so that any node can rebuild it.
func (j *job) keepCommit(ctx context.Context, repo *workspace.Repo, c workspace.Captured, parents ...domain.Commit) error {
	j.report.Commit, j.report.Tree = c.Commit, c.Tree
	if c.Commit == j.work.Commit {
		return nil
	}
	var errs [3]error
	j.report.Changes, errs[0] = j.keepJSON(ctx, kindChanges, c.Changes)
	j.report.Diff, errs[1] = j.keep(ctx, kindDiff, j.redactor().Redact(c.Diff))
	if !slices.Contains(parents, c.Commit) {
		j.report.Bundle, errs[2] = j.KeepBundle(ctx, repo, j.State.Run, c.Commit, parents)
	}
	return errors.Join(errs[:]...)
}

// spool opens a temporary file. With no name, it cannot be left behind.
func (p *Performer) spool() (*os.File, error) {
	file, err := os.CreateTemp(p.Home, "spool-*")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// KeepBundle stores a commit as a git bundle that builds on its parents.
func (p *Performer) KeepBundle(ctx context.Context, repo *workspace.Repo, run string, commit domain.Commit, parents []domain.Commit) (domain.Digest, error) {
	file, err := p.spool()
	if err != nil {
		return "", err
	}
	defer file.Close()
	if err := repo.Bundle(ctx, commit, parents, file); err != nil {
		return "", err
	}
	var digest domain.Digest
	err = persist(ctx, func(ctx context.Context) error {
		if _, err := file.Seek(0, io.SeekStart); err != nil {
			return err
		}
		if digest, _, err = p.db.PutEvidenceFrom(ctx, run, kindBundle, file); err != nil {
			return err
		}
		return p.db.PutBundle(ctx, run, commit, digest)
	})
	return digest, err
}
