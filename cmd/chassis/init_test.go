package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"chassis/runner/workspace/gittest"
)

func TestGoModuleWorksInTheSandbox(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t, gittest.Files{
		"go.mod":  "module example\n\ngo 1.22\n",
		"main.go": "package main\n\nfunc main() { println(answer) }\n", "answer.go": "package main\n\nconst answr = 42\n",
	})
	root, err := exec.Command("go", "env", "GOROOT").Output()
	must(t, err)
	tools := t.TempDir()
	must(t, os.Symlink(filepath.Join(strings.TrimSpace(string(root)), "bin", "go"), filepath.Join(tools, "go")))
	n := night{repo: repo, terminal: newTerminal(t, repo.Dir)}
	n = n.with("PATH="+n.getenv("PATH")+":"+tools, "GOPROXY=off")

	// With no configuration at all. A package with no tests and no imports keeps the cold build short.
	worker := workerTools + `printf 'package main\n\nconst answer = 42\n' > answer.go
leave report '{"changes": ["answer"]}'; leave result '{"outcome": "done", "change_count": 1}'`
	n.same("terminal", n.summary(0, "run", "mend", "--input", "test=go test ./...", "--worker", worker, "--id", "r").Terminal, "mended")

	repo.Git("merge", "--quiet", "chassis/r")
	n.run(0, "init")
	n.holds("doctor", n.run(0, "doctor"), "set up with: go mod download", "They pass on a clean checkout: go test ./...")
}
