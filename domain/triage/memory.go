// Package triage follows defects from one pass to the next: which are new, and what became of them.
package triage

import (
	"encoding/json"
	"fmt"

	"chassis/domain"
	"chassis/domain/checks"
)

// KeyPrefix starts the key of each defect in a repository's memory.
const KeyPrefix = "defect/"

// Status is how a defect stands.
type Status string

// The statuses. Only the first three are remembered.
const (
	Fixed    Status = "fixed"
	Deferred Status = "deferred"
	Ignored  Status = "ignored"
	// Open is a defect that no pass has settled, so the next one takes it up.
	Open Status = "open"
)

// Entry is what is known of one defect.
type Entry struct {
	checks.Defect
	Status Status `json:"status"`
	Reason string `json:"reason"`
	// Run is the pass that settled it, and From the audit that reported it, if one did.
	Run  string `json:"run,omitempty"`
	From string `json:"from,omitempty"`
	// Base and Commit are the ends of the branch that holds its fix.
	Base   domain.Commit `json:"base,omitempty"`
	Commit domain.Commit `json:"commit,omitempty"`
	// Absent is the latest commit at which a later pass no longer found the fixed defect.
	Absent domain.Commit `json:"absent,omitempty"`
}

// Key is where the entry is remembered.
func (e Entry) Key() string { return KeyPrefix + e.Fingerprint }

// ParseEntries reads remembered values, and passes over those that some profile's own remember put under the prefix.
func ParseEntries(values [][]byte) (entries []Entry) {
	for _, value := range values {
		var e Entry
		if json.Unmarshal(value, &e) == nil && e.Fingerprint != "" && (e.Status == Fixed || e.Status == Deferred || e.Status == Ignored) {
			entries = append(entries, e)
		}
	}
	return entries
}

// Sentence says how the defect stands, and why.
func (e Entry) Sentence() string {
	return fmt.Sprintf("%s %s: %s (%s)", e.Fingerprint, e.Status, domain.Clip(e.Defect.Sentence(), 160), e.Reason)
}
