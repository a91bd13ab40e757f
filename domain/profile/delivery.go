package profile

import (
	"slices"
	"time"

	"chassis/domain/document"
	"chassis/domain/expr"
)

// The actions by which a run's delivery is known, whatever its profile is called.
const (
	ContractRead  = "contract_read"
	ContractAdmit = "contract_admit"
	ContractDraft = "contract_draft"
	Candidate     = "candidate"
	Verify        = "verify"
	Rebase        = "rebase"
	Push          = "push"
	PushBranch    = "push_branch"
	ReadBack      = "read_back"
	Installed     = "installed"
	IssueCreate   = "issue_create"
	IssueClose    = "issue_close"
	PullOpen      = "pull_open"
)

// Traits is what the reducer must know about an action.
type Traits struct {
	// Adapter is the role that performs an action which writes outside Chassis.
	Adapter string
	// Moves is the outcome with which the action moves the head to the commit that it reports.
	Moves string
	// Facts names the members of its result that the state keeps.
	Facts []string
	// Whole says that it concerns the run as a whole, and so cannot be in a list.
	Whole bool
}

var traits = map[string]Traits{
	ContractRead: {Whole: true, Facts: []string{"ref", "version", "delivery", "title"}},
	Verify:       {Facts: []string{"commit"}},
	Rebase:       {Whole: true, Moves: "rebased", Facts: []string{"onto"}},
	Push:         {Whole: true, Adapter: "delivery_adapter", Facts: []string{"branch", "reason"}},
	PushBranch:   {Whole: true, Adapter: "delivery_adapter", Facts: []string{"branch", "reason"}},
	PullOpen:     {Whole: true, Adapter: "pull_request_adapter", Facts: []string{"url", "reason"}},
	ReadBack:     {Whole: true, Facts: []string{"branch", "tip", "commit"}},
	Installed:    {Whole: true, Facts: []string{"running"}},
	IssueCreate:  {Adapter: "architect_adapter"},
	IssueClose:   {Whole: true, Adapter: "closure_adapter", Facts: []string{"reason"}},
}

// Poll repeats an action, with back-off, for as long as it has one outcome.
type Poll struct {
	While string
	// Every is the first wait. Each is half as long again as the one before, up to UpTo.
	Every, UpTo time.Duration
}

var pollKeys = []string{"while", "every", "up_to"}

// traitsAndPoll completes an action's stage.
func (p *parser) traitsAndPoll(d *draft, s *Stage) {
	use := s.Use
	use.Traits = traits[use.Action]
	if use.Whole && (d.isList || d.level.parent != nil) {
		p.Problem(d.fields.Get("use"), "%s concerns the whole run, so it cannot be in a list.", use.Action).Then("Move it to the top level.")
	}
	if s.AtBaseline && (use.Moves != "" || use.Whole && use.Action != ContractRead) {
		p.Problem(d.fields.Get("at"), "%s works on the head, so it cannot be pinned to the baseline.", use.Action).Then("Remove at.")
	}
	fields := p.Fields(d.fields.Get("poll"), "poll", pollKeys)
	if fields == nil {
		return
	}
	use.Poll = &Poll{
		While: p.Choice(p.Need(fields, "poll", "while", "open"), "poll.while, which names an outcome,", actions[use.Action].outcomes),
		Every: p.Duration(fields.Get("every"), "poll.every", 30*time.Second),
	}
	use.Poll.UpTo = max(p.Duration(fields.Get("up_to"), "poll.up_to", 15*time.Minute), use.Poll.Every)
	switch {
	case actions[use.Action].writes:
		p.Problem(fields, "%s writes, so it cannot be polled.", use.Action).Then("Poll an action that only reads.")
	case d.fields.Get("next").Get(use.Poll.While) != nil:
		p.Problem(fields, "The outcome %s is both polled and routed.", use.Poll.While).Then("Remove it from next: the stage waits while it lasts.")
	}
}

// checkCertifiers keeps whoever writes from certifying.
func (p *parser) checkCertifiers() {
	workOf := func(d *draft) *Stage {
		if d.stage.Repeated() {
			return d.stage.Body[0]
		}
		return d.stage
	}
	for _, d := range p.drafts {
		s := workOf(d)
		if s.Agent == nil || s.Agent.Certifies == "" {
			continue
		}
		at := d.fields.Get("agent").Get("certifies")
		p.Choice(at, "agent.certifies, which names an outcome,", s.Outcomes())
		if slices.ContainsFunc(p.drafts, func(other *draft) bool {
			agent := workOf(other).Agent
			return agent != nil && agent.Role == s.Agent.Role && slices.Contains(agent.Tools, ToolWrite)
		}) {
			p.Problem(at, "The role %s writes, so it cannot certify.", document.Quote(s.Agent.Role)).
				Then("Give this stage a role of its own, such as auditor, and no write tool.")
		}
	}
}

// computed reads a fork's key that may be {expr: CEL}. It is nil when the key is written out.
func (p *parser) computed(n *node, what string, scope expr.Scope) *expr.Value {
	if n.Get("expr") == nil {
		return nil
	}
	return p.value(n, what, scope, filledShape)
}
