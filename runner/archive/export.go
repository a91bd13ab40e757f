package archive

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"io"
	"time"

	"chassis/domain"
	"chassis/domain/metrics"
	"chassis/domain/runlog"
	"chassis/domain/state"
	"chassis/runner/feed"
	"chassis/storage"
)

// An archive is a gzipped tar file with these members, in this order.
const (
	manifestFile   = "manifest.json"
	stateFile      = "state.json"
	evidenceFolder = "evidence/"
	logFile        = "log.jsonl"
	metricsFile    = "metrics.jsonl"
)

const (
	formatName = "chassis-run"
	// FormatVersion also covers the members of a metrics sample, which verifying recomputes.
	FormatVersion = 1
)

type manifest struct {
	Format   string        `json:"format"`
	Version  int           `json:"version"`
	Run      state.Summary `json:"run"`
	Evidence []listed      `json:"evidence"`
	// Bundles holds the run's commits, each building on the baseline and those before it.
	Bundles []bundle `json:"bundles"`
	// Pruned lists the transcripts that had been deleted.
	Pruned []storage.Pruned `json:"pruned,omitempty"`
}

type listed struct {
	Digest domain.Digest `json:"digest"`
	Kind   string        `json:"kind"`
	Size   int64         `json:"size"`
}

type bundle struct {
	Commit domain.Commit `json:"commit"`
	Digest domain.Digest `json:"digest"`
}

type writer struct {
	*tar.Writer
	at time.Time
}

// Export writes a run, with all its evidence, in constant memory.
func Export(ctx context.Context, db *storage.DB, id string, to io.Writer) error {
	bundles, err := db.Bundles(ctx, id)
	if err != nil {
		return err
	}
	s, err := take(ctx, db, id)
	if err != nil {
		return err
	}
	m := manifest{Format: formatName, Version: FormatVersion, Run: s.summary, Evidence: []listed{}, Bundles: []bundle{}, Pruned: s.pruned}
	for _, link := range s.evidence {
		m.Evidence = append(m.Evidence, listed(link))
	}
	for _, b := range bundles {
		m.Bundles = append(m.Bundles, bundle(b))
	}
	manifestJSON, err := json.MarshalIndent(m, "", "  ")
	if err != nil {
		return err
	}
	zipped := gzip.NewWriter(to)
	w := writer{Writer: tar.NewWriter(zipped), at: s.summary.UpdatedAt.Truncate(time.Second)}
	if err := errors.Join(w.file(manifestFile, manifestJSON), w.file(stateFile, s.checkpoint)); err != nil {
		return err
	}
	for _, e := range m.Evidence {
		err := w.member(evidenceFolder+string(e.Digest), e.Size, func(to io.Writer) error { return db.CopyEvidence(ctx, e.Digest, to) })
		if err != nil {
			return err
		}
	}
	each := func(visit func(runlog.Sealed) error) error { return feed.Each(ctx, db, id, 0, s.row.Seq, visit) }
	if err := w.measured(logFile, func(to io.Writer) error { return each(logLines(to)) }); err != nil {
		return err
	}
	if err := w.measured(metricsFile, func(to io.Writer) error { return each(metricLines(to)) }); err != nil {
		return err
	}
	return errors.Join(w.Close(), zipped.Close())
}

func logLines(to io.Writer) func(runlog.Sealed) error {
	return func(e runlog.Sealed) error {
		_, err := to.Write(append(runlog.Line(e.Body, e.Hash), '\n'))
		return err
	}
}

func metricLines(to io.Writer) func(runlog.Sealed) error {
	var counter metrics.Counter
	encoder := json.NewEncoder(to)
	return func(e runlog.Sealed) error {
		if sample, ok := counter.Add(e.Entry); ok {
			return encoder.Encode(sample)
		}
		return nil
	}
}

func (w writer) member(name string, size int64, write func(io.Writer) error) error {
	if err := w.WriteHeader(&tar.Header{Name: name, Size: size, Mode: 0o600, ModTime: w.at}); err != nil {
		return err
	}
	return write(w)
}

func (w writer) file(name string, content []byte) error {
	return w.measured(name, func(to io.Writer) error {
		_, err := to.Write(content)
		return err
	})
}

// measured writes a member twice, first only to learn the size that tar wants beforehand.
func (w writer) measured(name string, write func(io.Writer) error) error {
	var size counting
	if err := write(&size); err != nil {
		return err
	}
	return w.member(name, int64(size), write)
}

type counting int64

func (c *counting) Write(p []byte) (int, error) {
	*c += counting(len(p))
	return len(p), nil
}
