package transcript

import (
	"bytes"
	"encoding/json"
	"io"
	"sync"
)

// Writer writes a transcript, one Write for each line. It is safe for concurrent use.
type Writer struct {
	mu      sync.Mutex
	encoder *json.Encoder
}

// NewWriter returns a writer to w. Nil discards everything.
func NewWriter(w io.Writer) *Writer {
	if w == nil {
		w = io.Discard
	}
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return &Writer{encoder: encoder}
}

// Add writes a line. A transcript that cannot be written stops no work, so
// errors are left to the underlying writer's owner.
func (w *Writer) Add(line Line) {
	w.mu.Lock()
	defer w.mu.Unlock()
	_ = w.encoder.Encode(line.clipped())
}

// Output returns a writer for one of a program's streams, whose lines become
// Output lines. Close writes an unfinished last line.
func (w *Writer) Output() io.WriteCloser {
	return SplitLines(MaxText+1, func(line []byte, _ bool) {
		w.Add(Line{Kind: Output, Text: string(line)})
	})
}

// SplitLines returns a writer that calls each for every line, without its line
// ending. Of a longer line it holds the first limit bytes, and reports it as cut.
// The slice is valid during the call. Close waits for a Write that is under way,
// and delivers an unfinished last line. After it, each is never called.
func SplitLines(limit int, each func(line []byte, cut bool)) io.WriteCloser {
	return &splitter{limit: limit, each: each}
}

type splitter struct {
	limit int
	each  func(line []byte, cut bool)

	mu          sync.Mutex
	line        []byte
	cut, closed bool
}

func (s *splitter) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return 0, io.ErrClosedPipe
	}
	for piece := range bytes.Lines(p) {
		piece, ended := bytes.CutSuffix(piece, []byte("\n"))
		if room := s.limit - len(s.line); len(piece) > room {
			piece, s.cut = piece[:room], true
		}
		s.line = append(s.line, piece...)
		if ended {
			s.deliver()
		}
	}
	return len(p), nil
}

func (s *splitter) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	if len(s.line) > 0 {
		s.deliver()
	}
	return nil
}

func (s *splitter) deliver() {
	s.each(bytes.TrimSuffix(s.line, []byte("\r")), s.cut)
	s.line, s.cut = s.line[:0], false
}
