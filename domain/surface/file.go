package surface

import (
	"encoding/json"
	"errors"
	"io"
	"strings"

	"chassis/domain"
	"chassis/domain/document"
)

const captureAgain = "Capture the database again, and copy the whole file."

// Encode writes the snapshot as one line of JSON.
func (s *Snapshot) Encode() []byte {
	content, _ := json.Marshal(s) // Strings, numbers and lists always encode.
	return append(content, '\n')
}

// Digest is the same for two captures of an unchanged database, whoever made them.
func (s *Snapshot) Digest() domain.Digest {
	anonymous := *s
	anonymous.CapturedBy = ""
	return domain.DigestOf(anonymous.Encode())
}

// Copy returns a snapshot that shares no memory with this one.
func (s *Snapshot) Copy() *Snapshot {
	var twin Snapshot
	_ = json.Unmarshal(s.Encode(), &twin) // It reads what it has just written.
	return &twin
}

// Parse reads what Encode wrote. Its errors are refusals.
func Parse(content []byte) (*Snapshot, error) {
	text, err := document.Text(content)
	if err != nil {
		return nil, domain.Refuse(domain.Invalid, "The snapshot is not text: %v.", err).Then(captureAgain)
	}
	var head struct {
		Format int `json:"format"`
	}
	if err := json.NewDecoder(strings.NewReader(text)).Decode(&head); err != nil {
		return nil, unreadable(text, err)
	}
	if head.Format > Format {
		return nil, domain.Refuse(domain.Invalid, "The snapshot has format %d, and this Chassis reads format %d.", head.Format, Format).
			Then("Upgrade Chassis here, or capture with this version.")
	}
	if head.Format < 1 {
		return nil, domain.Refuse(domain.Invalid, "The file is JSON but not a snapshot: it names no format.").Then(captureAgain)
	}
	var s Snapshot
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&s); err != nil {
		return nil, unreadable(text, err)
	}
	if strings.TrimSpace(text[decoder.InputOffset():]) != "" {
		return nil, domain.Refuse(domain.Invalid, "The file goes on after the snapshot's end.").Then("Keep one snapshot in each file.")
	}
	s.Sort()
	if s.Major() < 1 || s.Database.Name == "" || s.Role(s.Bootstrap) == nil {
		return nil, domain.Refuse(domain.Invalid, "The snapshot is incomplete: it lacks the server's version, the database or the roles.").Then(captureAgain)
	}
	return &s, nil
}

func unreadable(text string, err error) error {
	reason := "The file is not a snapshot"
	switch syntax, isSyntax := errors.AsType[*json.SyntaxError](err); {
	case errors.Is(err, io.EOF):
		return domain.Refuse(domain.Invalid, "The snapshot is empty.").Then(captureAgain)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return domain.Refuse(domain.Invalid, "The snapshot is cut short.").Then(captureAgain)
	case isSyntax:
		line := 1 + strings.Count(text[:min(int(syntax.Offset), len(text))], "\n")
		return domain.Refuse(domain.Invalid, "%s: line %d is not JSON (%s).", reason, line, domain.OneLine(err.Error())).Then(captureAgain)
	}
	return domain.Refuse(domain.Invalid, "%s: %s.", reason, domain.OneLine(strings.TrimPrefix(err.Error(), "json: "))).Then(captureAgain)
}
