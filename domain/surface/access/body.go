package access

import (
	"slices"

	"chassis/domain/surface"
)

// body is what a routine's text appears to do. The server analyses few bodies,
// so this is read from the names in it and the keywords before them.
type body struct {
	steps []step
	// dynamic says that it builds statements as it runs, or is not written in SQL.
	dynamic bool
	// filter stands for whatever the body checks.
	filter *condition
}

type step struct {
	use
	columns columns
}

func (x *index) bodyOf(t *target) *body {
	if t.body != nil {
		return t.body
	}
	r := t.routine
	ts := tokenize(r.Body)
	text := ts
	if r.Parsed {
		text = unqualified(steady(ts))
	}
	path, _ := surface.Lookup(r.Settings, "search_path")
	b := &body{filter: opaqueCondition(t.name + path + text.String())}
	t.body = b
	b.dynamic = r.Language != "sql" && (r.Language != "plpgsql" || slices.Contains(ts, token{word, "execute"}))
	if b.dynamic {
		for _, piece := range slices.Clone(ts) {
			if piece.kind == literal {
				ts = append(append(ts, token{symbol, ";"}), tokenize(piece.text)...)
			}
		}
	}
	schemas := searchPath(path)
	for _, statement := range statements(ts) {
		for i := 0; i < len(statement); {
			parts, end := statement.name(i)
			for _, named := range x.named(parts, schemas) {
				b.read(statement, i, end, named)
			}
			i = max(end, i+1)
		}
	}
	return b
}

func statements(ts tokens) []tokens {
	var all []tokens
	start := 0
	for i := range ts {
		if ts.is(i, ";") {
			all, start = append(all, ts[start:i]), i+1
		}
	}
	return append(all, ts[start:])
}

// searchPath lists the schemas in a setting. It is nil when there is no setting.
func searchPath(setting string) []string {
	if setting == "" {
		return nil
	}
	schemas := []string{}
	for _, t := range tokenize(setting) {
		if t.kind != symbol && t.text != "" {
			schemas = append(schemas, t.text)
		}
	}
	return schemas
}

// named returns the relations and routines that a name may mean. With no search path, the caller's decides.
func (x *index) named(parts, path []string) []*target {
	if len(parts) == 0 || len(parts) > 2 {
		return nil
	}
	if len(parts) == 2 {
		path = parts[:1]
	}
	var found []*target
	for _, t := range x.byShort[parts[len(parts)-1]] {
		if (t.hasRows() || t.routine != nil) && (path == nil || slices.Contains(path, t.schema)) {
			found = append(found, t)
		}
	}
	return found
}

// read notes what a statement does to the target that it names from start to end.
func (b *body) read(ts tokens, start, end int, t *target) {
	before := start - 1
	if ts.is(before, "only") {
		before--
	}
	writes := true
	switch {
	case t.routine != nil:
		if ts.is(end, "(") {
			b.add(t, surface.Execute, nil)
		}
		return
	case ts.is(before, "into") && ts.is(before-1, "insert", "merge"):
		for _, p := range onRows[1:] {
			if slices.Contains(ts[before-1:], token{word, fold(string(p))}) {
				b.add(t, p, changed(ts[end:], t, p))
			}
		}
	case ts.is(before, "update"):
		b.add(t, surface.Update, changed(ts[end:], t, surface.Update))
	case ts.is(before, "from") && ts.is(before-1, "delete"):
		b.add(t, surface.Delete, nil)
	case slices.Contains(ts[:start], token{word, "truncate"}):
		b.add(t, surface.Truncate, nil)
	case ts.is(before, "table"):
		b.add(t, surface.Select, nil)
		return
	case ts.is(before, "from", "join", "using") || ts.is(before, ",", "(") && slices.Contains(ts[:start], token{word, "from"}):
		writes = false
	default:
		return
	}
	if writes {
		returning := slices.Index(ts[end:], token{word, "returning"})
		if returning < 0 {
			return
		}
		ts, end = ts[end+returning:], 0
	}
	whole := ts.hasStar() || wholeRow(ts, end, t)
	b.add(t, surface.Select, columnsWhere(t, func(c *surface.Column) bool { return whole || ts.mentions(c.Name) }))
}

// wholeRow reports whether the relation named before end is used as a value, by its name or its alias.
func wholeRow(ts tokens, end int, t *target) bool {
	alias := end
	if ts.is(alias, "as") {
		alias++
	}
	for i := range ts {
		if i != alias && i != end-1 && ts.isName(i) && !ts.is(i-1, ".") && !ts.is(i+1, ".") && ts.is(i-1, "(", ",", "select", "returning") &&
			(ts[i].text == t.short || ts.isName(alias) && ts[i] == ts[alias]) {
			return true
		}
	}
	return false
}

// changed returns the columns that a write sets, given the tokens after its table.
func changed(ts tokens, t *target, p surface.Privilege) columns {
	var named tokens
	if set := slices.Index(ts, token{word, "set"}); p == surface.Update && set >= 0 {
		ts = ts[set+1:]
		for _, assignment := range ts[:ts.find("where", "returning", "when")].split(",") {
			named = append(named, assignment[:assignment.find("=")]...)
		}
		if ts.mentions("case") {
			named = ts
		}
	} else if p == surface.Insert && ts.is(0, "(") {
		named = ts[1 : 1+ts[1:].find()]
	}
	if found := columnsWhere(t, func(c *surface.Column) bool { return named.mentions(c.Name) }); !found.none() {
		return found
	}
	return nil
}

func (b *body) add(t *target, p surface.Privilege, used columns) {
	if used.none() || !slices.Contains(privilegesOn[t.kind], p) {
		return
	}
	i := slices.IndexFunc(b.steps, func(s step) bool { return s.use == use{t, p} })
	if i < 0 {
		b.steps = append(b.steps, step{use{t, p}, used})
	} else if known := b.steps[i].columns; !known.covers(used) {
		b.steps[i].columns = columnsWhere(t, func(c *surface.Column) bool { return known.has(c.Name) || used.has(c.Name) })
	}
}
