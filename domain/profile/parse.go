package profile

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"chassis/domain/document"
	"chassis/domain/expr"
)

// Defaults and limits.
const (
	DefaultRetries = 2
	MaxRetries     = 20
	MaxParallel    = 64
	MaxRecap       = 20

	defaultTimeout        = 30 * time.Minute
	defaultScopeQuestions = 3
	defaultWatchMax       = 3
	maxPasses             = 10_000
	maxStages             = 1000
	maxListDepth          = 4
	maxLabel              = 100
)

var (
	profileKeys = []string{
		"version", "name", "description", "inputs", "authority", "terminals", "stages",
		"control", "scope_questions", "expires", "exclusive", "watch", "from",
	}
	watchKeys = []string{"stage", "to", "max"}
)

type node = document.Node

// parser builds a profile and goes on after each problem. What it builds is used only if it met none.
type parser struct {
	document.Reader
	source    Source
	read      func(relative string) ([]byte, error)
	fileBytes int

	profile *Profile
	env     *expr.Env
	// drafts holds every stage, and byID the first of each id.
	drafts []*draft
	byID   map[string]*draft
}

func (p *parser) parse(root *node) {
	if root == nil {
		return
	}
	if root.Is(document.Null) {
		p.Problem(root, "The profile is empty.").Then("Give it a version, a name, terminals and stages.")
		return
	}
	const what = "The profile"
	if version := root.Get("version"); version != nil && version.Text != strconv.Itoa(FormatVersion) {
		p.Problem(version, "This release reads version %d of the profile format, and this is %s.", FormatVersion, version.Describe()).
			Then("Write version: %d, or upgrade Chassis.", FormatVersion)
		// A newer format's keys are no mistakes.
		if n, _ := strconv.Atoi(version.Text); n > FormatVersion {
			return
		}
	}
	root = p.Fields(root, what, profileKeys)
	p.Need(root, what, "version", "1")
	p.byID = map[string]*draft{}
	p.profile = &Profile{
		Name:           p.name(p.Need(root, what, "name", "my-profile"), "A profile's name", profileName),
		Description:    p.String(root.Get("description"), "description"),
		Terminals:      p.terminals(root.Get("terminals")),
		Control:        p.control(root.Get("control")),
		ScopeQuestions: p.Int(root.Get("scope_questions"), "scope_questions", 0, 100, defaultScopeQuestions),
		Expires:        p.Duration(root.Get("expires"), "expires", 0),
		Exclusive:      p.exclusive(root.Get("exclusive")),
		FromOrigin:     p.Choice(root.Get("from"), "from", []string{"head", "origin"}) == "origin",
		byID:           map[string]*Stage{},
	}
	top := p.outline(p.Need(root, what, "stages", "[{id: test, run: make test, next: {passed: ok, failed: elevated}}]"), nil)
	p.inputs(root.Get("inputs"))
	p.profile.Authority = p.value(root.Get("authority"), "authority", expr.Scope{Stages: top.visible}, authorityShape)
	p.profile.Stages = p.stages(top)
	p.profile.Watch = p.watch(root.Get("watch"), top)
	p.changeables(root.Get("inputs"))
	p.checkLevel(top)
	p.checkCertifiers()
	p.profile.Gates = gatesOf(top)
}

// naming is a rule for names.
type naming struct {
	pattern *regexp.Regexp
	advice  string
}

var (
	profileName = naming{regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$`), "letters, digits, ., _ and -"}
	stageID     = naming{regexp.MustCompile(`^[a-z][a-z0-9_]{0,63}$`), "lower-case letters, digits and _, with a letter first"}
	inputName   = naming{regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_]{0,63}$`), "letters, digits and _, with a letter first"}
	word        = naming{regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_-]{0,63}$`), "letters, digits, _ and -, with a letter first"}
)

func (p *parser) name(n *node, what string, rule naming) string {
	name := p.Filled(n, what)
	if name != "" && !rule.pattern.MatchString(name) {
		p.Problem(n, "%s cannot be %s.", what, n.Describe()).Then("Use up to 64 %s.", rule.advice)
	}
	return name
}

func isBuiltInTarget(name string) bool {
	return slices.Contains([]string{Elevated, Cancelled, Invalidated, ItemDone, ItemFailed}, name)
}

func (p *parser) terminals(n *node) map[string]bool {
	terminals := map[string]bool{}
	for _, entry := range p.Entries(n, "terminals") {
		name := p.name(entry.Key, "A terminal's name", word)
		if isBuiltInTarget(name) {
			p.Problem(entry.Key, "%s is built in, and cannot be declared.", name).Then("Remove it: a stage can route to it as it is.")
			continue
		}
		terminals[name] = p.Choice(entry.Value, "A terminal", []string{"success", "failure"}) == "success"
	}
	return terminals
}

func (p *parser) terminalNames() []string {
	return append(slices.Sorted(maps.Keys(p.profile.Terminals)), Elevated, Cancelled, Invalidated)
}

func texts[T ~string](values ...T) []string {
	all := make([]string, len(values))
	for i, value := range values {
		all[i] = string(value)
	}
	return all
}

func (p *parser) control(n *node) map[ControlFork]Oversight {
	tightened := map[ControlFork]Oversight{}
	if n == nil {
		return tightened
	}
	order := texts(ByRule, ByOperator, ByHuman, Stop)
	for _, entry := range p.Fields(n, "control", texts(ControlForks()...)).Entries {
		fork, least := ControlFork(entry.Key.Text), ByRule
		if fork == SpendExceeded || fork == ScopeExpansion {
			least = ByHuman
		}
		switch chosen := p.Choice(entry.Value, string(fork), order); {
		case chosen == "" || chosen == string(least):
		case slices.Index(order, chosen) < slices.Index(order, string(least)):
			p.Problem(entry.Value, "%s is a person's to decide, and a profile can only tighten it.", fork).Then("Use human or stop.")
		default:
			tightened[fork] = Oversight(chosen)
		}
	}
	return tightened
}

func (p *parser) exclusive(n *node) string {
	if n == nil {
		return ""
	}
	if _, isSwitch := document.ParseBool(n.Text); isSwitch {
		p.Problem(n, "exclusive takes a key, not %s.", n.Text).Then("Name what runs must not share, as in exclusive: fix-pass, or remove it.")
	}
	return p.label(n, "exclusive")
}

// label reads a short text that may be absent.
func (p *parser) label(n *node, what string) string {
	text := p.Filled(n, what)
	if utf8.RuneCountInString(text) > maxLabel || strings.ContainsFunc(text, func(r rune) bool { return unicode.Is(unicode.C, r) }) {
		p.Problem(n, "%s cannot be %s.", what, n.Describe()).Then("Write one line of up to %d characters.", maxLabel)
	}
	return text
}

func (p *parser) watch(n *node, top *level) *Watch {
	if n == nil {
		return nil
	}
	fields := p.Fields(n, "watch", watchKeys)
	stage, to := p.Need(fields, "watch", "stage", "read_contract"), p.Need(fields, "watch", "to", Invalidated)
	watch := &Watch{Stage: p.Filled(stage, "watch.stage"), Max: p.Int(fields.Get("max"), "watch.max", 1, maxPasses, defaultWatchMax)}
	watch.To = p.target(to, top)
	switch watched := p.byID[watch.Stage]; {
	case watch.Stage == "":
	case watched == nil:
		p.Problem(stage, "There is no stage %s to watch.", stage.Describe()).Then("%s", document.Suggest(watch.Stage, top.visible))
	case watched.level != top || watched.stage.Kind != KindUse || actions[watched.stage.Use.Action].writes:
		p.Problem(stage, "%s is not a top-level action that only reads.", stage.Describe()).
			Then("Watch a top-level stage that has use and no for_each, and changes nothing.")
	}
	return watch
}

// outermost is the top-level list that holds the stage, or "".
func (d *draft) outermost() (id string) {
	for ; d.level.parent != nil; d = d.level.parent {
		id = d.level.parent.stage.ID
	}
	return id
}

func gatesOf(top *level) []Gate {
	var gates []Gate
	positions := map[string]int{}
	for _, d := range top.inOrder() {
		s := d.stage
		if _, seen := positions[s.Gate]; !seen {
			positions[s.Gate], gates = len(gates), append(gates, Gate{ID: s.Gate, Within: d.outermost()})
		}
		gate := &gates[positions[s.Gate]]
		if gate.Within != d.outermost() {
			gate.Within = ""
		}
		gate.Stages = append(gate.Stages, s.ID)
		if gate.Title == "" {
			gate.Title = s.Title
		}
		if gate.Phase == "" {
			gate.Phase = s.Phase
		}
	}
	return gates
}
