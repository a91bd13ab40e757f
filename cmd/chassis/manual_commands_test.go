package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"mvdan.cc/sh/v3/syntax"
)

// commandTree is made afresh for each command line, since parsing one sets its flags.
func commandTree() *cobra.Command { return (&app{stdout: io.Discard, stderr: io.Discard}).root() }

// checkShell parses a script, and each command in it that is the project's own. It runs nothing.
func checkShell(script string) error {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return err
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Assign:
			if node.Name != nil {
				err = errors.Join(err, checkVariable(node.Name.Value))
			}
		case *syntax.CallExpr:
			var words []string
			for _, word := range node.Args {
				words = append(words, unquoted(word.Parts))
			}
			err = errors.Join(err, checkCall(words))
		}
		return true
	})
	return err
}

func unquoted(parts []syntax.WordPart) (word string) {
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			word += part.Value
		case *syntax.SglQuoted:
			word += part.Value
		case *syntax.DblQuoted:
			word += unquoted(part.Parts)
		default:
			word += "VALUE"
		}
	}
	return word
}

func checkVariable(name string) error {
	ours := strings.HasPrefix(name, "CHASSIS_") && !strings.HasPrefix(name, "CHASSIS_TEST_")
	if ours && !slices.Contains(strings.Fields(commandTree().Long), name) {
		return fmt.Errorf("chassis --help does not know %s", name)
	}
	return nil
}

// wrappers are the programs whose last words are another command.
var wrappers = []string{"caffeinate", "systemd-inhibit", "systemd-run", "docker"}

func checkCall(words []string) error {
	switch {
	case len(words) == 0:
		return nil
	case words[0] == "chassis":
		return checkChassis(words[1:], false)
	case words[0] == "make":
		return checkMake(words[1:])
	case words[0] == "go":
		return checkGo(words[1:])
	case strings.HasPrefix(words[0], "scripts/"):
		_, err := os.Stat(filepath.Join(projectRoot, words[0]))
		return err
	case slices.Contains(wrappers, words[0]):
		// The name is also an account's and a container's. The program's comes last, and has words after it.
		for i := len(words) - 2; i > 0; i-- {
			if words[i] == "chassis" {
				return checkCall(words[i:])
			}
		}
	}
	return nil
}

// checkChassis parses arguments as the program does. A mention, as in a sentence, may stop short, and has placeholders for values.
func checkChassis(args []string, mention bool) error {
	cmd, args, err := commandTree().Find(args)
	if err != nil {
		return err
	}
	cmd.InitDefaultHelpFlag()
	flags := cmd.Flags()
	flags.AddFlagSet(cmd.InheritedFlags())
	if mention {
		err = flags.ParseAll(args, func(*pflag.Flag, string) error { return nil })
		if _, short := errors.AsType[*pflag.ValueRequiredError](err); short {
			err = nil
		}
	} else {
		err = errors.Join(flags.Parse(args), cmd.ValidateFlagGroups())
	}
	switch args = flags.Args(); {
	case err != nil:
		return fmt.Errorf("%s: %w", cmd.CommandPath(), err)
	case cmd.HasAvailableSubCommands() && len(args) > 0 && (!mention || args[0] != strings.ToUpper(args[0])):
		return fmt.Errorf("%s has no subcommand %s", cmd.CommandPath(), args[0])
	case cmd.HasAvailableSubCommands() && cmd.HasParent() && !mention:
		return fmt.Errorf("%s needs a subcommand", cmd.CommandPath())
	case mention && len(args) <= len(usageWords(cmd)):
		return nil
	}
	return cmd.ValidateArgs(args)
}

var (
	// usageLine is a command in a sentence or a table, which may leave the program's name out.
	usageLine = regexp.MustCompile(`^(chassis )?([a-z]+|--[a-z]+)( [^<>]*)?`)
	// optionalValue is the end of --flag[=false].
	optionalValue = regexp.MustCompile(`\[=\w+\]`)
)

// checkSpan checks inline code that names a command. It takes [optional] words as given, and tries each of a|b.
func checkSpan(span excerpt) error {
	if strings.HasPrefix(span.text, "make ") || strings.HasPrefix(span.text, "go test ./cmd/") {
		return checkShell(span.text)
	}
	match := usageLine.FindStringSubmatch(span.text)
	if match == nil {
		return nil
	}
	// A family takes no flag, so node --test is another program's.
	named := func(cmd *cobra.Command) bool {
		return cmd.Name() == match[2] && (!cmd.HasAvailableSubCommands() || !strings.HasPrefix(match[3], " -"))
	}
	if match[1] == "" && (match[3] == "" || !slices.ContainsFunc(commandTree().Commands(), named)) {
		return nil
	}
	usage := strings.NewReplacer("[", "", "]", "").Replace(optionalValue.ReplaceAllString(match[2]+match[3], ""))
	return checkEachChoice(strings.Fields(usage))
}

func checkEachChoice(words []string) error {
	i := slices.IndexFunc(words, func(word string) bool { return strings.Contains(word, "|") })
	if i < 0 {
		return checkChassis(words, true)
	}
	for choice := range strings.SplitSeq(words[i], "|") {
		if err := checkEachChoice(slices.Concat(words[:i], []string{choice}, words[i+1:])); err != nil {
			return err
		}
	}
	return nil
}

func checkMake(args []string) error {
	makefile, err := os.ReadFile(projectRoot + "/Makefile")
	for _, arg := range args {
		if name, _, assigns := strings.Cut(arg, "="); assigns && !strings.Contains(string(makefile), "$("+name+")") {
			err = errors.Join(err, fmt.Errorf("the Makefile does not read %s", name))
		} else if !assigns && !regexp.MustCompile(`(?m)^([\w-]+ )*`+regexp.QuoteMeta(arg)+`( [\w-]+)*:`).Match(makefile) {
			err = errors.Join(err, fmt.Errorf("the Makefile has no target %s", arg))
		}
	}
	return err
}

var testName = regexp.MustCompile(`(?m)^func ((?:Test|Benchmark)\w+)`)

// checkGo wants the package to exist, and to have a test for each pattern.
func checkGo(args []string) error {
	if len(args) < 2 || !strings.HasPrefix(args[1], "./") || strings.HasSuffix(args[1], "...") {
		return nil
	}
	dir := filepath.Join(projectRoot, args[1])
	files, err := os.ReadDir(dir)
	var tests []string
	for _, file := range files {
		if strings.HasSuffix(file.Name(), "_test.go") {
			source, unread := os.ReadFile(filepath.Join(dir, file.Name()))
			err = errors.Join(err, unread)
			for _, match := range testName.FindAllSubmatch(source, -1) {
				tests = append(tests, string(match[1]))
			}
		}
	}
	for i, arg := range args[1:] {
		if (args[i] == "-run" || args[i] == "-bench") && arg != "^$" {
			top, _, _ := strings.Cut(arg, "/")
			if pattern, bad := regexp.Compile(top); bad != nil || !slices.ContainsFunc(tests, pattern.MatchString) {
				err = errors.Join(err, fmt.Errorf("no test in %s matches %s", args[1], arg))
			}
		}
	}
	return err
}
