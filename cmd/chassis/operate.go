package main

import (
	"context"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"chassis/domain"
	"chassis/runner"
	"chassis/runner/hook"
	"chassis/runner/operator"
	"chassis/runner/perform"
)

// ownConversation is the conversation that this command runs in, if any. What the CLI says comes first.
func ownConversation() runner.Caller {
	if id := os.Getenv("CLAUDE_CODE_SESSION_ID"); id != "" {
		return runner.Caller{Conversation: id, Client: "claude-code"}
	}
	if id := os.Getenv("CODEX_THREAD_ID"); id != "" {
		return runner.Caller{Conversation: id, Client: "codex"}
	}
	return runner.Caller{Conversation: os.Getenv("CHASSIS_CONVERSATION"), Client: "a shell"}
}

func operatorMarks() (hook.Marks, error) {
	dir, err := home()
	return hook.MarksIn(dir), err
}

// markOperator puts a conversation under the hooks' eye.
func markOperator(conversation, socket string) error {
	marks, err := operatorMarks()
	if err != nil {
		return err
	}
	return marks.Set(conversation, socket)
}

// desk is that of a process which ends with its one step.
func (a *app) desk() *operator.Desk {
	desk := operator.New(operator.Options{
		DB: a.db, Runner: a.runner, Until: runner.Waiting,
		Base: func(ctx context.Context, _ bool) string { return a.baseURL(ctx) },
	})
	a.atClose(desk.Close)
	return desk
}

// operating is one command of a conversation's.
type operating struct {
	*operator.Desk
	caller runner.Caller
	args   []string
	// work is the second argument, where that is a task's number.
	work int
}

func (a *app) step(use, short string, do func(context.Context, operating) (operator.Briefing, error)) *cobra.Command {
	return command(use, short, func(cmd *cobra.Command, args []string) (err error) {
		o := operating{caller: ownConversation(), args: args}
		if o.caller.Conversation == "" {
			return domain.Refuse(domain.Invalid, "Nothing says which conversation this is.").Then("Set CHASSIS_CONVERSATION to a name for it.")
		}
		if strings.Contains(use, "WORK") {
			if o.work, err = strconv.Atoi(args[1]); err != nil || o.work < 1 {
				return domain.Refuse(domain.Invalid, "%q is not a task's number.", args[1]).Then("chassis operate next %s gives it.", args[0])
			}
		}
		if err := o.caller.Check(); err != nil {
			return err
		}
		if o.caller.By, err = a.openAs(cmd.Context(), domain.Member); err == nil {
			err = markOperator(o.caller.Conversation, "")
		}
		if err != nil {
			return err
		}
		o.Desk = a.desk()
		b, err := do(cmd.Context(), o)
		if err != nil {
			return err
		}
		return a.printBriefing(b)
	})
}

func (a *app) operateCommand() *cobra.Command {
	next := a.step("next RUN", "Take the run over, and claim its next task", func(ctx context.Context, o operating) (operator.Briefing, error) {
		return o.Next(ctx, o.caller, o.args[0])
	})
	submit := a.step("submit RUN WORK [RESULT]", "Submit a task: its checkout, its output folder, and the result as JSON unless that has it",
		func(ctx context.Context, o operating) (operator.Briefing, error) {
			var contents perform.Contents
			if len(o.args) > 2 {
				contents.Result = []byte(o.args[2])
			}
			return o.Submit(ctx, o.caller, o.args[0], o.work, contents)
		})
	resolve := a.step("resolve RUN WORK CHOICE REASON", "Settle an elevated fork", func(ctx context.Context, o operating) (operator.Briefing, error) {
		return o.Resolve(ctx, o.caller, o.args[0], o.work, o.args[2], o.args[3])
	})
	var request operator.Request
	escalate := a.step("escalate RUN WORK REASON", "Have a person asked", func(ctx context.Context, o operating) (operator.Briefing, error) {
		request.Reason = o.args[2]
		return o.Escalate(ctx, o.caller, o.args[0], o.work, request)
	})
	escalate.Flags().StringArrayVar(&request.Paths, "path", nil, "a `pattern` beyond the bounds that the task needs")
	escalate.Flags().StringVar(&request.Question, "question", "", "a `text` that says what is unclear in the requirement")
	escalate.Flags().StringArrayVar(&request.Options, "option", nil, "one `answer` to the question")
	var (
		after   int64
		timeout time.Duration
	)
	wait := a.step("wait RUN", "Wait until the run has a task, closes, or comes to wait for something else", func(ctx context.Context, o operating) (operator.Briefing, error) {
		return o.Wait(ctx, o.caller, o.args[0], after, timeout)
	})
	wait.Flags().Int64Var(&after, "after", 0, "the `seq` of the last reply")
	wait.Flags().DurationVar(&timeout, "timeout", 0, "the longest `time` to wait, as 90s or 5m (default for ever)")
	return family("operate", "Take the steps of the MCP tools from a shell", a.operateStartCommand(), next, submit, resolve, escalate, wait, a.evidenceCommand())
}

func (a *app) operateStartCommand() *cobra.Command {
	var (
		start  operator.Start
		inputs []string
	)
	cmd := a.step("start PROFILE", "Start a run that this conversation operates", func(ctx context.Context, o operating) (_ operator.Briefing, err error) {
		start.Profile = o.args[0]
		if start.Inputs, err = readInputs(inputs); err != nil {
			return operator.Briefing{}, err
		}
		return o.Start(ctx, o.caller, start)
	})
	flags := cmd.Flags()
	flags.StringVar(&start.Repository, "repo", ".", "the repository's `folder`")
	flags.StringVar(&start.Ref, "ref", "", "the `commit` to start from (default HEAD)")
	flags.StringVar(&start.ID, "id", "", "the run's `id`; the same one again attaches to that run")
	flags.StringArrayVar(&inputs, "input", nil, "an input, as `NAME=VALUE` or NAME=@FILE")
	flags.BoolVar(&start.IncludeUncommitted, "include-uncommitted", false, "start from the working folder as it is")
	return cmd
}

func (a *app) evidenceCommand() *cobra.Command {
	var offset int64
	cmd := command("evidence RUN DIGEST", "Print evidence, whose digest chassis log --json gives", a.opened(func(cmd *cobra.Command, args []string) error {
		excerpt, err := a.desk().Evidence(cmd.Context(), args[0], domain.Digest(args[1]), offset)
		if err != nil {
			return err
		}
		if a.json {
			return a.printJSON(excerpt)
		}
		a.sayLines(excerpt.Text)
		if excerpt.More > 0 {
			a.say("(There is more, from --offset %d.)", excerpt.More)
		}
		return nil
	}))
	cmd.Flags().Int64Var(&offset, "offset", 0, "the `byte` to start at")
	return cmd
}

func (a *app) sayLines(text string) {
	for line := range strings.Lines(text) {
		a.say("%s", strings.TrimSuffix(line, "\n"))
	}
}

// asCommands rewords advice that names the MCP tools.
var asCommands = strings.NewReplacer(
	"next_task", "chassis operate next", "submit_result", "chassis operate submit", "resolve_fork", "chassis operate resolve",
	"request_escalation", "chassis operate escalate", "wait_for_change", "chassis operate wait",
)

// printBriefing ends with status 1 after a refused submission, or at a terminal that is no success.
func (a *app) printBriefing(b operator.Briefing) error {
	b.Next = asCommands.Replace(b.Next)
	if b.Task != nil && !a.json {
		a.sayLines(b.Task.Instructions + "\n")
	}
	if b.Submission != "" {
		a.say("The submission was %s. %s", b.Submission, strings.Join(b.Refusals, " "))
	}
	for _, e := range b.Escalations {
		a.say("%s asks: %s (%s) %s", e.ID, e.Question, strings.Join(e.Choices, ", "), e.URL)
	}
	if err := a.result(b, "Run %s: %s %s", b.Run, strings.Join(append([]string{b.Standing}, b.Reasons...), " "), b.Next); err != nil {
		return err
	}
	if len(b.Refusals) > 0 || b.Success != nil && !*b.Success {
		return exitStatus(exitNo)
	}
	return nil
}
