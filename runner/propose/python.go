package propose

import (
	"regexp"
	"slices"
	"strings"
)

var (
	pythonManifests = []string{"pyproject.toml", "setup.py", "setup.cfg", "requirements*.txt"}
	pythonTests     = []string{"test*.py", "*_test.py"}
	installable     = regexp.MustCompile(`(?m)^\[(project|build-system)\]`)
	extrasTable     = regexp.MustCompile(`(?ms)^\[project\.optional-dependencies\](.*?)(?:^\[|\z)`)
	testExtra       = regexp.MustCompile(`(?m)^(test|tests|testing|dev)\s*=`)
)

// project is a folder that holds Python.
type project struct {
	folder
	pyproject string
	// tests is the folder of its tests.
	tests folder
	// declared is the text of all that names its dependencies and tools.
	declared string
}

func python(f folder) (Stack, bool) {
	p := project{folder: f, tests: f}
	for _, name := range []string{"test", "tests"} {
		if below := f.below(name); below.has("*.py") || len(below.names) > 0 && f.has(pythonManifests...) {
			p.tests = below
		}
	}
	// Tests alone make a project only at the root.
	if !f.has(pythonManifests...) && (f.dir != "." || !p.tests.has(pythonTests...)) {
		return Stack{}, false
	}
	p.pyproject = f.read("pyproject.toml")
	for _, pattern := range append([]string{"tox.ini"}, pythonManifests...) {
		for _, name := range f.matching(pattern) {
			p.declared += f.read(name)
		}
	}
	pytest := p.usesPytest()
	manager, setup, run := p.manager(pytest)
	s := Stack{Name: "Python (" + manager + ", unittest)", Setup: setup, Test: run + " -m unittest discover -v", Caches: []string{"pip"}}
	switch {
	case pytest:
		s.Name, s.Test = "Python ("+manager+", pytest)", run+" -m pytest -v"
	case p.tests.dir != f.dir && !p.tests.has("__init__.py"):
		// Discovery passes over a folder that is no package, and would find no test.
		s.Test += " -s " + p.tests.dir[strings.LastIndex(p.tests.dir, "/")+1:]
	}
	if strings.Contains(strings.ReplaceAll(p.declared, "tool.ruff", ""), "ruff") {
		s.Lint = run + " -m ruff check ."
	}
	return s, true
}

// mostSamples bounds the tests that are read to tell their kind.
const mostSamples = 20

func (p project) usesPytest() bool {
	if strings.Contains(p.declared, "pytest") || p.has("pytest.ini", "conftest.py") || p.tests.has("conftest.py") {
		return true
	}
	// unittest would pass over plain test functions, and report success.
	samples := slices.Concat(p.tests.matching(pythonTests[0]), p.tests.matching(pythonTests[1]))
	return slices.ContainsFunc(samples[:min(len(samples), mostSamples)], func(name string) bool {
		text := "\n" + p.tests.read(name)
		return strings.Contains(text, "import pytest") || strings.Contains(text, "\ndef test")
	})
}

// manager returns who installs the dependencies, how, and the Python that then has them.
// The environment lies in the checkout, since nothing else is both private and writable.
func (p project) manager(pytest bool) (name, setup, run string) {
	const inVenv = ".venv/bin/python"
	extras := p.extras()
	switch {
	case p.has("uv.lock") || strings.Contains(p.pyproject, "[tool.uv"):
		setup = "uv sync"
		if p.has("uv.lock") {
			setup += " --frozen"
		}
		for _, extra := range extras {
			setup += " --extra " + extra
		}
		return "uv", setup, inVenv
	case p.has("poetry.lock") || strings.Contains(p.pyproject, "[tool.poetry"):
		setup = "POETRY_VIRTUALENVS_IN_PROJECT=true poetry install --no-interaction"
		for _, extra := range extras {
			setup += " --extras " + extra
		}
		return "poetry", setup, inVenv
	}
	var wanted []string
	for _, file := range []string{"requirements.txt", "requirements-dev.txt", "requirements_dev.txt", "requirements-test.txt"} {
		if p.has(file) {
			wanted = append(wanted, "-r "+file)
		}
	}
	switch {
	case len(extras) > 0:
		wanted = append(wanted, "-e '.["+strings.Join(extras, ",")+"]'")
	case p.has("setup.py") || installable.MatchString(p.pyproject):
		wanted = append(wanted, "-e .")
	}
	if pytest {
		wanted = append(wanted, "pytest")
	}
	if wanted == nil {
		return "no dependencies", "", "python3"
	}
	return "pip", "python3 -m venv .venv && " + inVenv + " -m pip install --quiet " + strings.Join(wanted, " "), inVenv
}

// extras lists the optional dependencies that by their names serve the tests.
func (p project) extras() []string {
	var names []string
	if table := extrasTable.FindStringSubmatch(p.pyproject); table != nil {
		for _, match := range testExtra.FindAllStringSubmatch(table[1], -1) {
			names = append(names, match[1])
		}
	}
	return names
}
