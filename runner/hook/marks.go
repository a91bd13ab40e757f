package hook

import (
	"errors"
	"os"
	"path/filepath"

	"chassis/domain"
)

// Marks are the conversations of one home that may operate a run, one file each.
// A hook learns from one missing file that a conversation is none of its business.
type Marks string

// MarksIn returns those of a home.
func MarksIn(home string) Marks { return Marks(filepath.Join(home, "operators")) }

// A conversation's id is hashed, because some file systems ignore letter case.
func (m Marks) path(conversation string) string {
	return filepath.Join(string(m), string(domain.DigestOf([]byte(conversation))))
}

// Set marks a conversation, with the socket of the process that serves it, if one does.
func (m Marks) Set(conversation, socket string) error {
	if _, marked, _ := m.Find(conversation); marked && socket == "" {
		return nil
	}
	if err := os.MkdirAll(string(m), 0o700); err != nil {
		return err
	}
	return os.WriteFile(m.path(conversation), []byte(socket), 0o600)
}

// Find reads a conversation's mark.
func (m Marks) Find(conversation string) (socket string, marked bool, err error) {
	content, err := os.ReadFile(m.path(conversation))
	if errors.Is(err, os.ErrNotExist) {
		return "", false, nil
	}
	return string(content), err == nil, err
}

// Clear removes the mark of a conversation that has no open run.
func (m Marks) Clear(conversation string) {
	_ = os.Remove(m.path(conversation)) // the next stop tries again
}
