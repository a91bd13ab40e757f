package profile

import (
	"cmp"
	"slices"

	"chassis/domain/document"
	"chassis/domain/expr"
)

var (
	stageKeys = []string{
		"id", "title", "phase", "gate", "run", "agent", "use", "with", "fork", "stages", "for_each",
		"needs", "skip", "at", "flaky", "timeout", "expires", "retries", "env", "artifacts", "require", "unverified", "poll", "next",
	}
	skipKeys        = []string{"when", "reason", "to"}
	forEachKeys     = []string{"in", "key", "parallel", "after", "paths", "halt_on_failure"}
	requirementKeys = []string{"check", "message"}

	// onlyFor holds the keys that suit only some kinds of stage.
	onlyFor = map[string][]Kind{
		"poll":       {KindUse},
		"with":       {KindUse},
		"at":         {KindRun, KindAgent, KindUse, KindGate},
		"flaky":      {KindRun, KindUse},
		"timeout":    {KindRun, KindAgent, KindUse, KindFork},
		"expires":    {KindFork},
		"retries":    {KindRun, KindAgent, KindFork, KindList},
		"env":        {KindRun, KindAgent, KindUse},
		"artifacts":  {KindRun, KindAgent},
		"require":    {KindRun, KindAgent, KindUse, KindGate},
		"unverified": {KindRun, KindUse, KindGate},
	}
	kindNames = map[Kind]string{
		KindRun: "a run stage", KindAgent: "an agent stage", KindUse: "an action",
		KindFork: "a fork", KindList: "a list of nested stages", KindGate: "a pure gate",
	}
)

func (p *parser) stages(l *level) []*Stage {
	stages := make([]*Stage, len(l.drafts))
	for i, d := range l.drafts {
		p.stage(d)
		stages[i] = d.stage
	}
	return stages
}

func (p *parser) stage(d *draft) {
	s, fields := d.stage, d.fields
	p.checkKeys(d)
	outer := expr.Scope{Stages: d.level.visible, Item: d.level.parent != nil}
	inner := expr.Scope{Stages: d.level.visible, Item: outer.Item || d.isList}

	s.Kind = d.kind
	s.Title, s.Phase = p.String(fields.Get("title"), "title"), p.String(fields.Get("phase"), "phase")
	s.Gate = cmp.Or(p.label(fields.Get("gate"), "gate"), s.ID)
	s.Retries = p.valueOr(fields.Get("retries"), "retries", outer, wholeShape(0, MaxRetries), int64(DefaultRetries))
	work := s
	if d.isList {
		s.Kind, s.ForEach = KindList, p.forEach(p.Need(fields, d.String(), "for_each", "{in: inputs.tasks}"), outer, inner)
		if d.inner != nil {
			s.Body = p.stages(d.inner)
		} else {
			work = &Stage{ID: s.ID, Kind: d.kind, Title: s.Title, Phase: s.Phase, Gate: s.Gate, Retries: s.Retries}
			s.Body = []*Stage{work}
		}
	}
	p.work(d, work, inner)
	for _, need := range p.Items(fields.Get("needs")) {
		if id := p.Filled(need, "What a stage needs"); id != "" && !slices.Contains(s.Needs, id) {
			s.Needs, d.needs = append(s.Needs, id), append(d.needs, need)
		}
	}
	s.Skip = p.skip(d, outer)
	p.next(d, work, outer)
	for _, outcome := range p.Items(fields.Get("unverified")) {
		work.Unverified = append(work.Unverified, p.Choice(outcome, "An unverified outcome", work.Outcomes()))
	}
	work.Reads = reads(work)
	s.Reads = expr.Uses{Stages: work.Reads}.With(expr.Uses{Stages: reads(s)}).Stages
}

func (p *parser) checkKeys(d *draft) {
	for _, entry := range d.fields.Entries {
		key := entry.Key.Text
		kinds, limited := onlyFor[key]
		if !limited || d.kind == "" || slices.Contains(kinds, d.kind) || key == "retries" && d.isList {
			continue
		}
		var names []string
		for _, kind := range kinds {
			names = append(names, kindNames[kind])
		}
		p.Problem(entry.Key, "%s has no effect on %s.", key, kindNames[d.kind]).Then("Remove it, or move it to %s.", document.Either(names))
	}
}

// work reads what the stage, or each of its items, does.
func (p *parser) work(d *draft, s *Stage, scope expr.Scope) {
	fields := d.fields
	s.AtBaseline = p.Choice(fields.Get("at"), "at", []string{"head", "baseline"}) == "baseline"
	s.Flaky = p.Bool(fields.Get("flaky"), "flaky", false)
	if slices.Contains(onlyFor["timeout"], d.kind) {
		s.Timeout = p.Duration(fields.Get("timeout"), "timeout", defaultTimeout)
	}
	s.Env = p.value(fields.Get("env"), "env", scope, envShape)
	for _, entry := range p.Entries(fields.Get("artifacts"), "artifacts") {
		s.Artifacts = append(s.Artifacts, Artifact{
			Name: p.name(entry.Key, "An artifact's name", word),
			Path: p.localPath(entry.Value, "An artifact's path", "the output folder"),
		})
	}
	for _, item := range p.Items(fields.Get("require")) {
		s.Require = append(s.Require, p.requirement(item, withResult(scope, s)))
	}
	switch d.kind {
	case KindRun:
		s.Run = p.value(fields.Get("run"), "run", scope, filledShape)
	case KindAgent:
		s.Agent = p.agent(fields.Get("agent"), scope)
	case KindUse:
		s.Use = p.use(d, scope)
		p.traitsAndPoll(d, s)
	case KindFork:
		s.Fork = p.fork(fields.Get("fork"), scope)
		if expires := fields.Get("expires"); expires != nil && fields.Get("fork").Get("expires") != nil {
			p.Problem(expires, "expires is set on both the stage and its fork.").Then("Remove one.")
		} else if expires != nil {
			s.Fork.Expires = p.Duration(expires, "expires", 0)
		}
	case KindGate:
		if len(s.Require) == 0 {
			p.Problem(d.at(), "%s does nothing.", d).Then("Give it run, agent, use, fork or stages, or a require to make it a pure gate.")
			d.kind = ""
		}
	}
	if s.AtBaseline && (s.Agent != nil && slices.Contains(s.Agent.Tools, ToolWrite) || s.Use != nil && s.Use.Action == combineAction) {
		p.Problem(fields.Get("at"), "%s makes commits, so it cannot be pinned to the baseline.", d).Then("Remove at: only work on the head may write.")
	}
}

func withResult(scope expr.Scope, s *Stage) expr.Scope {
	scope.Result = true
	for _, artifact := range s.Artifacts {
		scope.Artifacts = append(scope.Artifacts, artifact.Name)
	}
	return scope
}

func (p *parser) requirement(n *node, scope expr.Scope) Requirement {
	const what = "A requirement"
	// YAML reads an unquoted a ? b : c as a map, and expression then says to quote it.
	if !n.Is(document.Map) || n.Get("expr") != nil || len(n.Entries) == 1 && !word.pattern.MatchString(n.Entries[0].Key.Text) {
		return Requirement{Check: p.expression(n, what, scope, expr.Bool)}
	}
	fields := p.Fields(n, what, requirementKeys)
	return Requirement{
		Check:   p.expression(p.Need(fields, "This requirement", "check", "size(result.findings) > 0"), "check", scope, expr.Bool),
		Message: p.String(fields.Get("message"), "message"),
	}
}

func (p *parser) skip(d *draft, scope expr.Scope) *Skip {
	fields := p.Fields(d.fields.Get("skip"), "skip", skipKeys)
	if fields == nil {
		return nil
	}
	to := p.Need(fields, "skip", "to", "NEXT_STAGE")
	skip := &Skip{
		When:   p.expression(p.Need(fields, "skip", "when", `config.lint == ""`), "skip.when", scope, expr.Bool),
		Reason: p.String(fields.Get("reason"), "skip.reason"),
		To:     p.target(to, d.level),
	}
	if skip.Reason == "" && skip.When != nil {
		skip.Reason = skip.When.Source()
	}
	d.routes = append(d.routes, route{Edge: Edge{To: skip.To}, at: to})
	return skip
}

func (p *parser) forEach(n *node, outer, inner expr.Scope) *ForEach {
	fields := p.Fields(n, "for_each", forEachKeys)
	each := &ForEach{
		Key:      p.expression(fields.Get("key"), "for_each.key", inner, expr.String|expr.Number),
		After:    p.expression(fields.Get("after"), "for_each.after", inner, expr.List),
		Paths:    p.expression(fields.Get("paths"), "for_each.paths", inner, expr.List),
		Parallel: p.parallel(fields.Get("parallel"), outer),

		HaltOnFailure: p.value(fields.Get("halt_on_failure"), "for_each.halt_on_failure", outer, shape{want: expr.Bool}),
	}
	if in := p.Need(fields, "for_each", "in", "inputs.tasks"); !in.Is(document.Scalar) {
		each.In = p.value(in, "for_each.in", outer, shape{want: expr.List})
	} else if list := p.expression(in, "for_each.in", outer, expr.List); list != nil {
		each.In = expr.NewValue(list)
		if names := list.Uses().InputNames; len(names) == 1 && list.Source() == "inputs."+names[0] {
			each.Input = names[0]
		}
	}
	return each
}

// parallel reads how many items run at once. true leaves that to the limits of the run and the node.
func (p *parser) parallel(n *node, scope expr.Scope) *expr.Value {
	if n.Is(document.Scalar) {
		if on, ok := n.JSON().(bool); ok && on {
			return expr.NewValue(int64(MaxParallel))
		} else if ok {
			n = nil
		}
	}
	return p.valueOr(n, "for_each.parallel", scope, wholeShape(1, MaxParallel), int64(1))
}

// reads lists the other stages that a stage needs or that its expressions name.
func reads(s *Stage) []string {
	uses := expr.Uses{Stages: s.Needs}
	add := func(parts ...interface{ Uses() expr.Uses }) {
		for _, part := range parts {
			uses = uses.With(part.Uses())
		}
	}
	add(s.Retries, s.Env, s.Run)
	for _, requirement := range s.Require {
		add(requirement.Check)
	}
	for _, edge := range s.Next {
		add(edge.Items)
	}
	if s.Skip != nil {
		add(s.Skip.When)
	}
	if s.Agent != nil {
		add(s.Agent.Provider, s.Agent.Write, s.Agent.Context)
	}
	if s.Use != nil {
		add(s.Use.With)
	}
	if s.ForEach != nil {
		add(s.ForEach.In, s.ForEach.Key, s.ForEach.After, s.ForEach.Parallel, s.ForEach.Paths, s.ForEach.HaltOnFailure)
	}
	if s.Fork != nil {
		add(s.Fork.Asks, s.Fork.ExpiresAfter)
		for _, rule := range s.Fork.Rules {
			add(rule.When)
		}
		for _, option := range s.Fork.Options {
			add(option.Widens)
		}
	}
	return slices.DeleteFunc(uses.Stages, func(id string) bool { return id == s.ID })
}
