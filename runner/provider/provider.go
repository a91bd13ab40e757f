// Package provider hands a dispatch to a worker, which is an agent CLI or any
// command, and reports how it ended in terms that are the same for all of them.
package provider

import (
	"context"
	"io"
	"slices"
	"time"

	"chassis/domain"
	"chassis/domain/config"
	"chassis/domain/profile"
	"chassis/runner/process"
	"chassis/runner/provider/reader"
)

// Provider starts workers. It is safe for concurrent use.
type Provider interface {
	// Access says what the provider needs from Chassis's environment and the file system.
	Access(environ []string) Access
	// Dispatch runs one worker to its end.
	Dispatch(ctx context.Context, r Request) Response
	// Check says, without spending tokens, whether the program is installed and has
	// a key or a login. Its error is a [domain.Refusal]. No worker's code runs, and
	// launch must let the program write in [os.TempDir].
	Check(ctx context.Context, environ []string, launch process.Launcher) (Status, error)
}

// Main belongs in main and TestMain, right after [process.Main]. Codex starts this
// binary again for its reading tools, and there Main does not return.
func Main() { reader.Main() }

// New returns the provider that c describes.
func New(c config.Provider) (Provider, error) {
	if c.Command != "" {
		return command{c}, nil
	}
	for _, cli := range clis() {
		if cli.name == c.CLI {
			return agent{cli, c}, nil
		}
	}
	return nil, domain.Refuse(domain.Invalid, "%q is not an agent CLI that Chassis knows.", c.CLI).
		Then("Use claude, codex, gemini or opencode, or give the provider a command.")
}

// Access is what the caller must pass on to a provider's workers, and keep from them.
type Access struct {
	// Env names the variables that Request.Env must carry over, the configured ones included.
	Env []string
	// Read holds the folders of the installed program.
	Read []string
	// Hide holds the files of other providers' logins.
	Hide []string
	// Secrets holds the values of keys and login tokens, to be redacted.
	Secrets []string
}

// Status is what Check found.
type Status struct {
	// Path and Version are empty for a command.
	Path, Version string
	// Credential is the name of the variable that holds the key, or the path of the login.
	Credential string
	// Subscription says that costs will be API equivalents.
	Subscription bool
}

// Request is one dispatch. Its paths are absolute, and its folders exist.
type Request struct {
	Prompt string
	// Model overrides the configured one.
	Model string
	Tools []profile.Tool

	Checkout, Out, Temp string
	// State is a private, writable folder that is the same for every dispatch of
	// one conversation, and that serves one dispatch at a time.
	State string
	// Caches holds the further folders that a shell may write.
	Caches []string
	// Env is the allow-listed environment, with the CHASSIS_* variables and
	// Access.Env. The user's login is looked for under its HOME.
	Env []string

	// Resume is zero for a fresh conversation.
	Resume        Conversation
	Cap           domain.Cap
	Timeout, Idle time.Duration

	Launch process.Launcher
	// Sandbox names the sandbox behind Launch. It is empty when Launch confines nothing.
	Sandbox string
	// Transcript gets the lines of package transcript as they happen.
	Transcript io.Writer
}

func (r Request) may(tool profile.Tool) bool { return slices.Contains(r.Tools, tool) }

// editable returns the folders that the worker's file tools may change.
func (r Request) editable() []string {
	if r.may(profile.ToolWrite) {
		return []string{r.Out, r.Checkout}
	}
	return []string{r.Out}
}

// Response is how a dispatch ended.
type Response struct {
	// Failure is nil only after a good final event that no bad exit contradicted.
	Failure *domain.Failure
	// Answer is the JSON object with which the worker's last message ended, if any.
	Answer []byte
	// Usage is that of this dispatch alone, also after a failure.
	Usage domain.Usage
	// Conversation is zero when there is nothing to resume.
	Conversation Conversation
	// Resumed says that the worker carried on Request.Resume.
	Resumed bool
}

// Conversation is what a later dispatch needs, beside Request.State, to carry on.
type Conversation struct {
	CLI string `json:"cli,omitempty"`
	ID  string `json:"id,omitempty"`
	// Dir is the folder in which the CLI last started.
	Dir string `json:"dir,omitempty"`
	// Total is the usage so far, for a CLI that reports running totals.
	Total domain.Usage `json:"total,omitzero"`
}
