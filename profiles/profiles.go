// Package profiles holds the built-in profiles. They are data, and use only what a user's own profile can.
package profiles

import (
	"embed"
	"io/fs"
)

//go:embed */*
var files embed.FS

// Names lists the built-in profiles, sorted.
func Names() []string {
	entries, _ := files.ReadDir(".") // the root of an embedded tree is always there
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names
}

// Folder returns the files of a built-in profile.
func Folder(name string) (fs.FS, error) { return fs.Sub(files, name) }
