package bounds

import (
	"regexp"
	"slices"
)

// What follows is the meaning of test_files in frozen profiles, so old logs replay only while it stays as it is.

// TestFolders matches everything in the folders that hold tests and their data.
const TestFolders = "**/{test,tests,spec,testdata,__tests__,__snapshots__}/**"

// TestNames are the names that the common test runners look for.
var TestNames = []string{
	"**/*_test.*", "**/*_spec.*", "**/*.test.*", "**/*.spec.*", "**/*.snap", "**/*.bats", "**/test_*", "**/test.*", "**/tests.*",
	"**/*{Test,Tests,IT}.{java,kt,scala,cs,php,swift}",
}

// script finds what a command starts as a program, as in `sh check.sh`, `python3 check.py` or `./check`.
var script = regexp.MustCompile(`(?:^|[;&|\n])\s*(?:(?:(?:ba|da|z)?sh|python3?|node)\s+(?:-[a-ln-z]+\s+)*(?:\./)?|\./)([\w.][\w.-]*(?:/\w[\w.-]*)*)`)

// TestFiles returns patterns for what a test command's verdict rests on: the tests, the files
// that commonly say how to run them, and the scripts that the command starts.
func TestFiles(command string) []string {
	patterns := slices.Concat(TestNames, []string{TestFolders, "**/{Makefile,package.json,pyproject.toml,setup.cfg}"})
	for _, match := range script.FindAllStringSubmatch(command, -1) {
		if CheckPattern(match[1]) == nil {
			patterns = append(patterns, match[1])
		}
	}
	return patterns
}
