package perform

import (
	"context"
	"io"
	"strings"
	"sync"
	"time"

	"chassis/domain/transcript"
	"chassis/runner/notify"
	"chassis/runner/process"
	"chassis/runner/provider"
)

const (
	// maxTranscript is how much of one piece of work's output is kept: its start and its end.
	maxTranscript = 1 << 20
	// The live copy for pages is flushed this often, and stops growing past a limit of its own.
	liveInterval = 500 * time.Millisecond
	maxLiveChunk = 64 << 10
	maxLive      = 8 << 20
)

// recorder keeps a transcript, with known secrets taken out, and shows it live while the work runs.
type recorder struct {
	// Writer takes whole transcript lines, and output the bytes that a program prints.
	io.Writer
	output io.Writer

	capture *process.Capture
	closers []io.Closer
	stop    func()

	mu      sync.Mutex
	pending []byte
}

func (j *job) redactor() *process.Redactor {
	return newRedactor(append(j.ownSecrets(), j.secrets...))
}

// ownSecrets are those of Chassis's environment, and its secret key, which unconfined work can read.
func (p *Performer) ownSecrets() []string {
	return append(process.Secrets(p.Environ), notify.StoredKey(p.Home))
}

// newRedactor also knows each line of a secret, since transcripts and diffs put their own marks between lines.
func newRedactor(secrets []string) *process.Redactor {
	for _, secret := range secrets {
		if lines := strings.FieldsFunc(secret, func(r rune) bool { return r == '\n' || r == '\r' }); len(lines) > 1 {
			secrets = append(secrets, lines...)
		}
	}
	return process.NewRedactor(secrets...)
}

func (j *job) record(ctx context.Context) *recorder {
	r := &recorder{capture: process.NewCapture(maxTranscript)}
	redactor := j.redactor()
	lines := redactor.Writer(sink{r})
	// Output is redacted before it is cut into lines too, or a secret that spans lines would get through.
	asLines := provider.Output(transcript.NewWriter(lines))
	output := redactor.Writer(asLines)
	r.Writer, r.output, r.closers = lines, &serial{to: output}, []io.Closer{output, asLines, lines}

	ctx, cancel := context.WithCancel(ctx)
	done := make(chan bool, 1)
	go func() { done <- j.showLive(ctx, r) }()
	r.stop = sync.OnceFunc(func() {
		cancel()
		j.wentLive = <-done
		for _, c := range r.closers {
			_ = c.Close() // they write to memory
		}
	})
	j.atEnd(r.stop)
	return r
}

// serial lets services and the work itself print to one writer.
type serial struct {
	mu sync.Mutex
	to io.Writer
}

func (s *serial) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.to.Write(p)
}

type sink struct{ *recorder }

func (s sink) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.pending = append(s.pending, p...); len(s.pending) > 2*maxLiveChunk {
		s.pending = append(s.pending[:0], s.pending[len(s.pending)-maxLiveChunk:]...)
	}
	return s.capture.Write(p)
}

// showLive copies new output to the database until ctx ends, and reports whether it copied any.
func (j *job) showLive(ctx context.Context, r *recorder) bool {
	ticker := time.NewTicker(liveInterval)
	defer ticker.Stop()
	written := 0
	for written < maxLive {
		select {
		case <-ctx.Done():
			return written > 0
		case <-ticker.C:
		}
		r.mu.Lock()
		chunk := r.pending
		r.pending = nil
		r.mu.Unlock()
		if len(chunk) == 0 {
			continue
		}
		// The live copy is a convenience. The whole transcript is stored when the work ends.
		written += len(chunk)
		if err := j.db.AppendLive(ctx, j.State.Run, j.work.ID, chunk); err != nil && ctx.Err() == nil {
			j.Log.Debug("live output was not stored", "run", j.State.Run, "error", err)
		}
	}
	return true
}

// keepTranscript ends the recording and stores it.
func (j *job) keepTranscript(ctx context.Context, r *recorder) error {
	r.stop()
	content := r.capture.Bytes()
	r.capture = nil // nothing writes any more, and twenty of these add up
	if len(content) == 0 {
		return nil
	}
	j.atEnd(func() { j.endLive(ctx, content) })
	var err error
	j.report.Output, err = j.keep(ctx, kindTranscript, content)
	return err
}

// endLive drops the live copy. Work that was told to stop may have had its report
// refused, so there the copy is completed instead, and stays as the record of what it did.
func (j *job) endLive(ctx context.Context, whole []byte) {
	stopped := ctx.Err() != nil
	if !j.wentLive && !stopped {
		return
	}
	err := persist(ctx, func(ctx context.Context) error {
		if err := j.db.DropLive(ctx, j.State.Run, j.work.ID); err != nil || !stopped {
			return err
		}
		return j.db.AppendLive(ctx, j.State.Run, j.work.ID, whole)
	})
	if err != nil {
		j.Log.Debug("live output was left as it is", "run", j.State.Run, "error", err)
	}
}

// Redact takes Chassis's own secrets out of text.
func (p *Performer) Redact(text []byte) []byte {
	return newRedactor(p.ownSecrets()).Redact(text)
}
