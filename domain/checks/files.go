package checks

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"chassis/domain/bounds"
)

var (
	// runnerPatterns are the files that do nothing but configure tests.
	runnerPatterns = []string{
		"**/{conftest.py,pytest.ini,.pytest.ini,tox.ini,noxfile.py,.rspec,.taprc,.proverc,nextest.toml}",
		"**/{jest,vitest,playwright,cypress,ava}.config.*", "**/{karma.conf,vitest.workspace}.*", "**/{.mocharc,phpunit.xml}*",
	}
	// sharedPatterns configure tests among other things.
	sharedPatterns = []string{
		"**/{Makefile,makefile,GNUmakefile,justfile,package.json,pyproject.toml,setup.cfg,Cargo.toml,pom.xml,build.gradle,build.gradle.kts}",
	}
)

func matchesAny(patterns []string, file string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return bounds.Match(pattern, file) })
}

func configuresTests(file string) bool {
	return matchesAny(runnerPatterns, file) || matchesAny(sharedPatterns, file)
}

// isTestFile goes by the names that the common runners look for, and takes in their data.
func isTestFile(file string) bool {
	if path.Ext(file) == ".go" && !strings.Contains("/"+file, "/testdata/") && !bounds.Match(bounds.TestFolders, file) {
		return strings.HasSuffix(file, "_test.go")
	}
	return (matchesAny(bounds.TestNames, file) || bounds.Match(bounds.TestFolders, file)) && !configuresTests(file)
}

var scriptCall = regexp.MustCompile(
	`(?:^|[;&|(\n])\s*(?:\w+=\S*\s+)*(?:(?:\S*/)?(?:(?:ba|da|z)?sh|source|\.)\s+(?:-\w+\s+)*|(?:\S*/)?(?:python[\d.]*|node|ruby|perl)\s+)?["']?([\w./][\w./-]*)`)

// runsScript reports whether a command starts the file as a program, rather than hands it to a test runner.
func runsScript(command, file string) bool {
	return slices.ContainsFunc(scriptCall.FindAllStringSubmatch(command, -1), func(m []string) bool {
		script := path.Clean(m[1])
		return script == file || strings.ContainsAny(m[1], "./") && strings.HasSuffix(file, "/"+script)
	})
}

// Tree is what the checks know of a commit's files.
type Tree struct {
	// Paths is sorted.
	Paths []string
	// Modules maps each folder that has a go.mod to that file's content.
	Modules map[string]string
}

func (t Tree) has(file string) bool {
	_, found := slices.BinarySearch(t.Paths, file)
	return found
}

var moduleLine = regexp.MustCompile(`(?m)^module\s+"?([^\s"]+)`)

// goPackage returns the import path of a file's folder, or "" outside any module.
func (t Tree) goPackage(file string) string {
	below := ""
	for folder := path.Dir(file); ; folder, below = path.Dir(folder), path.Join(path.Base(folder), below) {
		if m := moduleLine.FindStringSubmatch(t.Modules[folder]); m != nil {
			return path.Join(m[1], below)
		}
		if folder == path.Dir(folder) {
			return ""
		}
	}
}
