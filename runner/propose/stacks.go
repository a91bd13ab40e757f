package propose

import (
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
)

func golang(f folder) (Stack, bool) {
	packages := "./..."
	if f.has("go.work") {
		// In a workspace, ./... reaches only the module at the root, if there is one.
		packages = "$(go list -m -f '{{.Dir}}/...')"
	}
	s := Stack{Name: "Go", Test: "go test " + packages, Lint: "go vet " + packages, Build: "go build -o /dev/null " + packages, Caches: []string{"go"}}
	if !f.has("vendor") {
		s.Setup = "go mod download"
	}
	return s, f.has("go.mod", "go.work")
}

func rust(f folder) (Stack, bool) {
	s := Stack{
		Name: "Rust", Setup: "cargo fetch", Test: "cargo test --workspace --no-fail-fast", Lint: "cargo check --workspace --all-targets",
		Build: "cargo build --workspace", Caches: []string{"cargo"},
	}
	if !f.has("Cargo.toml") {
		return s, false
	}
	if f.has("clippy.toml", ".clippy.toml") || strings.Contains(f.read("Cargo.toml"), "lints.clippy") {
		s.Lint = "cargo clippy --workspace --all-targets"
	}
	ignored := open(f.files, ".", f.proposal).read(".gitignore") + f.read(".gitignore")
	if !strings.Contains(ignored, "target") {
		f.note("No .gitignore names target, so what Cargo builds would count as a worker's change. Add /target and commit it.")
	}
	return s, true
}

func node(f folder) (Stack, bool) {
	if !f.has("package.json") {
		return Stack{}, false
	}
	var manifest struct {
		PackageManager string
		Scripts        map[string]any
	}
	name := path.Join(f.dir, "package.json")
	if err := json.Unmarshal([]byte(f.read("package.json")), &manifest); err != nil {
		f.note(fmt.Sprintf("%s was left out, because it cannot be read: %v.", name, err))
		return Stack{}, false
	}
	manager, setup := nodeManager(f, manifest.PackageManager)
	s := Stack{Name: "Node (" + manager + ")", Setup: setup, Caches: []string{"npm"}}
	if manager == "pnpm" {
		s.Caches = append(s.Caches, "pnpm")
	}
	script := func(name string) string {
		// npm init writes a test script that only fails.
		if text, _ := manifest.Scripts[name].(string); text == "" || strings.Contains(text, "no test specified") {
			return ""
		}
		return manager + " run " + name
	}
	s.Lint, s.Build = script("lint"), script("build")
	if s.Test = script("test"); s.Test == "" {
		f.note(name + " has no test script.")
	} else {
		// Without CI, some test runners wait for changes and never end.
		text, _ := manifest.Scripts["test"].(string)
		s.Test = "CI=true " + s.Test + perTestFlags(manager, text)
	}
	return s, true
}

// perTestFlags makes a test script that only starts a known runner report each test.
func perTestFlags(manager, script string) string {
	runner, _, _ := strings.Cut(script, " ")
	flags := map[string]string{"jest": " --json", "vitest": " --reporter=tap-flat", "mocha": " --reporter=tap"}[runner]
	switch {
	case flags == "" || strings.ContainsAny(script, "&|;") || strings.Contains(script, "--reporter"):
		return ""
	case manager == "npm":
		return " --" + flags
	}
	return flags
}

// nodeManager goes by the manifest's own word, then by the lock file.
func nodeManager(f folder, declared string) (manager, setup string) {
	manager, version, _ := strings.Cut(declared, "@")
	switch {
	case slices.Contains([]string{"npm", "pnpm", "yarn"}, manager):
	case f.has("pnpm-lock.yaml", "pnpm-workspace.yaml"):
		manager = "pnpm"
	case f.has("yarn.lock"):
		manager = "yarn"
	default:
		manager = "npm"
	}
	berry := f.has(".yarnrc.yml") || version != "" && !strings.HasPrefix(version, "1.")
	switch {
	case manager == "pnpm" && f.has("pnpm-lock.yaml"), manager == "yarn" && f.has("yarn.lock") && !berry:
		return manager, manager + " install --frozen-lockfile"
	case manager == "yarn" && f.has("yarn.lock"):
		return manager, "yarn install --immutable"
	case manager == "npm" && f.has("package-lock.json", "npm-shrinkwrap.json"):
		return manager, "npm ci --no-audit --no-fund"
	case manager == "npm":
		return manager, "npm install --no-package-lock --no-audit --no-fund"
	}
	return manager, manager + " install"
}
