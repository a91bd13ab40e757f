package route

import (
	"fmt"
	"slices"
)

// Span is the drawing's width in its own units. It is stretched to the page
// sideways only, and heights are pixels, so text keeps its size on any screen.
const Span = 1000

// Radius is that of a gate's mark, in pixels.
const Radius = 12

const (
	levelHeight = 9
	maxLevels   = 3
	tracks      = 4
	labelHeight = 56
	lineHeight  = 16
	noteHeight  = 13
	longRoute   = 24
	laneHeading = 26
	lanePadding = 12
)

// Sheet is the kind of screen that a drawing is for.
type Sheet struct {
	// Columns is the most gates in a row.
	Columns int
	// Margin is the room on the left for phase names. With none, they go above their gates.
	Margin int
	// Gutter is the room on the right for links between rows, and Bend how far a corner reaches sideways.
	Gutter, Bend int
}

// The sheets.
var (
	Wide   = Sheet{Columns: 8, Margin: 120, Gutter: 36, Bend: 7}
	Narrow = Sheet{Columns: 4, Gutter: 48, Bend: 16}
)

// Drawing is a route laid out on a sheet.
type Drawing struct {
	Height int
	// Cell is the width that each gate has.
	Cell int
	// Long says that the route has so many gates that names get a third line, and that
	// links between rows are left out, but for the loops that the run has taken.
	Long  bool
	Lanes []Lane
	Marks []Mark
	Lines []Line
}

// Lane is the band of one phase.
type Lane struct {
	Phase       string
	Top, Height int
	// NameY is the top of its name, and NameWidth the room for that.
	NameY, NameWidth int
	Settled, Total   int
}

// Mark is a gate in its place. Entered says that a link arrives from above.
type Mark struct {
	Gate
	X, Y    int
	Entered bool

	row, slot int
}

// Line is a link as SVG path data.
type Line struct {
	Link
	Path string
}

// row holds the levels of the channel above a row of gates, which links run along.
type row struct {
	y, lane int
	runs    []run
	levels  int
	// notes is the most that one of its gates has.
	notes int
}

type run struct{ left, right, level, target int }

// Draw lays the route out.
func (r Route) Draw(sheet Sheet) Drawing {
	d := Drawing{Marks: make([]Mark, len(r.Gates)), Long: len(r.Gates) > longRoute}
	members := d.sortIntoLanes(r.Gates)
	if len(d.Lanes) == 1 && d.Lanes[0].Phase == "" {
		sheet.Margin = 0
	}
	if len(d.Lanes) == 1 && len(r.Gates) <= sheet.Columns {
		sheet.Gutter = 0
	}
	rows := d.place(sheet, members)
	r.Links = slices.DeleteFunc(slices.Clone(r.Links), func(l Link) bool {
		return d.Long && !d.straight(l) && l.Passes == 0 && d.Marks[l.From].row != d.Marks[l.To].row
	})
	levels := make([][2]int, len(r.Links))
	for i, l := range r.Links {
		from, to := d.Marks[l.From], d.Marks[l.To]
		switch {
		case d.straight(l):
		case from.row == to.row:
			levels[i][0] = rows[from.row].reserve(min(from.X, to.X), max(from.X, to.X), l)
		default:
			levels[i] = [2]int{rows[from.row].reserve(from.X, Span, l), rows[to.row].reserve(to.X, Span, l)}
		}
	}
	d.stack(sheet, rows)
	var targets []int
	for i, l := range r.Links {
		if !d.straight(l) && d.Marks[l.From].row != d.Marks[l.To].row && !slices.Contains(targets, l.To) {
			targets = append(targets, l.To)
		}
		gutter := Span - sheet.Gutter + (max(slices.Index(targets, l.To), 0)%tracks)*sheet.Gutter/(tracks+1)
		d.Lines = append(d.Lines, Line{Link: l, Path: d.path(l, levels[i], gutter, sheet.Bend)})
		d.Marks[l.To].Entered = d.Marks[l.To].Entered || !d.straight(l)
	}
	return d
}

func (d *Drawing) sortIntoLanes(gates []Gate) (members [][]int) {
	for i, g := range gates {
		lane := slices.IndexFunc(d.Lanes, func(l Lane) bool { return l.Phase == g.Phase })
		if lane < 0 {
			lane, d.Lanes, members = len(d.Lanes), append(d.Lanes, Lane{Phase: g.Phase}), append(members, nil)
		}
		d.Marks[i].Gate, members[lane] = g, append(members[lane], i)
		d.Lanes[lane].Total++
		if g.Light == Verified || g.Light == Failed || g.Light == NotApplicable {
			d.Lanes[lane].Settled++
		}
	}
	return members
}

// place gives each gate its row and its distance from the left.
func (d *Drawing) place(sheet Sheet, members [][]int) []row {
	columns := 1
	for _, lane := range members {
		columns = min(max(columns, len(lane)), sheet.Columns)
	}
	d.Cell = (Span - sheet.Margin - sheet.Gutter) / columns
	var rows []row
	slot := 0
	for lane, gates := range members {
		for chunk := range slices.Chunk(gates, columns) {
			notes := 0
			for column, i := range chunk {
				notes = max(notes, len(d.Marks[i].notes))
				d.Marks[i].X, d.Marks[i].row, d.Marks[i].slot = sheet.Margin+column*d.Cell+d.Cell/2, len(rows), slot
				slot++
			}
			rows = append(rows, row{lane: lane, notes: notes})
		}
	}
	return rows
}

// stack gives rows and lanes their heights, now that the channels are known.
func (d *Drawing) stack(sheet Sheet, rows []row) {
	for i := range rows {
		lane := &d.Lanes[rows[i].lane]
		first := i == 0 || rows[i-1].lane != rows[i].lane
		if first {
			lane.Top, lane.NameY, lane.NameWidth = d.Height, d.Height+lanePadding, Span
			d.Height += lanePadding
			if sheet.Margin == 0 && lane.Phase != "" {
				d.Height += laneHeading
			}
		}
		rows[i].y = d.Height + Radius + 6
		if rows[i].levels > 0 {
			rows[i].y += (rows[i].levels + 1) * levelHeight
		}
		if first && sheet.Margin > 0 {
			lane.NameY, lane.NameWidth = rows[i].y-Radius+2, sheet.Margin
		}
		d.Height = rows[i].y + Radius + labelHeight + 4 + rows[i].notes*noteHeight
		if d.Long {
			d.Height += lineHeight
		}
		lane.Height = d.Height - lane.Top
	}
	for i := range d.Marks {
		d.Marks[i].Y = rows[d.Marks[i].row].y
	}
}

// reserve finds the lowest level of the channel that is free between two points.
// Links of one kind to one gate share a level, and so merge.
func (r *row) reserve(left, right int, l Link) int {
	target := l.To
	if l.Loop {
		target = -1 - l.To
	}
	level := 0
	for level < maxLevels-1 && slices.ContainsFunc(r.runs, func(other run) bool {
		return other.level == level && other.target != target && other.left <= right && left <= other.right
	}) {
		level++
	}
	r.runs, r.levels = append(r.runs, run{left, right, level, target}), max(r.levels, level+1)
	return level
}

func (d *Drawing) straight(l Link) bool {
	return !l.Loop && d.Marks[l.To].slot == d.Marks[l.From].slot+1
}

func (d *Drawing) path(l Link, levels [2]int, gutter, bend int) string {
	from, to := d.Marks[l.From], d.Marks[l.To]
	channel := func(m Mark, level int) int { return m.Y - Radius - 6 - (level+1)*levelHeight }
	out := channel(from, levels[0])
	switch {
	case d.straight(l) && from.row == to.row:
		return fmt.Sprintf("M%d %dH%d", from.X, from.Y, to.X)
	case d.straight(l):
		// Like a line of text, the route runs out on the right and goes on at the left.
		return fmt.Sprintf("M%d %dh%dM%d %dh%d", from.X, from.Y, d.Cell*2/5, to.X, to.Y, -d.Cell/3)
	case l.From == l.To:
		return rounded(bend, point{from.X, from.Y}, point{from.X + 4*bend, from.Y}, point{from.X + 4*bend, out}, point{to.X, out}, point{to.X, to.Y})
	case from.row == to.row:
		return rounded(bend, point{from.X, from.Y}, point{from.X, out}, point{to.X, out}, point{to.X, to.Y})
	}
	in := channel(to, levels[1])
	return rounded(bend, point{from.X, from.Y}, point{from.X, out}, point{gutter, out}, point{gutter, in}, point{to.X, in}, point{to.X, to.Y})
}

type point struct{ x, y int }

// rounded joins points that lie at right angles, and rounds the corners. It draws
// from the last to the first, so that the dashes of links that merge fall together.
func rounded(bend int, points ...point) string {
	slices.Reverse(points)
	near := func(corner, other point) point {
		return point{corner.x + min(max(other.x-corner.x, -bend), bend), corner.y + min(max(other.y-corner.y, -6), 6)}
	}
	path := fmt.Sprintf("M%d %d", points[0].x, points[0].y)
	for i := 1; i < len(points)-1; i++ {
		before, corner, after := near(points[i], points[i-1]), points[i], near(points[i], points[i+1])
		path += fmt.Sprintf("L%d %dQ%d %d %d %d", before.x, before.y, corner.x, corner.y, after.x, after.y)
	}
	last := points[len(points)-1]
	return path + fmt.Sprintf("L%d %d", last.x, last.y)
}
