package rehearsal

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"chassis/domain"
	"chassis/domain/config"
	"chassis/domain/document"
	"chassis/domain/profile"
)

const (
	scriptVersion = 1
	maxScenarios  = 200
)

var (
	scriptKeys   = []string{"version", "config", "scenarios"}
	scenarioKeys = []string{"name", "config", "inputs", "stages", "expect"}
)

// Script is some scenarios, checked against one profile.
type Script struct{ scenarios []scenario }

type scenario struct {
	name, expect string
	config       *config.Config
	inputs       map[string]any
	parts        []*part
}

// part is the turns of one stage: for one item, or for each that has no part of its own.
type part struct {
	stage, item string
	turns       []turn
}

type scriptReader struct {
	document.Reader
	profile *profile.Profile
}

// ParseScript reads a script. A scenario that gives no configuration has the repository's. Its error is document.Problems.
func ParseScript(file string, content []byte, p *profile.Profile, repository *config.Config) (*Script, error) {
	r, script := &scriptReader{profile: p}, &Script{}
	root := r.Fields(r.YAML(file, content), "The script", scriptKeys)
	if version := r.Need(root, "The script", "version", "1"); version != nil && version.Text != "1" {
		r.Problem(version, "The script's version cannot be %s.", version.Describe()).Then("This release reads version %d.", scriptVersion)
	}
	shared, list := r.config(root.Get("config"), repository), r.Need(root, "The script", "scenarios", "[{name: all goes well, expect: TERMINAL}]")
	items := r.Items(list)
	if list != nil && (len(items) == 0 || len(items) > maxScenarios) {
		r.Problem(list, "The script has %s.", domain.Plural(len(items), "scenario")).Then("Give it from 1 to %d.", maxScenarios)
		items = nil
	}
	for _, n := range items {
		s := r.scenario(n, shared)
		if s.name != "" && slices.ContainsFunc(script.scenarios, func(other scenario) bool { return other.name == s.name }) {
			r.Problem(n, "Two scenarios are called %s.", document.Quote(s.name)).Then("Give each its own name.")
		}
		script.scenarios = append(script.scenarios, s)
	}
	return script, r.Err()
}

func (r *scriptReader) scenario(n *document.Node, shared *config.Config) scenario {
	const what = "A scenario"
	fields := r.Fields(n, what, scenarioKeys)
	terminals := append(slices.Sorted(maps.Keys(r.profile.Terminals)), profile.Elevated, profile.Invalidated, profile.Cancelled)
	s := scenario{
		name:   r.Filled(r.Need(fields, what, "name", "all goes well"), "name"),
		expect: r.Choice(r.Need(fields, what, "expect", terminals[0]), "expect, which names a terminal,", terminals),
		config: r.config(fields.Get("config"), shared),
	}
	s.inputs = r.inputs(fields, s.config)
	for _, entry := range r.Entries(fields.Get("stages"), "stages") {
		id, item, hasItem := strings.Cut(entry.Key.Text, "[")
		item, closed := strings.CutSuffix(item, "]")
		switch stage := r.profile.Stage(id); {
		case stage == nil:
			r.Problem(entry.Key, "%s has no stage %s.", r.profile.Name, document.Quote(id)).Then("%s", document.Suggest(id, r.stageIDs()))
		case hasItem && (!closed || item == ""):
			r.Problem(entry.Key, "%s names no item.", document.Quote(entry.Key.Text)).Then("Write %s[KEY].", id)
		case hasItem && !stage.Repeated() && slices.Contains(r.profile.Stages, stage):
			r.Problem(entry.Key, "%s is not done for each item.", id).Then("Give an item's turns to a repeated or a nested stage.")
		default:
			s.parts = append(s.parts, &part{stage: id, item: item, turns: r.turns(entry.Value, stage)})
		}
	}
	return s
}

func (r *scriptReader) stageIDs() (ids []string) {
	for _, stage := range stagesOf(r.profile.Stages) {
		ids = append(ids, stage.ID)
	}
	return slices.Compact(ids)
}

func (r *scriptReader) config(n *document.Node, absent *config.Config) *config.Config {
	if n == nil {
		return absent
	}
	text, err := json.Marshal(n.JSON())
	var c *config.Config
	if err == nil {
		c, err = config.Parse(n.File, text)
	}
	if err == nil {
		return c
	}
	problems, ok := errors.AsType[document.Problems](err)
	if !ok {
		problems = document.Problems{{Message: err.Error() + ".", Remedy: "Write it as in " + config.Path + "."}}
	}
	for _, problem := range problems {
		r.Problem(n, "In config: %s", problem.Message).Then("%s", problem.Remedy)
	}
	return absent
}

// inputs binds the inputs as a run does, except that a required one may be left out. It is then not known.
func (r *scriptReader) inputs(fields *document.Node, c *config.Config) map[string]any {
	given, at := map[string]profile.Given{}, fields
	var names []string
	for _, in := range r.profile.Inputs {
		names = append(names, in.Name)
	}
	for _, entry := range r.Entries(fields.Get("inputs"), "inputs") {
		if !slices.Contains(names, entry.Key.Text) {
			r.Problem(entry.Key, "The profile %s has no input %s.", r.profile.Name, document.Quote(entry.Key.Text)).Then("%s", document.Suggest(entry.Key.Text, names))
			continue
		}
		at = fields.Get("inputs")
		given[entry.Key.Text] = profile.Given{Text: entry.Value.Text}
		if !entry.Value.Is(document.Scalar) {
			given[entry.Key.Text] = profile.Given{Value: entry.Value.JSON(), Typed: true}
		}
	}
	p := *r.profile
	p.Inputs = slices.DeleteFunc(slices.Clone(p.Inputs), func(in profile.Input) bool {
		_, supplied := given[in.Name]
		return !supplied && in.Default == nil
	})
	inputs, err := p.BindInputs(given, c.Value())
	if refusal, ok := errors.AsType[*domain.Refusal](err); ok {
		r.Refuse(at, refusal)
	} else if len(p.Inputs) < len(r.profile.Inputs) {
		inputs[blank] = true
	}
	return inputs
}
