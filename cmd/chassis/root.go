package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"chassis/domain"
)

func (a *app) root() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "chassis",
		Short: "Take AI coding agents through long procedures, and prove what they did",
		Long: `Chassis decides each step of a procedure from evidence. Agents only carry out tasks.

Environment:
  CHASSIS_HOME            the data folder
  CHASSIS_DATABASE_URL    an outside Postgres, in place of the embedded one
  CHASSIS_DATABASE_URL_DIRECT
                          the same database, past a pooler in transaction mode
  CHASSIS_LISTEN          the address that the dashboard listens on
  CHASSIS_PUBLIC_URL      the address used in links
  CHASSIS_SECRET_KEY      encrypts channels' URLs, in place of secret.key in the data folder
  CHASSIS_TLS_CERT        a certificate file, to serve HTTPS
  CHASSIS_TLS_KEY         the file of its key
  CHASSIS_SERVER          a shared server, which commands then go through
  CHASSIS_TOKEN           a user's token
  CHASSIS_GITHUB_TOKEN    the token for GitHub's issues and pull requests
  CHASSIS_GITHUB_API_URL  the address that it is for, with GitHub Enterprise
  CHASSIS_SANDBOX         bubblewrap, landlock, or none to run unconfined
  CHASSIS_PARALLEL        how many commands and dispatches run at once on this machine
  CHASSIS_PRODUCTION_URL  the production database that migrations are compared with`,
		SilenceUsage: true, SilenceErrors: true, PersistentPreRunE: refuseEmptyFlags,
	}
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return domain.Refuse(domain.Invalid, "%v.", err).Then("See %s --help.", cmd.CommandPath())
	})
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print only JSON on standard output")
	a.addVersionFlag(root)
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	group("Get started", a.demoCommand(), a.initCommand(), a.doctorCommand(), a.serveCommand(), a.completionCommand(), a.versionCommand())
	group("Write a profile", a.profileCommand(), a.validateCommand(), a.rehearseCommand())
	group("Run", a.runCommand(), a.resumeCommand(), a.rerunCommand(), a.pauseCommand(), a.cancelCommand(), a.answerCommand(), a.noteCommand(), a.submitCommand(), a.stopCommand(), a.switchCommand())
	group("Operate from an agent CLI", a.hookCommand(), a.mcpCommand(), a.operateCommand())
	group("Steer a list of tasks", a.tasksCommand(), a.addCommand(), a.unblockCommand(), a.setCommand(), a.continueCommand())
	group("Look back", a.listCommand(), a.showCommand(), a.reportCommand(), a.logCommand(), a.defectsCommand(), a.exportCommand(), a.verifyCommand(), a.watchdogCommand())
	group("Keep your data", a.backupCommand(), a.restoreCommand(), a.retentionCommand(), a.pruneCommand())
	group("Databases", a.surfaceCommand())
	group("Administer", a.nodeCommand(), a.userCommand(), a.tokenCommand(), a.pairCommand(), a.confirmationCommand(), a.repoCommand(), a.scheduleCommand(), a.channelCommand())
	addCompletions(root, completers())
	refuseUnknownTopics(root)
	return root
}

// mayBeEmpty names the flags whose empty value means something.
var mayBeEmpty = []string{"note", "question", "digest-time"}

// refuseEmptyFlags keeps a script's unset variable from skipping a check, or from choosing a default.
func refuseEmptyFlags(cmd *cobra.Command, _ []string) (err error) {
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		list, isList := flag.Value.(pflag.SliceValue)
		if empty := strings.TrimSpace(flag.Value.String()) == "" || isList && len(list.GetSlice()) == 0; empty && !slices.Contains(mayBeEmpty, flag.Name) {
			err = domain.Refuse(domain.Invalid, "--%s is empty.", flag.Name).Then("Give it a value, or leave it out.")
		}
	})
	return err
}

// refuseUnknownTopics keeps chassis help NAME from succeeding when there is no such command.
func refuseUnknownTopics(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	if help, _, err := root.Find([]string{"help"}); err == nil {
		help.Args = func(_ *cobra.Command, args []string) error {
			found, rest, err := root.Find(args)
			if err == nil && len(rest) > 0 && found.HasSubCommands() {
				return domain.Refuse(domain.Invalid, "%s has no subcommand %s.", found.CommandPath(), rest[0]).Then("See %s --help.", found.CommandPath())
			}
			return err
		}
	}
}

// command makes a command whose arguments are the capital words of its usage.
func command(use, short string, run func(cmd *cobra.Command, args []string) error) *cobra.Command {
	var least, most int
	for _, word := range strings.Fields(use)[1:] {
		if most++; !strings.HasPrefix(word, "[") {
			least++
		}
	}
	return &cobra.Command{
		Use: use, Short: short, RunE: run,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) >= least && len(args) <= most {
				return nil
			}
			return domain.Refuse(domain.Invalid, "%s got %s.", cmd.CommandPath(), domain.Plural(len(args), "argument")).Then("Usage: %s", cmd.UseLine())
		},
	}
}

// family makes a command that only holds others.
func family(name, short string, members ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: short, RunE: func(cmd *cobra.Command, args []string) error {
		var names []string
		for _, member := range members {
			names = append(names, member.Name())
		}
		reason := cmd.CommandPath() + " needs a subcommand."
		if len(args) > 0 {
			reason = cmd.CommandPath() + " has no subcommand " + args[0] + "."
		}
		return domain.Refuse(domain.Invalid, "%s", reason).Then("Use one of: %s.", strings.Join(names, ", "))
	}}
	cmd.AddCommand(members...)
	return cmd
}
