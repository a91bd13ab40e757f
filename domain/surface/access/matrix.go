package access

import (
	"cmp"
	"iter"
	"slices"

	"chassis/domain/surface"
)

// Grid is where effective access differs, by object and role.
type Grid struct {
	// Roles are the headings, PUBLIC first.
	Roles []string `json:"roles"`
	// Rows has the objects on which access widens first.
	Rows []Row `json:"rows"`
	// Omitted counts the cells for which there was no room.
	Omitted int `json:"omitted,omitempty"`
}

// Row is one object, with a cell for each role whose access to it differs.
type Row struct {
	Kind   surface.Kind `json:"kind"`
	Object string       `json:"object"`
	Cells  []Cell       `json:"cells"`
}

// Cell holds the changes for one role on one object.
type Cell struct {
	Role    string   `json:"role"`
	Changes []Change `json:"changes"`
}

// Tabulate lays out at most limit cells of changes, which must be in the order of Changes. Those that widen are kept first.
func Tabulate(changes iter.Seq[Change], limit int) Grid {
	grid := Grid{Roles: []string{}, Rows: []Row{}}
	var cells []Cell
	limit = max(limit, 0)
	trim := func() {
		slices.SortStableFunc(cells, func(a, b Cell) int {
			return cmp.Or(cmp.Compare(a.rank(), b.rank()), cmp.Compare(a.Changes[0].Object, b.Changes[0].Object))
		})
		grid.Omitted += max(len(cells)-limit, 0)
		cells = cells[:min(len(cells), limit)]
	}
	var open Cell
	closeCell := func() {
		if len(open.Changes) > 0 {
			cells = append(cells, open)
		}
		if len(cells)/2 > limit {
			trim()
		}
	}
	for c := range changes {
		if len(open.Changes) == 0 || c.Role != open.Role || c.Object != open.Changes[0].Object || c.Kind != open.Changes[0].Kind {
			closeCell()
			open = Cell{Role: c.Role}
		}
		open.Changes = append(open.Changes, c)
	}
	closeCell()
	trim()
	grid.fill(cells)
	return grid
}

func (c Cell) rank() int {
	rank := 2
	for _, change := range c.Changes {
		rank = min(rank, change.Direction.rank())
	}
	return rank
}

func (g *Grid) fill(cells []Cell) {
	rows := map[key]int{}
	for _, cell := range cells {
		k := key{cell.Changes[0].Kind, cell.Changes[0].Object}
		if _, ok := rows[k]; !ok {
			rows[k], g.Rows = len(g.Rows), append(g.Rows, Row{Kind: k.class, Object: k.name})
		}
		g.Rows[rows[k]].Cells = append(g.Rows[rows[k]].Cells, cell)
		g.Roles = append(g.Roles, cell.Role)
	}
	slices.SortFunc(g.Roles, orderRoles)
	g.Roles = slices.Compact(g.Roles)
	for _, row := range g.Rows {
		slices.SortFunc(row.Cells, func(a, b Cell) int { return orderRoles(a.Role, b.Role) })
	}
}

func orderRoles(a, b string) int {
	name := func(role string) string {
		if role == surface.Public {
			return ""
		}
		return role
	}
	return cmp.Compare(name(a), name(b))
}
