package reducer_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"chassis/domain/profile"
)

type dice struct{ *rand.Rand }

func newDice(seed, stream uint64) dice { return dice{rand.New(rand.NewPCG(seed, stream))} }

func (d dice) chance(percent int) bool { return d.IntN(100) < percent }

func pick[T any](d dice, from ...T) T { return from[d.IntN(len(from))] }

// maybe gives one of the texts, with some chance, and otherwise nothing.
func (d dice) maybe(percent int, texts ...string) string {
	if d.chance(percent) {
		return pick(d, texts...)
	}
	return ""
}

// generator writes random profiles. The first outcome of each stage leads to the
// next, so all can be reached; the others jump ahead, back, or out.
type generator struct {
	dice
	stages int
	// kinds is what this profile draws its stages from. A narrow choice makes rare combinations common.
	kinds []string
}

// sketch is a stage before its text is written.
type sketch struct {
	id, kind string
	repeated bool
	// bypassed says that some route gets past it, so that no retry edge may name it.
	bypassed bool
}

func (s *sketch) isList() bool { return s.repeated || s.kind == "stages" }

// randomProfile draws until the parser agrees, and says how many drafts it turned down.
func randomProfile(d dice) (yaml string, rejected int) {
	for ; ; rejected++ {
		yaml = (&generator{dice: d, kinds: strings.Fields(pick(d,
			"agent agent agent run run gate fork use stages", "agent agent agent run run gate fork use stages",
			"agent agent run stages", "agent agent fork",
		))}).profile()
		if _, _, err := profile.Load("profile.yaml", []byte(header+yaml), nil); err == nil || rejected == 50 {
			return yaml, rejected
		}
	}
}

func randomConfig(d dice) string {
	return d.maybe(97, defaultConfig) + d.maybe(45,
		"spend: {run: 3}", "spend: {dispatch: 1, run: 6, day: 9}", "spend: {dispatch: {tokens: 10}, run: 2}", "spend: {run: {tokens: 40}}")
}

func (g *generator) profile() string {
	var text strings.Builder
	text.WriteString(g.maybe(85, "authority: {write: [src/**]}\n", "authority: {write: [src/**], spend: 2}\n",
		"authority: {write: {expr: 'has(stages.s0) ? [\"src/**\"] : []'}}\n"))
	text.WriteString(g.maybe(35, "expires: 1h\n") + g.maybe(20, "scope_questions: 1\n"))
	var control []string
	for _, fork := range profile.ControlForks() {
		switch {
		case !g.chance(10):
		case fork == profile.SpendExceeded || fork == profile.ScopeExpansion:
			control = append(control, string(fork)+": stop")
		default:
			control = append(control, string(fork)+": "+pick(g.dice, "operator", "operator", "human", "human", "stop"))
		}
	}
	watched := g.chance(15)
	if watched {
		fmt.Fprintf(&text, "watch: {stage: s0, to: %s, max: 2}\n", pick(g.dice, "s0", "s1", "s1", "invalidated"))
	}
	fmt.Fprintf(&text, "control: {%s}\nstages: %s\n", strings.Join(control, ", "), g.level(0, nil, watched))
	return text.String()
}

func (g *generator) level(depth int, outer []*sketch, watched bool) string {
	level := make([]*sketch, 1+g.IntN(4))
	if depth == 0 {
		level = make([]*sketch, 2+g.IntN(5))
	}
	listSeen := false
	for i := range level {
		s := &sketch{id: fmt.Sprint("s", g.stages), kind: pick(g.dice, g.kinds...)}
		g.stages++
		switch {
		case i == 0 && watched:
			s.kind = "use"
		case listSeen && g.chance(35), depth > 0 && i > 0 && g.chance(35):
			s.kind = "combine"
		case s.kind == "stages" && depth == 2:
			s.kind = "agent"
		case s.kind != "stages":
			s.repeated = g.chance(22 - 6*depth)
		}
		level[i], listSeen = s, listSeen || s.isList()
	}
	texts := make([]string, len(level))
	for i := range level {
		texts[i] = "\n" + strings.Repeat("  ", depth+1) + g.stage(depth, outer, level, i)
	}
	return "[" + strings.Join(texts, ",") + "]"
}

func (g *generator) stage(depth int, outer, level []*sketch, i int) string {
	s, earlier := level[i], slices.Concat(outer, level[:i])
	condition := func() string {
		conditions := []string{"true", "true", "false", "run.dispatches % 2 == 0"}
		if len(earlier) > 0 {
			id := pick(g.dice, earlier...).id
			conditions = append(conditions, "has(stages."+id+") && stages."+id+".current", "stages."+id+`.status == "verified"`)
		}
		return "'" + pick(g.dice, conditions...) + "'"
	}
	text, outcomes := g.work(s, condition)
	if s.kind == "stages" {
		text = "stages: " + g.level(depth+1, earlier, false)
	}
	var next []string
	if s.isList() {
		text += ", for_each: {" + g.forEach() + "}"
		for n := 0; s.repeated && n < len(outcomes); n++ {
			next = append(next, outcomes[n]+": "+[]string{"item_done", "item_failed", "item_done"}[n])
		}
		outcomes = []string{"all", "some", "none"}
	}
	if len(earlier) > 0 && g.chance(15) {
		text += ", needs: [" + pick(g.dice, earlier...).id + "]"
	}
	if g.chance(10) {
		text += fmt.Sprintf(", skip: {when: %s, to: %s}", condition(), g.ahead(depth, level, i, 1))
	}
	for _, reserved := range []string{"error", "exhausted", "expired"} {
		if g.chance(60) {
			outcomes = append(outcomes, reserved)
		}
	}
	for n, outcome := range outcomes {
		next = append(next, outcome+": "+g.edge(depth, level, i, n))
	}
	return fmt.Sprintf("{id: %s, %s%s, next: {%s}}", s.id, text, g.maybe(15, ", gate: shared"), strings.Join(next, ", "))
}

func (g *generator) work(s *sketch, condition func() string) (text string, outcomes []string) {
	baseline, retries := g.maybe(15, ", at: baseline"), g.maybe(40, ", retries: 0", ", retries: 1", ", retries: {expr: 1.0 + 2.0}")
	verdicts := []string{"passed", "failed"}
	switch s.kind {
	case "agent":
		text = "agent: {prompt: Work., tools: [write]" + g.maybe(20, ", write: [src/a]") + "}"
		if g.chance(25) {
			text = "agent: {prompt: Look., provider: codex, returns: {required: [n]}}" + baseline
		}
		return text + retries + g.maybe(50, ", artifacts: {report: report.json}, require: [artifacts.report.n == result.n]"), []string{"done", "cannot"}
	case "run":
		return "run: make" + baseline + g.maybe(25, ", flaky: true") + g.maybe(20, ", require: ["+condition()+"]"), verdicts
	case "use":
		return "use: capacity" + baseline + g.maybe(20, ", require: ["+condition()+"]"), verdicts
	case "combine":
		return "use: combine", []string{"combined", "conflict"}
	case "fork":
		text = fmt.Sprintf("fork: {question: Which, options: {left: {}, right: {}, far: {%s}}, otherwise: %s%s%s}",
			pick(g.dice, "irreversible: true", "widens: {write: [docs/**], spend: 1, deliver: main}", ""),
			pick(g.dice, "operator", "operator", "human"), g.maybe(25, ", expires: 10m"),
			g.maybe(60, ", rules: [{when: "+condition()+", choose: "+pick(g.dice, "left", "left", "right", "far")+"}]"))
		return text + retries, []string{"left", "right", "far"}
	}
	return "require: [" + condition() + "]" + baseline, verdicts
}

func (g *generator) forEach() string {
	return "in: " + pick(g.dice, "[a, b]", "[a, b]", "[a, b]", "[a, b, c]", "[a, b, c]", "[b, a]", "[]") +
		g.maybe(55, ", parallel: 2", ", parallel: 3") +
		g.maybe(30, `, after: 'item == "b" ? ["a"] : []'`, `, after: 'item == "a" ? ["b"] : []'`)
}

func (g *generator) edge(depth int, level []*sketch, i, n int) string {
	if n == 0 {
		return g.ahead(depth, level, i, 1)
	}
	var retriable []*sketch
	for _, s := range level[:i] {
		if !s.bypassed && (s.kind == "agent" || s.isList()) {
			retriable = append(retriable, s)
		}
	}
	switch {
	case len(retriable) > 0 && g.chance(50):
		s, items := pick(g.dice, retriable...), ""
		if s.isList() {
			items = g.maybe(70, `, items: '["a"]'`, `, items: '["b"]'`, `, items: 'stages.`+s.id+`.failed'`)
		}
		return "{retry: " + s.id + items + g.maybe(15, ", max: 1") + "}"
	case g.chance(40):
		return fmt.Sprintf("{to: %s, max: %d}", level[g.IntN(i+1)].id, 1+g.IntN(2))
	case g.chance(65):
		return g.ahead(depth, level, i, 1+g.IntN(2))
	case depth > 0 && g.chance(90):
		return "item_failed"
	}
	return pick(g.dice, "bad", "bad", "invalidated", "elevated")
}

func (g *generator) ahead(depth int, level []*sketch, i, by int) string {
	switch {
	case i+by < len(level):
		level[i+1].bypassed = level[i+1].bypassed || by > 1
		return level[i+by].id
	case depth > 0:
		return "item_done"
	}
	return "ok"
}
