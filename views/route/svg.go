package route

import (
	"encoding/xml"
	"fmt"
	"slices"
	"strings"

	"chassis/domain"
	"chassis/domain/profile"
)

// paper is the sheet of a drawing that stands alone, on which a unit is a pixel.
var paper = Sheet{Columns: 5, Margin: 104, Gutter: 36, Bend: 7}

const (
	headHeight, keyHeight = 64, 36
	// The characters that fit on a line of a gate's name, of its notes, and of a phase's name.
	nameWidth, noteWidth, phaseWidth = 25, 30, 13
)

// SVG draws a profile's gates as the dashboard does, in a file that needs nothing else.
// Under each gate it says where its outcomes lead.
func SVG(p *profile.Profile) string {
	b := newBuilder(p)
	b.describe(p.Stages)
	b.walk(p.Stages, nil)
	d := b.Draw(paper)
	var out strings.Builder
	height := headHeight + d.Height + keyHeight
	fmt.Fprintf(&out, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" role="img" font-family="Inter, system-ui, sans-serif" font-size="12" fill="#181921">
<title>%s</title>
<rect width="100%%" height="100%%" fill="#fff"/>
<text x="16" y="28" font-size="18" font-weight="600">%[3]s</text>
<text x="16" y="48" fill="#5f6373">%s</text>
<g transform="translate(0 %d)">
`, Span, height, escaped(p.Name), escaped(strings.Join(wrapped(p.Description, 150, 1), "")), headHeight)
	for i, lane := range d.Lanes {
		if i%2 == 0 {
			fmt.Fprintf(&out, `<rect y="%d" width="%d" height="%d" fill="#f4f4f7"/>`+"\n", lane.Top, Span, lane.Height)
		}
		for j, line := range wrapped(lane.Phase, phaseWidth, 3) {
			fmt.Fprintf(&out, `<text x="16" y="%d" font-weight="600">%s</text>`+"\n", lane.NameY+14+j*lineHeight, escaped(line))
		}
	}
	for _, l := range d.Lines {
		stroke := map[bool]string{false: `stroke="#a0a3b1"`, true: `stroke="#4f52d9" stroke-dasharray="4 4"`}[l.Loop]
		fmt.Fprintf(&out, `<path d="%s" fill="none" stroke-width="1.5" %s/>`+"\n", l.Path, stroke)
	}
	for _, m := range d.Marks {
		drawMark(&out, m)
	}
	key := "A diamond is a fork, stacked circles are done for each item, and a dashed line leads back. Stages are in brackets."
	if d.Long {
		key += " Links between rows are named, and not drawn."
	}
	fmt.Fprintf(&out, "</g>\n"+`<text x="16" y="%d" font-size="11" fill="#5f6373">%s</text>`+"\n</svg>\n", height-14, key)
	return out.String()
}

func drawMark(out *strings.Builder, m Mark) {
	const shape = `fill="#fff" stroke="#5f6373" stroke-width="1.5"`
	fmt.Fprintf(out, `<g transform="translate(%d %d)" text-anchor="middle"><title>%s</title>`, m.X, m.Y, escaped(m.Name()))
	if m.Entered {
		out.WriteString(`<path d="M-4-21h8l-4 6z" fill="#5f6373"/>`)
	}
	if m.FanOut {
		fmt.Fprintf(out, `<circle cx="10" r="10" %s/><circle cx="5" r="11" %[1]s/>`, shape)
	}
	if m.IsFork {
		fmt.Fprintf(out, `<rect x="-10.5" y="-10.5" width="21" height="21" rx="4" transform="rotate(45)" %s/>`, shape)
	} else {
		fmt.Fprintf(out, `<circle r="%d" %s/>`, Radius, shape)
	}
	if m.Number() != "" {
		fmt.Fprintf(out, `<text x="-15" y="-9" text-anchor="end" font-size="10" fill="#5f6373">%s</text>`, escaped(m.Number()))
	}
	y := Radius + 4
	for _, line := range wrapped(m.Name(), nameWidth, 3) {
		y += lineHeight - 1
		fmt.Fprintf(out, `<text y="%d" font-weight="600">%s</text>`, y, escaped(line))
	}
	for i, line := range m.notes {
		colour := map[bool]string{false: "#5f6373", true: "#4f52d9"}[strings.HasPrefix(line, "[")]
		fmt.Fprintf(out, `<text y="%d" font-size="10" fill="%s">%s</text>`, y+2+(i+1)*noteHeight, colour, escaped(line))
	}
	out.WriteString("</g>\n")
}

// describe notes, for each gate, its stages and the ways that lead out of it or back.
func (b *builder) describe(stages []*profile.Stage) {
	for _, stage := range stages {
		gate := &b.Gates[b.position[stage.Gate]]
		gate.IsFork = gate.IsFork || stage.Fork != nil
		if b.profile.Stage(stage.ID) == stage && gate.Name() != stage.ID {
			gate.notes = append(gate.notes, wrapped("["+stage.ID+"]", noteWidth, 1)...)
		}
		for _, w := range waysOf(b.profile, stage) {
			gate.notes = append(gate.notes, wrapped(w.label+" →\u00a0"+w.to, noteWidth, 4)...)
		}
		b.describe(stage.Body)
	}
}

// way is the outcomes of a stage that lead to one place in one manner.
type way struct {
	label, to string
	retry     bool
}

func waysOf(p *profile.Profile, stage *profile.Stage) (ways []way) {
	add := func(w way) {
		if i := slices.IndexFunc(ways, func(other way) bool { return other.to == w.to && other.retry == w.retry }); i >= 0 {
			ways[i].label += ", " + w.label
		} else {
			ways = append(ways, w)
		}
	}
	for _, edge := range stage.Next {
		w := way{label: edge.Outcome, to: edge.To, retry: edge.Retry}
		if edge.Retry {
			w.label += " (retry)"
		}
		if edge.Max > 0 {
			w.label += fmt.Sprintf(" (max\u00a0%d)", edge.Max)
		}
		// The body of a repeated stage has routes for the reserved outcomes that nobody wrote.
		if p.Stage(stage.ID) == stage || !profile.IsReserved(edge.Outcome) {
			add(w)
		}
	}
	if stage.Skip != nil {
		add(way{label: "skipped", to: stage.Skip.To})
	}
	if p.Watch != nil && p.Watch.Stage == stage.ID {
		add(way{label: "changed while watched", to: p.Watch.To})
	}
	return ways
}

// wrapped breaks text at spaces into lines of at most width characters, and cuts what does not fit.
func wrapped(text string, width, most int) (lines []string) {
	rest := []rune(domain.OneLine(strings.TrimSpace(strings.ReplaceAll(text, "\n", " "))))
	for len(rest) > width && len(lines) < most-1 {
		cut := width
		for cut > 0 && rest[cut] != ' ' {
			cut--
		}
		if cut == 0 {
			lines, rest = append(lines, string(rest[:width])), rest[width:]
		} else {
			lines, rest = append(lines, string(rest[:cut])), rest[cut+1:]
		}
	}
	if len(rest) > width {
		rest = append(rest[:width-1], '…')
	}
	if len(rest) > 0 {
		lines = append(lines, string(rest))
	}
	return lines
}

func escaped(text string) string {
	var out strings.Builder
	_ = xml.EscapeText(&out, []byte(domain.OneLine(text))) // a Builder never fails
	return out.String()
}
