package domain

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
)

// Digest is the SHA-256 of some bytes, in lower-case hex. It is the address of
// a piece of evidence and the hash of a log entry.
type Digest string

// DigestOf returns the address of content.
func DigestOf(content []byte) Digest {
	sum := sha256.Sum256(content)
	return Digest(hex.EncodeToString(sum[:]))
}

// Whole reports whether it has the form of a digest.
func (d Digest) Whole() bool {
	return len(d) == 2*sha256.Size && strings.Trim(string(d), "0123456789abcdef") == ""
}

// Short abbreviates the digest for people.
func (d Digest) Short() string { return string(d[:min(len(d), 12)]) }

// Blob is a piece of evidence with its address.
type Blob struct {
	Digest  Digest
	Content []byte
}

// NewBlob addresses content.
func NewBlob(content []byte) Blob { return Blob{Digest: DigestOf(content), Content: content} }

// Commit is a full git object name.
type Commit string

// Short abbreviates the commit for people.
func (c Commit) Short() string { return string(c[:min(len(c), 8)]) }

// ChangeKind says what happened to a path. A rename is a deletion and an addition.
type ChangeKind string

// The kinds of change.
const (
	Added    ChangeKind = "added"
	Modified ChangeKind = "modified"
	Deleted  ChangeKind = "deleted"
)

// Git's modes for the entries that are not plain files.
const (
	ModeSymlink   = "120000"
	ModeSubmodule = "160000"
)

// Change is one path that differs between two commits, as git reports it.
type Change struct {
	// Path is relative to the repository's root. When the name is not UTF-8 it
	// is Go-quoted, and Unreadable is set.
	Path       string     `json:"path"`
	Unreadable bool       `json:"unreadable,omitempty"`
	Kind       ChangeKind `json:"kind"`
	// OldMode and Mode are git's octal modes, empty on the side where the path is absent.
	OldMode string `json:"old_mode,omitempty"`
	Mode    string `json:"mode,omitempty"`
	// Target is where the path points when it is now a symlink.
	Target string `json:"target,omitempty"`
	// InBaseline says that the path existed at the run's starting commit.
	InBaseline bool `json:"in_baseline,omitempty"`
}
