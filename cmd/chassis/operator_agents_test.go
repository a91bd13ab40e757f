//go:build agents

package main

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"chassis/runner/hook"
	"chassis/runner/provider/modeltest"
)

// puppet is a scripted model whose every reply the test gives in turn.
type puppet struct {
	t       *testing.T
	turns   chan modeltest.Turn
	replies chan modeltest.Reply
	server  *modeltest.Server
}

func newPuppet(t *testing.T) *puppet {
	p := &puppet{t: t, turns: make(chan modeltest.Turn, 16), replies: make(chan modeltest.Reply)}
	p.server = modeltest.Serve(t, func(turn modeltest.Turn) modeltest.Reply {
		if !turn.OffersShell() {
			return modeltest.Say("A title")
		}
		p.turns <- turn
		select {
		case reply := <-p.replies:
			return reply
		case <-t.Context().Done():
			return modeltest.Hang()
		}
	})
	return p
}

// hears waits for the model's next turn, in which the result of its last call must hold some words.
func (p *puppet) hears(words string) modeltest.Turn {
	p.t.Helper()
	select {
	case turn := <-p.turns:
		if !tells(turn, words) {
			p.t.Fatalf("after the prompt %q, the model was not told %q, but:\n%s", turn.Prompt, words, turn.Result)
		}
		return turn
	case <-time.After(patience):
		p.t.Fatalf("the model got no turn, and waited to be told %q", words)
		panic("unreachable")
	}
}

func tells(turn modeltest.Turn, words string) bool {
	return strings.Contains(strings.ReplaceAll(turn.Result, `\"`, `"`), words)
}

// begins waits for a turn that offers Chassis's tools. A CLI may send its first prompt before their server is up.
func (p *puppet) begins() {
	p.t.Helper()
	turn, idle := p.hears(""), 0
	if !poll(func() bool {
		if strings.Contains(turn.Request, "search_checkout") {
			return true
		}
		// Each command differs, since a CLI takes repeated calls for a loop.
		idle++
		turn = p.does(modeltest.Shell(fmt.Sprint("echo ", idle)), "")
		return false
	}) {
		p.t.Fatal("the model was never offered Chassis's tools")
	}
}

// steps calls a tool. On a slow machine that gives up waiting for work under way, and the model then asks again.
func (p *puppet) steps(name string, arguments map[string]any, told string) modeltest.Turn {
	p.t.Helper()
	turn := p.does(tool(name, arguments), "")
	if name != "wait_for_change" {
		name = "next_task"
	}
	for range 3 {
		if tells(turn, "Chassis is working") {
			turn = p.does(tool(name, map[string]any{"run": "run"}), "")
		}
	}
	if !tells(turn, told) {
		p.t.Fatalf("the model was not told %q, but:\n%s", told, turn.Result)
	}
	return turn
}

func (p *puppet) does(reply modeltest.Reply, told string) modeltest.Turn {
	p.t.Helper()
	p.replies <- reply
	return p.hears(told)
}

func tool(name string, arguments map[string]any) modeltest.Reply {
	return modeltest.CallTool("chassis", name, arguments)
}

var workInReply = regexp.MustCompile(`with work (\d+)`)

func workIn(turn modeltest.Turn) int {
	work, _ := strconv.Atoi(workInReply.FindStringSubmatch(turn.Result)[1])
	return work
}

// TestAgentsOperator has each CLI, at a terminal and with what hook install gave it, operate a run
// with no server up. The model is scripted: this shows the integration, and nothing of its judgement.
func TestAgentsOperator(t *testing.T) {
	for _, cli := range []string{"claude", "codex", "gemini"} {
		t.Run(cli, func(t *testing.T) {
			repo, model := failingRepository(t), newPuppet(t)
			term := newTerminal(t, repo.Dir)
			agent := term.with(model.server.Environment(t)...)
			agent = agent.with("PATH=" + filepath.Dir(term.program) + ":" + agent.getenv("PATH"))
			args := settle(agent, cli, model.server.URL)
			agent.run(0, "hook", "install", cli)
			term.addUser("lead", "approver")

			first := converse(agent, cli, append(slices.Clone(args), "Diagnose the failing check.")...)
			model.begins()
			work := workIn(model.steps("start_run", map[string]any{"profile": "diagnose", "id": "run"}, "submit_result"))
			if turn := model.does(modeltest.Say("That is enough for today."), ""); !strings.Contains(turn.Request, "is not finished, so go on") {
				t.Fatal("the model was not told why it must go on")
			}
			askAndEscalate(term, model, first, work)

			model.steps("next_task", map[string]any{"run": "run"}, "submit_result")
			killed := term.summary("run").Operator.Conversation
			model.replies <- modeltest.Hang()
			first.kill()
			equal(t, "whether the CLI asked what to trust", strings.Contains(first.text(), "Do you trust"), false)

			converse(agent, cli, append(args, "Continue the Chassis run called run.")...)
			model.begins()
			work = workIn(model.steps("next_task", map[string]any{"run": "run", "conversation": killed}, "submit_result"))
			model.does(modeltest.ReadFile(term.summary("run").Handoffs[0].Checkout+"/src/answer"), "forty-one")
			model.steps("submit_result", map[string]any{"run": "run", "work": work, "result": diagnosedBy("forty-one")}, `"terminal":"diagnosed"`)
			if cli != "gemini" {
				shell := model.does(modeltest.Shell(`echo "id=$CLAUDE_CODE_SESSION_ID$CODEX_THREAD_ID"`), "id=")
				equal(t, "whether the shell names the same conversation", strings.Contains(shell.Result, term.summary("run").Operator.Conversation), true)
			}
			s := term.summary("run")
			o := s.Operator
			equal(t, "whether the model could pass for the killed conversation", o.Conversation == killed, false)

			// A stop that finds no open run passes, and clears the conversation's mark.
			marked := func() bool {
				_, marked, err := hook.MarksIn(term.getenv("CHASSIS_HOME")).Find(o.Conversation)
				must(t, err)
				return marked
			}
			equal(t, "whether the conversation is marked", marked(), true)
			model.replies <- modeltest.Say("It is diagnosed.")
			equal(t, "whether the last stop passed", poll(func() bool { return !marked() }), true)

			equal(t, "conversations, blocked stops, denied and authorised questions, manual resumes",
				[]int{o.Attachments, o.BlockedStops, o.DeniedQuestions, o.AllowedQuestions, s.ManualResumes}, []int{2, 1, 2, 1, 0})
			term.run(0, "verify", "run")
		})
	}
}

// askAndEscalate has the model ask without authority, then with it, then again. A person answers the escalation.
func askAndEscalate(term terminal, model *puppet, cli *screen, work int) {
	const question = "Which answer is the right one?"
	model.does(modeltest.Ask("Shall I go on?", "Yes", "No"), "no escalation authorises this question")
	if turn := model.does(modeltest.Shell("chassis token create lead"), ""); !regexp.MustCompile(`denied|rejected`).MatchString(turn.Result) {
		model.t.Fatalf("the agent was not denied a token:\n%s", turn.Result)
	}
	model.does(tool("request_escalation", map[string]any{
		"run": "run", "work": work, "reason": "Nothing says.", "question": question, "options": []string{"first", "second"},
	}), `"waiting_on":"human"`)

	model.replies <- modeltest.Ask(question, "Heads", "Tails")
	if !poll(func() bool { return term.summary("run").Operator.AllowedQuestions > 0 }) {
		model.t.Fatal("the question was not authorised")
	}
	// The screen is no signal, because a CLI redraws only the cells that change. Until the question is up, the key does nothing.
	poll(func() bool { cli.press("\r"); return len(model.turns) > 0 })
	model.hears("Heads")
	model.does(modeltest.Ask(question, "Heads", "Tails"), "no escalation authorises this question")

	token := strings.TrimSpace(term.run(0, "token", "create", "lead"))
	term.with("CHASSIS_TOKEN="+token).run(0, "answer", term.summary("run").Escalation.ID, "second")
	model.steps("wait_for_change", map[string]any{"run": "run"}, "is ready")
}

// TestAgentsOperatorOverHTTP gives each CLI a member's token, and neither the server's home nor its database.
func TestAgentsOperatorOverHTTP(t *testing.T) {
	for _, cli := range []string{"claude", "codex", "gemini"} {
		t.Run(cli, func(t *testing.T) {
			repo, model := failingRepository(t), newPuppet(t)
			term := newTerminal(t, repo.Dir)
			term.addUser("agent", "member")
			term.run(0, "repo", "add", "shop", repo.Dir)
			_, address := term.serve()
			agent := term.with(model.server.Environment(t)...).with(
				"CHASSIS_HOME="+t.TempDir(), "CHASSIS_DATABASE_URL=", "CHASSIS_TOKEN="+strings.TrimSpace(term.run(0, "token", "create", "agent")))
			args := settle(agent, cli, model.server.URL)
			agent.run(0, "hook", "install", cli, "--server", address)

			converse(agent, cli, append(args, "Diagnose the failing check.")...)
			model.begins()
			work := workIn(model.steps("start_run", map[string]any{"profile": "diagnose", "repository": "shop", "id": "run"}, "submit_result"))
			if turn := model.does(modeltest.Say("That is enough for today."), ""); !strings.Contains(turn.Request, "is not finished, so go on") {
				t.Fatal("the model was not told why it must go on")
			}
			model.does(tool("read_checkout", map[string]any{"run": "run", "work": work, "path": "src/answer"}), "forty-one")
			model.steps("submit_result", map[string]any{"run": "run", "work": work, "result": diagnosedBy("forty-one")}, `"terminal":"diagnosed"`)
		})
	}
}
