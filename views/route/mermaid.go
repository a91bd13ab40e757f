package route

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"chassis/domain"
	"chassis/domain/profile"
)

// Mermaid writes every stage and route of a profile as a flowchart.
func Mermaid(p *profile.Profile) string {
	c := &chart{profile: p}
	c.stages(p.Stages, "", "  ")
	for _, name := range c.terminals {
		class := map[bool]string{true: "success", false: "failure"}[p.Terminals[name]]
		c.nodes = append(c.nodes, fmt.Sprintf(`  t_%s(["%s"]):::%s`, nodeName(name), literal(name), class))
	}
	return strings.Join(slices.Concat([]string{"flowchart TD"}, c.nodes, c.edges, []string{
		"  classDef success stroke:#0e7046,stroke-width:2px", "  classDef failure stroke:#c22834,stroke-width:2px", "",
	}), "\n")
}

// chart gives its nodes prefixes, so that none is one of Mermaid's words, such as end.
type chart struct {
	profile                 *profile.Profile
	nodes, edges, terminals []string
}

func (c *chart) stages(stages []*profile.Stage, list, indent string) {
	var ends []string
	for _, stage := range stages {
		node, label, shape := "s_"+stage.ID, literal(stage.ID), `%s%s["%s"]`
		if c.profile.Stage(stage.ID) != stage {
			node = "each_" + stage.ID
		} else if stage.Title != "" {
			label += "<br>" + literal(stage.Title)
		}
		if stage.Fork != nil {
			shape = `%s%s{{"%s"}}`
		} else if stage.ForEach != nil {
			shape = `%s%s[["%s"]]`
		}
		c.nodes = append(c.nodes, fmt.Sprintf(shape, indent, node, label))
		if stage.ForEach != nil {
			first := map[bool]string{false: "s_", true: "each_"}[stage.Repeated()] + stage.Body[0].ID
			c.edges = append(c.edges, fmt.Sprintf(`  %s ==>|"each item"| %s`, node, first))
			c.nodes = append(c.nodes, fmt.Sprintf(`%ssubgraph in_%s ["an item of %s"]`, indent, stage.ID, literal(stage.ID)))
			c.stages(stage.Body, stage.ID, indent+"  ")
			c.nodes = append(c.nodes, indent+"end")
		}
		for _, w := range waysOf(c.profile, stage) {
			to := "s_" + w.to
			if w.to == profile.ItemDone || w.to == profile.ItemFailed {
				to, ends = w.to+"_"+list, append(ends, w.to)
			} else if c.profile.IsTerminal(w.to) {
				if to = "t_" + nodeName(w.to); !slices.Contains(c.terminals, w.to) {
					c.terminals = append(c.terminals, w.to)
				}
			}
			arrow := map[bool]string{false: "-->", true: "-.->"}[w.retry]
			c.edges = append(c.edges, fmt.Sprintf(`  %s %s|"%s"| %s`, node, arrow, literal(strings.ReplaceAll(w.label, "\u00a0", " ")), to))
		}
	}
	slices.Sort(ends)
	for _, end := range slices.Compact(ends) {
		c.nodes = append(c.nodes, fmt.Sprintf(`%s%s_%s(["%[2]s"])`, indent, end, list))
	}
}

// nodeName keeps a hyphen from being read as part of an arrow, and two names from becoming one.
func nodeName(name string) string {
	if strings.Contains(name, "-") {
		return fmt.Sprintf("0%x", name)
	}
	return name
}

// literal writes as a code each character that Mermaid, Markdown or HTML could take for markup.
func literal(text string) string {
	runes := []rune(domain.OneLine(text))
	plain := func(i int) bool {
		return i >= 0 && i < len(runes) && (unicode.IsLetter(runes[i]) || unicode.IsDigit(runes[i]))
	}
	var out strings.Builder
	for i, r := range runes {
		// Mermaid looks for "direction TB" anywhere in a line, between quotes too.
		directs := r == ' ' && strings.HasSuffix(string(runes[:i]), "direction")
		if plain(i) || strings.ContainsRune(" ,?()'", r) && !directs || (r == '_' || r == '-') && plain(i-1) && plain(i+1) {
			out.WriteRune(r)
		} else {
			fmt.Fprintf(&out, "#%d;", r)
		}
	}
	return out.String()
}
