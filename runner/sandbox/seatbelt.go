package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"chassis/runner/process"
)

// seatbeltBase opens a profile for macOS's sandbox-exec, in which the last matching rule decides.
const seatbeltBase = `(version 1)
(allow default)
(deny file-write*)
(allow file-write-data (literal "/dev/null") (literal "/dev/zero") (literal "/dev/tty") (literal "/dev/dtracehelper") (subpath "/dev/fd"))
(deny signal)
(allow signal (target same-sandbox))
(deny appleevent-send)
(deny lsopen)
`

func newSeatbelt() (*Sandbox, error) {
	return (&Sandbox{name: "sandbox-exec (untried)", enclose: seatbelt, limits: []string{
		"This sandbox has not been tried on a Mac.",
		"The keychain and the environments of the user's other processes are within reach.",
	}}).probed()
}

func seatbelt(l layout, _ process.Spec) (process.Enclosure, error) {
	self, err := os.Executable()
	if err != nil {
		return process.Enclosure{}, err
	}
	if self, err = filepath.EvalSymlinks(self); err != nil {
		return process.Enclosure{}, err
	}
	l.add(self, readable) // the supervisor runs inside

	args := []string{"/usr/bin/sandbox-exec"}
	var profile strings.Builder
	profile.WriteString(seatbeltBase)
	for i, path := range l.paths() {
		// As a parameter, a path is never read as part of the profile.
		args = append(args, "-D", fmt.Sprintf("P%d=%s", i, path))
		rule := [...]string{
			hidden:   "(deny file-read-data file-write* @)\n(deny network-outbound (remote unix-socket @))\n",
			readable: "(allow file-read-data @)\n(deny file-write* @)\n",
			writable: "(allow file-read-data file-write* @)\n(allow network-outbound (remote unix-socket @))\n",
		}[l.rules[path]]
		profile.WriteString(strings.ReplaceAll(rule, "@", fmt.Sprintf(`(subpath (param "P%d"))`, i)))
	}
	if !l.network {
		profile.WriteString("(deny network-outbound (remote ip))\n(deny network-inbound (local ip))\n")
	}
	return process.Enclosure{Wrapper: append(args, "-p", profile.String())}, nil
}
