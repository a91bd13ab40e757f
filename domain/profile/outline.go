package profile

import (
	"slices"

	"chassis/domain/document"
)

// draft is a stage as it was written.
type draft struct {
	stage  *Stage
	fields *node
	// kind is the kind of the work, which on a repeated stage is not the stage's own. It is "" when unclear.
	kind   Kind
	isList bool
	level  *level
	// inner holds the nested stages.
	inner  *level
	routes []route
	needs  []*node
}

// level is a set of siblings.
type level struct {
	drafts []*draft
	parent *draft
	depth  int
	// visible holds the ids of this level and of those around it.
	visible []string
	graph   graph
}

// at is where to report a problem with the whole stage.
func (d *draft) at() *node {
	if id := d.fields.Get("id"); id != nil {
		return id
	}
	return d.fields
}

func (d *draft) String() string { return "The stage " + document.Quote(d.stage.ID) }

// outline finds the id and kind of every stage, since any may be named before it is declared.
func (p *parser) outline(n *node, parent *draft) *level {
	l := &level{parent: parent}
	if parent != nil {
		l.depth, l.visible = parent.level.depth+1, slices.Clone(parent.level.visible)
	}
	if n == nil {
		return l
	}
	if len(n.Items) == 0 {
		p.Problem(n, "stages must be a list of at least one stage.").Then("Start each stage with a dash: - id: NAME")
	}
	for _, item := range n.Items {
		if len(p.drafts) == maxStages {
			p.Problem(item, "The profile has more than %d stages.", maxStages).Then("Repeat stages with for_each.")
			break
		}
		fields := p.Fields(item, "A stage", stageKeys)
		if fields.Is(document.Broken) {
			continue
		}
		d := &draft{stage: &Stage{Index: len(l.drafts)}, fields: fields, level: l}
		d.isList = fields.Get("for_each") != nil || fields.Get("stages") != nil
		p.identify(d)
		d.kind = p.kind(d)
		p.drafts, l.drafts, l.visible = append(p.drafts, d), append(l.drafts, d), append(l.visible, d.stage.ID)
	}
	for _, d := range l.drafts {
		if d.isList && l.depth == maxListDepth {
			p.Problem(d.at(), "Lists nest more than %d deep.", maxListDepth).Then("Flatten them into one list.")
		}
		if nested := d.fields.Get("stages"); nested != nil {
			d.inner = p.outline(nested, d)
		}
	}
	return l
}

func (p *parser) identify(d *draft) {
	id := p.name(p.Need(d.fields, "This stage", "id", "build"), "A stage's id", stageID)
	d.stage.ID = id
	switch first := p.byID[id]; {
	case id == "":
	case first != nil:
		p.Problem(d.at(), "The id %s is already used on line %d.", document.Quote(id), first.at().Line).
			Then("Rename one: ids are unique across the whole profile.")
	default:
		if p.profile.IsTerminal(id) || isBuiltInTarget(id) {
			p.Problem(d.at(), "The id %s is also the name of a terminal or of an item's end.", document.Quote(id)).Then("Rename the stage.")
		}
		p.byID[id], p.profile.byID[id] = d, d.stage
	}
}

func (p *parser) kind(d *draft) Kind {
	kinds := map[string]Kind{"run": KindRun, "agent": KindAgent, "use": KindUse, "fork": KindFork, "stages": KindList}
	kind, first := KindGate, ""
	for _, entry := range d.fields.Entries {
		named, ok := kinds[entry.Key.Text]
		switch {
		case ok && first != "":
			p.Problem(entry.Key, "%s has both %s and %s.", d, first, entry.Key.Text).Then("Split it: a stage does one thing.")
			kind = ""
		case ok:
			kind, first = named, entry.Key.Text
		}
	}
	return kind
}

// inOrder lists the stages of a level, each followed by those nested in it.
func (l *level) inOrder() []*draft {
	var all []*draft
	for _, d := range l.drafts {
		if all = append(all, d); d.inner != nil {
			all = append(all, d.inner.inOrder()...)
		}
	}
	return all
}
