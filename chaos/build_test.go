//go:build chaos && linux

package chaos

import (
	"encoding/json"
	"fmt"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

const skewVariable = "CHAOS_CLOCK_SKEW"

// skewedClock is added to each package that reads the clock.
const skewedClock = `package %s

import (
	"os"
	"time"
)

var skew, _ = time.ParseDuration(os.Getenv("` + skewVariable + `"))

func skewedNow() time.Time                  { return time.Now().Add(skew) }
func skewedSince(t time.Time) time.Duration { return skewedNow().Sub(t) }
func skewedUntil(t time.Time) time.Duration { return t.Sub(skewedNow()) }
`

var (
	readsClock = regexp.MustCompile(`\btime\.(Now|Since|Until)\b`)
	// unskewed matches the packages that only measure lengths of time, or that are no part of the binary.
	unskewed = regexp.MustCompile(`/(process|cluster|testdata|\w+test)$`)
)

// build compiles Chassis with its readings of the clock offset by skewVariable.
// Go asks the kernel for the time directly, so nothing outside a process can shift it.
// The changed sources exist only in an overlay, and so in no other build.
func build(t *testing.T, dir string) string {
	t.Helper()
	root, err := filepath.Abs("..")
	must(t, err)
	overlay := map[string]string{}
	replace := func(path, content string) error {
		overlay[path] = filepath.Join(dir, fmt.Sprintf("overlay-%x.go", path[len(root):]))
		return os.WriteFile(overlay[path], []byte(content), 0o600)
	}
	for _, top := range []string{"storage", "runner", "web"} {
		must(t, filepath.WalkDir(filepath.Join(root, top), func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() && unskewed.MatchString(path) {
				return fs.SkipDir
			}
			if err != nil || filepath.Ext(path) != ".go" || strings.HasSuffix(path, "_test.go") {
				return err
			}
			return skewFile(path, replace)
		}))
	}
	content, err := json.Marshal(map[string]map[string]string{"Replace": overlay})
	must(t, err)
	list, binary := filepath.Join(dir, "overlay.json"), filepath.Join(dir, "chassis")
	must(t, os.WriteFile(list, content, 0o600))
	if out, err := exec.Command("go", "build", "-overlay", list, "-o", binary, "../cmd/chassis").CombinedOutput(); err != nil {
		t.Fatalf("build Chassis: %v\n%s", err, out)
	}
	return binary
}

func skewFile(path string, replace func(path, content string) error) error {
	source, err := os.ReadFile(path)
	if err != nil || !readsClock.Match(source) {
		return err
	}
	file, err := parser.ParseFile(token.NewFileSet(), path, source, parser.PackageClauseOnly)
	if err != nil {
		return err
	}
	var skewed strings.Builder
	for line := range strings.Lines(string(source)) {
		// A deadline goes to the standard library, whose clock stays as it is.
		if !strings.Contains(line, "Deadline(") {
			line = readsClock.ReplaceAllString(line, "skewed$1")
		}
		skewed.WriteString(line)
	}
	if err := replace(path, skewed.String()+"\nvar _ time.Time\n"); err != nil {
		return err
	}
	return replace(filepath.Join(filepath.Dir(path), "skewed_clock.go"), fmt.Sprintf(skewedClock, file.Name.Name))
}
