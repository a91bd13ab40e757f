package main

import (
	"testing"

	"chassis/runner/workspace/gittest"
)

func TestGoModuleWorksInTheSandbox(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t, gittest.Files{
		"go.mod":  "module example\n\ngo 1.22\n",
		"main.go": "package main\n\nfunc main() { println(answer) }\n", "answer.go": "package main\n\nconst answr = 42\n",
	})
	n := night{repo: repo, terminal: newTerminal(t, repo.Dir).withWarmGo().with("GOPROXY=off")}

	// With no configuration at all.
	worker := workerTools + `printf 'package main\n\nconst answer = 42\n' > answer.go
leave report '{"changes": ["answer"]}'; leave result '{"outcome": "done", "change_count": 1}'`
	n.same("terminal", n.summary(0, "run", "mend", "--input", "test=go test ./...", "--worker", worker, "--id", "r").Terminal, "mended")

	repo.Git("merge", "--quiet", "chassis/r")
	n.run(0, "init")
	n.holds("doctor", n.run(0, "doctor"), "set up with: go mod download", "They pass on a clean checkout: go test ./...")
}
