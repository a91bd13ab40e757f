// Package release says which build of Chassis is running.
package release

import (
	"cmp"
	"runtime/debug"
)

// The linker sets these in the archives of make dist.
var version, commit string

// Version is the release's tag, as v1.2.0. For any other commit it is a pseudo-version,
// and for a build that knows nothing of its source, "devel".
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" && info.Main.Version != "(devel)" {
		return cmp.Or(info.Main.Version, "devel")
	}
	return cmp.Or(version, "devel")
}

// Commit is the hash of the commit that was built, or "" if that is unknown.
func Commit() string {
	if info, ok := debug.ReadBuildInfo(); ok && commit == "" {
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				return setting.Value
			}
		}
	}
	return commit
}
