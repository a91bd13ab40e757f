package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"chassis/domain"
	"chassis/runner"
	"chassis/runner/hook"
	"chassis/runner/operator"
)

// hookPatience is how long a hook keeps the user waiting for a Chassis that does not answer.
const hookPatience = 15 * time.Second

func (a *app) hookCommand() *cobra.Command {
	handler := func(name hook.Name, short string) *cobra.Command {
		// To a CLI, the exit status 2 of a refused flag or argument would mean "block". So none is refused.
		return &cobra.Command{Use: string(name), Short: short, DisableFlagParsing: true, RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 1 && (args[0] == "--help" || args[0] == "-h") {
				return cmd.Help()
			}
			return a.answerHook(cmd.Context(), name)
		}}
	}
	return family("hook", "Keep an agent CLI working on its run, instead of stopping or asking",
		a.installCommand(), a.uninstallCommand(),
		handler(hook.Stop, "Block the end of a turn while the conversation's run has work for it"),
		handler(hook.Ask, "Deny a question to the user that no escalation authorises"),
		handler(hook.Call, "Tell Chassis's MCP tools which conversation calls them"),
	)
}

// answerHook always prints a reply and succeeds. Whatever goes wrong, the user is warned and can work.
func (a *app) answerHook(ctx context.Context, name hook.Name) error {
	ctx, cancel := context.WithTimeout(ctx, hookPatience)
	defer cancel()
	unguarded := func(cause any) hook.Reply {
		return hook.Reply{Message: domain.OneLine(fmt.Sprintf("Chassis's %s hook let this pass unchecked, and no run has moved: %v", name, cause))}
	}
	replies := make(chan hook.Reply, 1)
	go func() {
		// This goroutine may outlast the patience, so it opens and closes for itself.
		own := &app{stdout: a.stderr, stderr: a.stderr}
		defer func() {
			if cause := recover(); cause != nil {
				replies <- unguarded(cause)
			}
		}()
		reply, err := own.replyTo(ctx, name)
		if own.close(); err != nil {
			reply = unguarded(err)
		}
		replies <- reply
	}()
	var reply hook.Reply
	select {
	case reply = <-replies:
	case <-ctx.Done():
		reply = unguarded("it got no answer in time")
	}
	_ = json.NewEncoder(a.stdout).Encode(reply) // a CLI that has gone needs no reply
	return nil
}

func (a *app) replyTo(ctx context.Context, name hook.Name) (hook.Reply, error) {
	ev, err := hook.Read(os.Stdin)
	if err != nil || ev.For() != name {
		return hook.Reply{}, err
	}
	marks, err := operatorMarks()
	if err != nil {
		return hook.Reply{}, err
	}
	if name == hook.Call {
		reply := ev.Stamped()
		// A server on standard input marks the conversation itself.
		if os.Getenv("CHASSIS_SERVER") != "" {
			err = marks.Set(ev.Conversation, "")
		}
		return reply, err
	}
	socket, marked, err := marks.Find(ev.Conversation)
	if !marked {
		return hook.Reply{}, err
	}
	judge, err := a.judge(ctx, socket)
	if err != nil {
		return hook.Reply{}, err
	}
	ruling, err := judge(ctx, name, ev.Attempt())
	// A question can come beside the call that starts a run, so only a stop proves that there is none.
	if err == nil && !ruling.Operating && name == hook.Stop {
		marks.Clear(ev.Conversation)
	}
	return ev.Ruled(ruling), err
}

// judge finds who rules: a server, the conversation's own chassis mcp, or else this process.
func (a *app) judge(ctx context.Context, socket string) (hook.Judge, error) {
	if throughServer() {
		server, err := newClient()
		if err != nil {
			return nil, err
		}
		return hook.Remote(server.HTTP, server.URL, os.Getenv("CHASSIS_TOKEN")), nil
	}
	if judge := hook.Dial(socket); judge != nil {
		return judge, nil
	}
	by, err := a.openAs(ctx, domain.Member)
	if err != nil {
		return nil, err
	}
	return judgeOf(a.desk(), by), nil
}

func judgeOf(desk *operator.Desk, by string) hook.Judge {
	return func(ctx context.Context, guard hook.Name, attempt operator.Attempt) (operator.Ruling, error) {
		caller := runner.Caller{Conversation: attempt.Conversation, By: by}
		if guard == hook.Stop {
			return desk.Stop(ctx, caller)
		}
		return desk.Ask(ctx, caller, attempt.Questions)
	}
}
