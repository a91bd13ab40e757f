package catalog

import (
	"slices"
	"strings"

	"chassis/domain/config"
)

// LeftOut returns those of a working folder's uncommitted paths that a run does not see.
// The configuration and the profiles are read from the folder, committed or not.
func LeftOut(uncommitted []string) []string {
	return slices.DeleteFunc(slices.Clone(uncommitted), func(name string) bool {
		return name == config.Path || strings.HasPrefix(name, Folder+"/")
	})
}

// WithConfig returns the files with this text in place of their configuration.
func WithConfig(files Files, text []byte) Files { return reconfigured{files, text} }

type reconfigured struct {
	Files
	text []byte
}

func (r reconfigured) Read(name string) ([]byte, error) {
	if name == config.Path {
		return r.text, nil
	}
	return r.Files.Read(name)
}
