package provider

import (
	"bytes"
	"io"

	"chassis/domain/transcript"
)

const (
	// floodLines is more lines than a transcript keeps.
	floodLines = 100_000
	// shortLine is the mean length under which encoding each line costs more than printing it.
	shortLine = 32
	// bunchBytes is how much of a flood becomes one line of the transcript.
	bunchBytes = 1 << 10
)

// Output is log.Output for a program that may print a flood of short lines.
// Those are written in bunches, so that recording does not slow the program past its deadline.
// Write must not be called concurrently.
func Output(log *transcript.Writer) io.WriteCloser {
	return &buncher{WriteCloser: log.Output(), log: log}
}

type buncher struct {
	io.WriteCloser
	log   *transcript.Writer
	lines int
}

func (b *buncher) Write(p []byte) (int, error) {
	lines := bytes.Count(p, []byte("\n"))
	if b.lines += lines; b.lines <= floodLines || lines*shortLine <= len(p) {
		return b.WriteCloser.Write(p)
	}
	// The first line may have begun in an earlier write.
	at, err := b.WriteCloser.Write(p[:bytes.IndexByte(p, '\n')+1])
	for err == nil && len(p)-at > bunchBytes {
		end := bytes.LastIndexByte(p[at:at+bunchBytes], '\n')
		if end < 0 {
			break
		}
		b.log.Add(transcript.Line{Kind: transcript.Output, Text: string(p[at : at+end])})
		at += end + 1
	}
	rest, err := b.WriteCloser.Write(p[at:])
	return at + rest, err
}
