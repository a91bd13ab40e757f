package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

// usegoVerb puts Go and make on the script's PATH. It adds the tests' own build cache
// to a configuration, since a cold one would compile the standard library for each script.
func usegoVerb(ts *testscript.TestScript, args []string) {
	out, err := exec.Command("go", "env", "GOROOT", "GOCACHE").Output()
	ts.Check(err)
	root, cache, _ := strings.Cut(strings.TrimSpace(string(out)), "\n")
	maker, err := exec.LookPath("make")
	ts.Check(err)
	tools := ts.MkAbs(".tools")
	ts.Check(os.Mkdir(tools, 0o755))
	ts.Check(os.Symlink(maker, filepath.Join(tools, "make")))
	ts.Setenv("PATH", strings.Join([]string{ts.Getenv("PATH"), filepath.Join(root, "bin"), tools}, string(os.PathListSeparator)))
	ts.Setenv("GOCACHE", cache)
	ts.Setenv("CGO_ENABLED", "0")
	ts.Setenv("GOTOOLCHAIN", "local")
	ts.Setenv("GOPROXY", "off")
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), fmt.Appendf(nil, "%scaches: [%q]\n", ts.ReadFile(args[0]), cache), 0o644))
}
