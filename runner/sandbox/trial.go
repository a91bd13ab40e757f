package sandbox

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"chassis/domain"
	"chassis/runner/process"
)

const trial = `
cat hidden/secret > own/read
echo changed > readable/file
echo changed > outside
echo done > own/written`

// Try has a command read and write what its policy forbids, in an empty folder,
// and looks at what came of it. The error says which guard did not hold.
func (s *Sandbox) Try(ctx context.Context, dir string) error {
	in := func(name string) string { return filepath.Join(dir, name) }
	err := errors.Join(
		os.Mkdir(in("hidden"), 0o700), os.WriteFile(in("hidden/secret"), []byte("secret"), 0o600),
		os.Mkdir(in("readable"), 0o700), os.WriteFile(in("readable/file"), nil, 0o600),
	)
	if err != nil {
		return err
	}
	launch := s.Launcher(Policy{Write: []string{in("own")}, Read: []string{dir, in("readable")}, Hide: []string{in("hidden")}, Network: true})
	exit := launch(ctx, process.Spec{Args: []string{"/bin/sh", "-c", trial}, Dir: dir, Env: process.Environment(os.Environ()), Timeout: probeTimeout})
	holds := func(name string) bool {
		content, _ := os.ReadFile(in(name)) // a missing file holds nothing
		return len(content) > 0
	}
	if !holds("own/written") {
		return domain.Refuse(domain.Unavailable, "Under %s, a trial command could not write its own folder: it %s.", s.name, exit).
			Then("Put CHASSIS_HOME on a local file system, or choose another mechanism with CHASSIS_SANDBOX.")
	}
	var broken []string
	if holds("own/read") {
		broken = append(broken, "read a hidden file")
	}
	if holds("readable/file") || holds("outside") {
		broken = append(broken, "wrote outside its folders")
	}
	if broken != nil {
		return domain.Refuse(domain.Broken, "Under %s, a trial command %s.", s.name, strings.Join(broken, " and ")).Then("%s", installAdvice())
	}
	return nil
}
