package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"chassis/domain"
	"chassis/domain/config"
	"chassis/runner/catalog"
	"chassis/runner/perform"
	"chassis/runner/propose"
	"chassis/runner/workspace"
)

type initialised struct {
	propose.Proposal
	File    string `json:"file"`
	Written bool   `json:"written"`
	Config  string `json:"config"`
	// Installed lists the agent CLIs on PATH.
	Installed []string `json:"installed"`
}

func (a *app) initCommand() *cobra.Command {
	var (
		folder        string
		replace, only bool
	)
	cmd := command("init", "Write "+config.Path+" for a repository", func(cmd *cobra.Command, _ []string) error {
		root, err := workspace.WorkingTree(cmd.Context(), folder)
		if err != nil {
			return err
		}
		proposal := propose.For(catalog.Dir(root))
		done := initialised{
			Proposal: proposal, File: filepath.Join(root, config.Path), Written: !only,
			Config: proposal.Text(), Installed: perform.Installed(os.Environ()),
		}
		if done.Written {
			if err := writeConfig(root, done.Config, replace); err != nil {
				return err
			}
		}
		switch {
		case a.json:
			return a.printJSON(done)
		case only:
			_, err = fmt.Fprint(a.stdout, done.Config)
			// Standard output holds the file alone.
			a.stdout = a.stderr
		}
		a.sayInitialised(done)
		return err
	})
	cmd.Flags().StringVar(&folder, "repo", ".", "the repository's `folder`")
	cmd.Flags().BoolVar(&replace, "replace", false, "replace the file if there is one")
	cmd.Flags().BoolVar(&only, "print", false, "print the file, and write nothing")
	return cmd
}

// writeConfig follows no link out of the repository, which may be a stranger's.
func writeConfig(repository, text string, replace bool) error {
	unwritable := func(err error) error {
		return domain.Refuse(domain.Invalid, "%s cannot be written: %v.", filepath.Join(repository, config.Path), err).
			Then("Make %s a folder that you can write, or use --print.", path.Dir(config.Path))
	}
	root, err := os.OpenRoot(repository)
	if err != nil {
		return unwritable(err)
	}
	defer root.Close()
	if _, err := root.Lstat(config.Path); err == nil && !replace {
		return domain.Refuse(domain.Conflict, "%s exists.", filepath.Join(repository, config.Path)).
			Then("Use --print to see the proposal, or --replace to write it over the file.")
	}
	if err := root.Mkdir(path.Dir(config.Path), 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return unwritable(err)
	}
	draft := fmt.Sprintf("%s.%d", config.Path, os.Getpid())
	file, err := root.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return unwritable(err)
	}
	_, err = file.WriteString(text)
	if err = errors.Join(err, file.Close()); err == nil {
		err = root.Rename(draft, config.Path)
	}
	if err != nil {
		_ = root.Remove(draft) // the first error is the one to tell
		return unwritable(err)
	}
	return nil
}

func (a *app) sayInitialised(done initialised) {
	for _, stack := range done.Stacks {
		if stack.Dir == "." {
			a.say("Recognised %s.", stack.Name)
		} else {
			a.say("Recognised %s in %s.", stack.Name, stack.Dir)
		}
	}
	if len(done.Stacks) == 0 {
		a.say("No Go, Node, Python or Rust project was recognised, so the file is only a template.")
	}
	if done.Written {
		a.say("Wrote %s.", done.File)
	}
	for _, note := range done.Notes {
		a.say("%s", note)
	}
	if !done.HasTest() {
		a.say("Set test in the file to the command that runs your tests.")
	}
	if len(done.Installed) > 0 {
		a.say("No provider is chosen. Name one in the file or with --provider; these are installed: %s.", strings.Join(done.Installed, ", "))
	} else {
		a.say("No provider is chosen, and no agent CLI is on PATH. chassis doctor --provider NAME says how to install one.")
	}
	a.say("Next: chassis doctor")
}
