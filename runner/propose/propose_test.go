package propose_test

import (
	"strings"
	"testing"

	"chassis/domain/config"
	"chassis/runner/catalog"
	"chassis/runner/propose"
	"chassis/runner/workspace/gittest"
)

const (
	scripts = `{"scripts": {"test": "vitest", "lint": "eslint ."}}`
	pip     = "python3 -m venv .venv && .venv/bin/python -m pip install --quiet "
)

func TestProposal(t *testing.T) {
	for name, c := range map[string]struct {
		files                   gittest.Files
		setup, test, lint, note string
	}{
		"nothing":     {files: gittest.Files{"Makefile": ""}},
		"go":          {gittest.Files{"go.mod": "", "tools/go.mod": ""}, "go mod download", "go test ./...", "go vet ./...", ""},
		"vendored go": {gittest.Files{"go.mod": "", "vendor/package.json": scripts}, "", "go test ./...", "go vet ./...", ""},
		"go workspace": {
			gittest.Files{"go.work": "", "a/go.mod": ""}, "go mod download",
			"go test $(go list -m -f '{{.Dir}}/...')", "go vet $(go list -m -f '{{.Dir}}/...')", "",
		},
		"npm":  {gittest.Files{"package.json": "\uFEFF" + scripts, "package-lock.json": ""}, "npm ci --no-audit --no-fund", "CI=true npm run test -- --reporter=tap-flat", "npm run lint", ""},
		"pnpm": {gittest.Files{"package.json": scripts, "pnpm-lock.yaml": ""}, "pnpm install --frozen-lockfile", "CI=true pnpm run test --reporter=tap-flat", "pnpm run lint", ""},
		"yarn": {gittest.Files{"package.json": scripts, "yarn.lock": ""}, "yarn install --frozen-lockfile", "CI=true yarn run test --reporter=tap-flat", "yarn run lint", ""},
		"jest": {gittest.Files{"package.json": `{"scripts": {"test": "jest --ci"}}`, "package-lock.json": ""}, "npm ci --no-audit --no-fund", "CI=true npm run test -- --json", "", ""},
		"declared yarn": {
			gittest.Files{"package.json": `{"packageManager": "yarn@4.1.0"}`, "yarn.lock": "", "pnpm-lock.yaml": ""},
			"yarn install --immutable", "", "", "no test script",
		},
		"npm's placeholder": {
			gittest.Files{"package.json": `{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}`},
			"npm install --no-package-lock --no-audit --no-fund", "", "", "no test script",
		},
		"broken manifest":  {files: gittest.Files{"package.json": "{"}, note: "package.json was left out"},
		"unittest":         {files: gittest.Files{"tests/test_a.py": "import unittest"}, test: "python3 -m unittest discover -v -s tests"},
		"unittest package": {files: gittest.Files{"tests/test_a.py": "", "tests/__init__.py": ""}, test: "python3 -m unittest discover -v"},
		"test functions":   {gittest.Files{"test_a.py": "def test_a(): pass"}, pip + "pytest", ".venv/bin/python -m pytest -v", "", ""},
		"pip": {
			gittest.Files{"requirements.txt": "", "pyproject.toml": "[project]\n[project.optional-dependencies]\ngui = []\ndev = ['pytest', 'ruff']\n[other]\ntest = 1"},
			pip + "-r requirements.txt -e '.[dev]' pytest", ".venv/bin/python -m pytest -v", ".venv/bin/python -m ruff check .", "",
		},
		"uv": {gittest.Files{"pyproject.toml": "[tool.ruff]\n[tool.pytest]", "uv.lock": ""}, "uv sync --frozen", ".venv/bin/python -m pytest -v", "", ""},
		"poetry": {
			gittest.Files{"pyproject.toml": "[tool.poetry]"}, "POETRY_VIRTUALENVS_IN_PROJECT=true poetry install --no-interaction",
			".venv/bin/python -m unittest discover -v", "", "",
		},
		"rust": {gittest.Files{"Cargo.toml": ""}, "cargo fetch", "cargo test --workspace --no-fail-fast", "cargo check --workspace --all-targets", "Add /target"},
		"several, one in an odd folder": {
			gittest.Files{"go.mod": "", ".gitignore": "target", "it's: #\n$(x)/Cargo.toml": "[lints.clippy]"},
			"go mod download && (cd './it'\\''s: #\n$(x)' && cargo fetch)", "go test ./... && (cd './it'\\''s: #\n$(x)' && cargo test --workspace --no-fail-fast)",
			"go vet ./... && (cd './it'\\''s: #\n$(x)' && cargo clippy --workspace --all-targets)", "",
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			gittest.At(t, dir).Write(c.files)
			p := propose.For(catalog.Dir(dir))
			got, err := config.Parse(config.Path, []byte(p.Text()))
			if err != nil {
				t.Fatalf("%v\n%s", err, p.Text())
			}
			if got.Setup != c.setup || got.Test != c.test || got.Lint != c.lint || got.Provider != "" || p.HasTest() != (c.test != "") {
				t.Errorf("want setup %q, test %q and lint %q, got:\n%s", c.setup, c.test, c.lint, p.Text())
			}
			if notes := strings.Join(p.Notes, " "); !strings.Contains(notes, c.note) || (notes == "") != (c.note == "") {
				t.Errorf("got the notes %q, want %q", notes, c.note)
			}
		})
	}
}
