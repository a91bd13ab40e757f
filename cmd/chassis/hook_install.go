package main

import (
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"chassis/domain"
	"chassis/runner/hook/install"
)

func (a *app) installCommand() *cobra.Command {
	var server string
	cmd := command("install CLI", "Add the hooks and the MCP server to claude, codex or gemini", func(_ *cobra.Command, args []string) error {
		setup, err := hookSetup(strings.TrimRight(server, "/"))
		if err != nil {
			return err
		}
		report, err := install.Add(args[0], setup)
		if err == nil && server == "" {
			err = os.MkdirAll(setup.Handoffs(), 0o700)
		}
		if err != nil {
			return err
		}
		return a.printInstall(report, "Chassis is installed in %[1]s, from its next conversation on. chassis hook uninstall %[1]s undoes that.", args[0])
	})
	cmd.Flags().StringVar(&server, "server", "", "reach Chassis at this `URL`, with the token in CHASSIS_TOKEN, and not through its database")
	return cmd
}

func (a *app) uninstallCommand() *cobra.Command {
	return command("uninstall CLI", "Take out what install added", func(_ *cobra.Command, args []string) error {
		setup, err := hookSetup("")
		if err != nil {
			return err
		}
		report, err := install.Remove(args[0], setup)
		if err != nil {
			return err
		}
		return a.printInstall(report, "Chassis is not installed in %s any more.", args[0])
	})
}

func (a *app) printInstall(report install.Report, format, cli string) error {
	for _, path := range report.Changed {
		a.say("Changed %s", path)
	}
	if len(report.Changed) == 0 {
		a.say("Nothing had to change.")
	}
	for _, note := range report.Notes {
		a.say("%s", note)
	}
	return a.result(report, format, cli)
}

func hookSetup(server string) (s install.Setup, err error) {
	if u, err := url.Parse(server); server != "" && (err != nil || u.Scheme != "http" && u.Scheme != "https" || server != u.Scheme+"://"+u.Host) {
		return s, domain.Refuse(domain.Invalid, "--server is not the address of a server.").Then("Give a scheme and a host, such as http://%s.", defaultListen)
	}
	s = install.Setup{Server: server, Getenv: os.Getenv}
	if s.Home, err = home(); err != nil {
		return s, err
	}
	if s.Program, err = os.Executable(); err != nil {
		return s, err
	}
	// A link on PATH outlasts an upgrade, and the file behind it may not.
	if onPath, err := exec.LookPath("chassis"); err == nil && filepath.IsAbs(onPath) {
		if target, _ := filepath.EvalSymlinks(onPath); target == s.Program {
			s.Program = onPath
		}
	}
	return s, nil
}
