package main

import (
	"bytes"
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"chassis/domain"
	"chassis/domain/document"
	"chassis/domain/notice"
	"chassis/domain/queue"
	"chassis/domain/state"
	"chassis/storage"
)

// completionTime is the longest that a press of Tab waits for a database, a server or git.
const completionTime = 2 * time.Second

func (a *app) completionCommand() *cobra.Command {
	return command("completion SHELL", "Print the script that completes commands in bash, zsh or fish", func(cmd *cobra.Command, args []string) (err error) {
		var script bytes.Buffer
		switch root := cmd.Root(); args[0] {
		case "bash":
			err = root.GenBashCompletionV2(&script, true)
		case "zsh":
			err = root.GenZshCompletion(&script)
		case "fish":
			err = root.GenFishCompletion(&script, true)
		default:
			err = domain.Refuse(domain.Invalid, "Chassis has no completions for %q.", args[0]).Then("%s", document.Suggest(args[0], shells))
		}
		if err != nil {
			return err
		}
		if a.json {
			return a.printJSON(map[string]string{"shell": args[0], "script": script.String()})
		}
		_, err = script.WriteTo(a.stdout)
		return err
	})
}

var shells = []string{"bash", "zsh", "fish"}

// typing is a command line at the moment when Tab is pressed.
type typing struct {
	cmd  *cobra.Command
	args []string
	// word is the start of the word to complete.
	word string
}

// flag is the value of a flag, or "" if the command has none of that name.
func (t typing) flag(name string) string {
	if flag := t.cmd.Flags().Lookup(name); flag != nil {
		return flag.Value.String()
	}
	return ""
}

// arg is what was typed for a word of the command's usage, or "".
func (t typing) arg(word string) string {
	if i := slices.Index(usageWords(t.cmd), word); i >= 0 && i < len(t.args) {
		return t.args[i]
	}
	return ""
}

func usageWords(cmd *cobra.Command) []string {
	return strings.Fields(strings.NewReplacer("[", "", "]", "").Replace(cmd.Use))[1:]
}

// completer offers words, each with an optional tab and description. It reports no errors, since nobody could read them.
type completer struct {
	offer func(context.Context, typing) []string
	// otherwise is what the shell does when no word fits.
	otherwise cobra.ShellCompDirective
}

func offering(offer func(context.Context, typing) []string) completer {
	return completer{offer, cobra.ShellCompDirectiveNoFileComp}
}

func oneOf[T ~string](words ...T) completer {
	return offering(func(context.Context, typing) []string { return converted(words, func(w T) string { return string(w) }) })
}

var (
	noWords   = oneOf[string]()
	anyFile   = completer{noWords.offer, cobra.ShellCompDirectiveDefault}
	anyFolder = completer{noWords.offer, cobra.ShellCompDirectiveFilterDirs}
)

// completers is keyed by a flag or a word of a usage. The command, or its family, may come first, and the longest key wins.
func completers() map[string]completer {
	all, open, closed := runsThat(state.StatusRunning, state.StatusWaiting, state.StatusClosed), runsThat(state.StatusRunning, state.StatusWaiting), runsThat(state.StatusClosed)
	return map[string]completer{
		"RUN": all, "RUN|FILE": {all.offer, anyFile.otherwise},
		"resume RUN": open, "pause RUN": open, "cancel RUN": open, "note RUN": open, "submit RUN": open,
		"set RUN": open, "add RUN": open, "unblock RUN": open, "rerun RUN": closed, "continue RUN": closed,
		"ESCALATION": offering(openQuestions), "answer CHOICE": offering(questionChoices),
		"PROFILE": {profileNames, anyFile.otherwise}, "--profile": offering(profileNames), "--input": {inputNames, anyFile.otherwise},
		"--provider": offering(providerNames), "schedule --repo": stored(storage.RepositoryNames),
		"--gate": offering(gateNames), "--stage": offering(stageNames), "--ref": offering(refNames),
		"FILE": anyFile, "FOLDER": anyFolder, "URL|FOLDER": anyFolder, "RESULT": anyFile,
		"user NAME": stored(storage.UserNames), "token NAME": stored(storage.UserNames), "pair NAME": stored(storage.UserNames), "user add NAME": noWords,
		"channel NAME": stored(storage.ChannelNames), "repo NAME": stored(storage.RepositoryNames), "repo add NAME": noWords,
		"schedule NAME": stored(storage.ScheduleNames), "schedule add NAME": noWords, "switch on NAME": stored(storage.SwitchNames),
		"switch off NAME": oneOf(state.SwitchRules, state.SwitchOperator, state.SwitchDispatch, state.SwitchWork, state.SwitchFork, state.SwitchProvider),
		"ROLE":            oneOf(domain.Roles()...), "--role": oneOf(domain.Roles()...), "channel KIND": oneOf(notice.Services()...),
		"CLI":   oneOf("claude", "codex", "gemini"),
		"SHELL": oneOf(shells...), "report --format": oneOf("markdown", "sarif", "json"), "profile --format": oneOf("svg", "mermaid"),
		"list --status": oneOf(state.StatusRunning, state.StatusWaiting, state.StatusClosed), "tasks --status": oneOf(queue.Statuses()...),
	}
}

// addCompletions gives a command, and those below it, the completers of their arguments and flags.
func addCompletions(cmd *cobra.Command, table map[string]completer) {
	find := func(word string, otherwise completer) completer {
		for path := strings.Fields(cmd.CommandPath())[1:]; ; path = path[:len(path)-1] {
			if c, ok := table[strings.Join(append(slices.Clone(path), word), " ")]; ok {
				return c
			} else if len(path) == 0 {
				return otherwise
			}
		}
	}
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, word string) ([]string, cobra.ShellCompDirective) {
		if words := usageWords(cmd); len(args) < len(words) {
			return find(words[len(args)], noWords).complete(cmd, args, word)
		}
		return nil, noWords.otherwise
	}
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		placeholder, _ := pflag.UnquoteUsage(flag)
		byPlaceholder := map[string]completer{"file": anyFile, "folder": anyFolder, "command": anyFile}[strings.ToLower(placeholder)]
		if byPlaceholder.offer == nil {
			byPlaceholder = noWords
		}
		if placeholder != "" {
			_ = cmd.RegisterFlagCompletionFunc(flag.Name, find("--"+flag.Name, byPlaceholder).complete) // a flag's own completer stays
		}
	})
	for _, member := range cmd.Commands() {
		addCompletions(member, table)
	}
}

// plainWord matches what means nothing to a shell. Names come from repositories and servers, and others are left out.
var plainWord = regexp.MustCompile(`^[\w.][\w.:/@=+-]*$`)

func (c completer) complete(cmd *cobra.Command, args []string, word string) ([]string, cobra.ShellCompDirective) {
	ctx, cancel := context.WithTimeout(cmd.Context(), completionTime)
	defer cancel()
	var fitting []string
	directive := cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	for _, offered := range c.offer(ctx, typing{cmd, args, word}) {
		name, description, _ := strings.Cut(offered, "\t")
		if !strings.HasPrefix(name, word) || !plainWord.MatchString(name) {
			continue
		}
		if strings.HasSuffix(name, "=") || strings.HasSuffix(name, ":") {
			directive |= cobra.ShellCompDirectiveNoSpace
		}
		fitting = append(fitting, strings.TrimSpace(name+"\t"+domain.Clip(domain.OneLine(strings.Join(strings.Fields(description), " ")), 80)))
	}
	if len(fitting) == 0 {
		return nil, c.otherwise
	}
	return fitting, directive
}
