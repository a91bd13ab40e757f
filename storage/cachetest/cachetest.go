// Package cachetest keeps what tests are slow to make, in the user's cache folder.
package cachetest

import (
	"errors"
	"os"
	"path/filepath"
)

// Folder returns the kept folder of that name. If there is none, fill is given an
// empty one, which takes the name only when it is whole.
func Folder(name string, fill func(draft string) error) (string, error) {
	caches, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	kept := filepath.Join(caches, "chassis-tests", name)
	if _, err := os.Stat(kept); err == nil {
		return kept, nil
	}
	if err := os.MkdirAll(filepath.Dir(kept), 0o755); err != nil {
		return "", err
	}
	draft, err := os.MkdirTemp(filepath.Dir(kept), "draft-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(draft)
	if err := fill(draft); err != nil {
		return "", err
	}
	// Another test may have been quicker.
	if err := os.Rename(draft, kept); err != nil && !errors.Is(err, os.ErrExist) {
		return "", err
	}
	return kept, nil
}
