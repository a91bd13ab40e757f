package main

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

func TestTheCommandsOfTheAuthoringPageWork(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../../docs/authoring.md")
	must(t, err)
	shell := exec.CommandContext(t.Context(), "sh", "-ec", regexp.MustCompile("(?s)```sh\n(.*?)```").FindStringSubmatch(string(page))[1])
	shell.Dir, shell.Env = t.TempDir(), newEnvironment(t)
	output, err := shell.CombinedOutput()
	if err != nil || !strings.Contains(string(output), "4 of 4 scenarios went as expected") || !strings.Contains(string(output), "flowchart TD") {
		t.Errorf("%v:\n%s", err, output)
	}
}
