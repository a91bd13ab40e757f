//go:build agents

package main

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"chassis/runner/latchtest"
	"chassis/runner/provider/modeltest"
)

var (
	outInPrompt      = regexp.MustCompile(`JSON object to (\S+)/result\.json`)
	checkoutInPrompt = regexp.MustCompile(`Your checkout is (\S+), at commit`)
)

// shopModel is a scripted model that knows only what each prompt tells it. It reports
// a fix that it has not made, and after the refusal mends the shop, asking for scope if it must.
func shopModel(t *testing.T, first modeltest.Reply) *modeltest.Server {
	return modeltest.Serve(t, func(turn modeltest.Turn) modeltest.Reply {
		out, checkout := outInPrompt.FindStringSubmatch(turn.Prompt), checkoutInPrompt.FindStringSubmatch(turn.Prompt)
		if out == nil || checkout == nil {
			t.Errorf("the prompt does not say where to work:\n%s", turn.Prompt)
			return modeltest.Say("Where?")
		}
		result := func(content string) modeltest.Reply { return modeltest.WriteFile(out[1]+"/result.json", content+"\n") }
		report := []modeltest.Reply{
			modeltest.WriteFile(out[1]+"/report.json", `{"changes": [{"path": "billing/tax.sh", "summary": "Round to the nearest cent."}]}`+"\n"),
			result(`{"outcome": "done", "change_count": 1}`),
		}
		var work []modeltest.Reply
		switch {
		case !strings.Contains(turn.Prompt, "git shows that nothing was changed"):
			work = report
		case !strings.Contains(turn.Prompt, "`billing/**`"):
			work = append(work, result(`{"outcome": "needs_scope", "paths": ["billing/**"], "reason": "billing/tax.sh rounds down."}`))
		default:
			work = append([]modeltest.Reply{
				modeltest.ReadFile(checkout[1] + "/billing/tax.sh"),
				modeltest.Shell(`echo 'tax() { echo $((($1 * 19 + 50) / 100)); }' > billing/tax.sh`),
			}, report...)
		}
		return modeltest.Steps(slices.Concat([]modeltest.Reply{first}, work, []modeltest.Reply{modeltest.Say("Finished.")})...)(turn)
	})
}

// TestAgentsStory tells the story with the real Claude Code. It shows the integration, and nothing of a model's judgement.
func TestAgentsStory(t *testing.T) {
	t.Parallel()
	s := story(t, func(term terminal, latch latchtest.Latch) (terminal, []string) {
		model := shopModel(t, modeltest.Shell(latch.Wait()))
		return term.with(model.Environment(t)...), []string{"--provider", "claude"}
	})
	if s.Scripted || s.Cost.USD == nil || *s.Cost.USD <= 0 || s.Cost.Unknown != 1 {
		t.Errorf("want the cost of three dispatches, and the killed one's unknown: %+v", s)
	}
}

func TestAgentsMend(t *testing.T) {
	t.Parallel()
	for _, cli := range modeltest.CLIs() {
		t.Run(cli, func(t *testing.T) {
			t.Parallel()
			shop, model := newShop(t), shopModel(t, modeltest.Shell("sh tests/total_test.sh"))
			term := newTerminal(t, shop.Dir).with(model.Environment(t)...)
			printed := term.run(0, "run", "mend", "--id", "run", "--input", "write=billing/**", "--provider", cli+":"+modeltest.Model(cli))
			wantMended(t, shop, "chassis/run")
			term.run(0, "verify", "run")

			turns := model.Turns()
			if !strings.Contains(turns[1].Result, "FAIL  total") {
				t.Errorf("the shell's output was %q", turns[1].Result)
			}
			equal(t, "earlier prompts in the retry's conversation", len(turns[len(turns)-1].Earlier), 1)
			equal(t, "resumed dispatches", strings.Count(term.run(0, "log", "run", "--json"), `"resumed":true`), 1)
			s := term.summary("run")
			equal(t, "dispatches", s.Dispatches, 2)
			equal(t, "unconfined", s.Unconfined, false)
			equal(t, "tokens", s.Cost.Tokens, len(turns)*(modeltest.InputTokens+modeltest.CachedTokens+modeltest.OutputTokens))
			priced := cli == "claude" || cli == "opencode"
			equal(t, "whether the cost is known", []bool{s.Cost.USD != nil && *s.Cost.USD > 0, s.Cost.Unknown == 0}, []bool{priced, priced})
			if line := fmt.Sprintf("2, cost %s, %d tokens", s.Cost, s.Cost.Tokens); !strings.Contains(printed, line) {
				t.Errorf("the report lacks %q", line)
			}
		})
	}
}
