// Package production reads the deployed surface from its database, or from a snapshot that was captured elsewhere.
package production

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"

	"chassis/domain"
	"chassis/domain/surface"
	"chassis/runner/surface/capture"
)

// MaxSnapshot is the size of the largest file that is read.
const MaxSnapshot = 512 << 20

// URL returns where itself if that is a database's address, and nothing if it is a file's path.
func URL(where string) string {
	if _, err := os.Stat(where); err == nil || !strings.Contains(where, "://") && !strings.Contains(where, "=") {
		return ""
	}
	return strings.TrimSpace(where)
}

// Read captures the database at a URL, or reads the snapshot in a file. No error repeats a URL.
func Read(ctx context.Context, where string) (*surface.Snapshot, error) {
	if url := URL(where); url != "" {
		snapshot, err := capture.Capture(ctx, url)
		return snapshot, about("Production", err)
	}
	name := where
	if strings.ContainsAny(where, ":@") {
		name = "what was given" // it may be a URL with a slip in it
	}
	file, err := os.Open(where)
	if err != nil {
		return nil, domain.Refuse(domain.NotFound, "Production is neither a URL nor a file that can be read: %s: %v.", name, errors.Unwrap(err)).
			Then("Give a postgres:// URL, or a file made by chassis surface capture.")
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, MaxSnapshot+1))
	if err != nil {
		return nil, domain.Refuse(domain.Invalid, "Production's snapshot, %s, cannot be read: %v.", name, errors.Unwrap(err)).
			Then("Give a file made by chassis surface capture.")
	}
	return Parse(name, content)
}

// Parse reads the content of a snapshot's file.
func Parse(name string, content []byte) (*surface.Snapshot, error) {
	if len(content) > MaxSnapshot {
		return nil, domain.Refuse(domain.TooLarge, "%s is over %d MiB.", name, MaxSnapshot>>20).Then("Give a file made by chassis surface capture.")
	}
	snapshot, err := surface.Parse(content)
	return snapshot, about(name, err)
}

// about says which of the two surfaces a refusal speaks of.
func about(subject string, err error) error {
	if refusal, ok := errors.AsType[*domain.Refusal](err); ok {
		return &domain.Refusal{Code: refusal.Code, Reason: subject + ": " + refusal.Reason, Remedy: refusal.Remedy}
	}
	return err
}
