// Package config reads .chassis/config.yaml: the facts about one repository.
package config

import (
	"time"

	"chassis/domain"
	"chassis/domain/contract"
)

// Path is where a repository keeps its configuration.
const Path = ".chassis/config.yaml"

// Config is a valid configuration with its defaults filled in.
type Config struct {
	// Setup prepares a fresh checkout. Test, Lint and Build are the repository's own checks.
	Setup, Test, Lint, Build string
	// TestReport is a pattern of the JUnit XML files that Test writes in the checkout.
	TestReport string
	Detectors  []Detector
	// Write is what a run may write when its profile does not say. It defaults to everything.
	Write []string
	// Protected adds to the paths that open only when named.
	Protected []string
	// Env names variables of Chassis's environment that workers and commands also get.
	Env []string
	// Copy lists patterns of ignored files to copy from the user's checkout into each of ours.
	Copy []string
	// Caches holds well-known names (go, npm, pnpm, pip, cargo) and folders that work may write.
	Caches   []string
	Services []Service
	// Network is on unless configured off.
	Network bool
	// MinFreeDisk is the number of bytes below which no new checkout is made.
	MinFreeDisk int64

	// Provider is the default provider, and Roles the provider of each role: NAME or NAME:MODEL.
	Provider  string
	Roles     map[string]string
	Providers map[string]Provider
	// Parallel bounds the work that one run has under way.
	Parallel int
	// IdleTimeout ends an agent CLI that prints nothing for this long.
	IdleTimeout time.Duration
	Spend       Spend

	// Structure is the command that checks the structure of source files that are not Go.
	Structure string
	// Database describes the two surfaces.
	Database Database
	// GitHub says where issues and pull requests are, and which label starts a run.
	GitHub GitHub
	// Delivery is nil unless configured. Ask Dispositions or CheckDelivery what a contract may ask for.
	Delivery []contract.Disposition
	// Installed is the command that prints the commit that is running.
	Installed string
	// Values is free-form JSON for a repository's own profiles.
	Values map[string]any
}

// Provider configures a built-in provider, or defines a new one.
type Provider struct {
	// CLI is claude, codex, gemini or opencode. It is empty when Command is set.
	CLI     string
	Command string
	Model   string
	// Env names further variables that only this provider gets.
	Env []string
	// Parallel bounds this provider's dispatches over all nodes. Zero sets no bound.
	Parallel int
	// Fallback is the provider to use while this one is unavailable.
	Fallback string
}

// Service is something that the repository's tests need running.
type Service struct {
	Name string
	// Start may stay in the foreground. Ready and Stop may be empty.
	Start, Ready, Stop string
	// Shared services cannot run twice on a machine, so checkouts take turns.
	Shared bool
	// ReadyTimeout is how long Ready may keep failing.
	ReadyTimeout time.Duration
}

// Spend holds the spending caps.
type Spend struct {
	Dispatch, Run, Day domain.Cap
}
