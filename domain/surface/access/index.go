package access

import (
	"slices"

	"chassis/domain/surface"
)

// target is anything on which a privilege can be held.
type target struct {
	kind surface.Kind
	// name is the full name, and schema and short are its parts, unquoted.
	name, schema, short string
	owner               string
	acl                 surface.ACL
	extension           string
	cloneOnly           bool
	relation            *surface.Relation
	routine             *surface.Routine

	// These are read from its definition when first needed.
	shape *shape
	body  *body
}

// key names the same target on both surfaces.
type key struct {
	class surface.Kind
	name  string
}

func (t *target) key() key {
	switch {
	case t.relation != nil:
		return key{surface.KindTable, t.name}
	case t.routine != nil:
		return key{surface.KindFunction, t.name}
	case t.kind == surface.KindDatabase:
		return key{class: t.kind}
	}
	return key{t.kind, t.name}
}

func (t *target) isView() bool {
	return t.kind == surface.KindView || t.kind == surface.KindMaterializedView
}

func (t *target) hasRows() bool { return t.relation != nil && t.kind != surface.KindSequence }

var (
	onRows    = []surface.Privilege{surface.Select, surface.Insert, surface.Update, surface.Delete}
	onColumns = []surface.Privilege{surface.Select, surface.Insert, surface.Update, surface.References}
	onTables  = slices.Concat(onRows, []surface.Privilege{surface.Truncate, surface.References, surface.TriggerOn, surface.Maintain})

	// privilegesOn lists the privileges that some statement uses, for each kind.
	privilegesOn = map[surface.Kind][]surface.Privilege{
		surface.KindTable:              onTables,
		surface.KindForeignTable:       slices.Concat(onRows, []surface.Privilege{surface.Truncate, surface.TriggerOn}),
		surface.KindView:               slices.Concat(onRows, []surface.Privilege{surface.TriggerOn}),
		surface.KindMaterializedView:   {surface.Select, surface.Maintain},
		surface.KindColumn:             onColumns,
		surface.KindSequence:           {surface.Select, surface.Update, surface.Usage},
		surface.KindFunction:           {surface.Execute},
		surface.KindProcedure:          {surface.Execute},
		surface.KindAggregate:          {surface.Execute},
		surface.KindSchema:             {surface.Usage, surface.Create},
		surface.KindDatabase:           {surface.Connect, surface.Create, surface.Temporary},
		surface.KindType:               {surface.Usage},
		surface.KindDomain:             {surface.Usage},
		surface.KindLanguage:           {surface.Usage},
		surface.KindForeignDataWrapper: {surface.Usage},
		surface.KindForeignServer:      {surface.Usage},
		surface.KindTablespace:         {surface.Create},
		surface.KindParameter:          {surface.Set, surface.AlterSystem},
		surface.KindBuiltInRelation:    onRows,
		surface.KindBuiltInRoutine:     {surface.Execute},
	}
)

// partlyKnown reports whether the snapshot holds only the later grants on a target.
func (t *target) partlyKnown() bool {
	return t.kind == surface.KindBuiltInRelation || t.kind == surface.KindBuiltInRoutine || t.kind == surface.KindParameter
}

// index is a snapshot made quick to ask. It fills its caches as it goes.
type index struct {
	*surface.Snapshot
	// bare leaves out the grants, memberships, attributes and policies of the clone's set-up.
	bare bool

	targets []*target
	byKey   map[key]*target
	byShort map[string][]*target
	// doors may lead further than a statement of one's own: views, definer
	// routines, and analysed bodies, which need no USAGE on the schemas that they name.
	doors    []*target
	memberOf map[string][]surface.Membership
	actors   map[string]*actor
	clauses  map[clause]*condition
}

func newIndex(s *surface.Snapshot, bare bool) *index {
	size := len(s.Relations) + len(s.Routines) + len(s.Objects)
	x := &index{
		Snapshot: s, bare: bare, byKey: make(map[key]*target, size), byShort: make(map[string][]*target, size),
		memberOf: map[string][]surface.Membership{}, actors: map[string]*actor{}, clauses: map[clause]*condition{},
	}
	x.add(&target{kind: surface.KindDatabase, name: surface.Qualify(s.Database.Name), short: s.Database.Name, owner: s.Database.Owner, acl: s.Database.ACL})
	for _, n := range s.Schemas {
		x.add(&target{kind: surface.KindSchema, name: surface.Qualify(n.Name), short: n.Name, owner: n.Owner, acl: n.ACL, extension: n.Extension, cloneOnly: n.CloneOnly})
	}
	for i := range s.Relations {
		r := &s.Relations[i]
		x.add(&target{kind: r.Kind, name: r.FullName(), schema: r.Schema, short: r.Name, owner: r.Owner, acl: r.ACL, extension: r.Extension, cloneOnly: r.CloneOnly, relation: r})
	}
	for i := range s.Routines {
		r := &s.Routines[i]
		x.add(&target{kind: r.Kind, name: r.FullName(), schema: r.Schema, short: r.Name, owner: r.Owner, acl: r.ACL, extension: r.Extension, cloneOnly: r.CloneOnly, routine: r})
	}
	for _, o := range s.Objects {
		if privilegesOn[o.Kind] != nil {
			x.add(&target{kind: o.Kind, name: o.FullName(), schema: o.Schema, short: o.Name, owner: o.Owner, acl: o.ACL, extension: o.Extension, cloneOnly: o.CloneOnly})
		}
	}
	x.addMemberships()
	return x
}

func (x *index) add(t *target) {
	x.targets = append(x.targets, t)
	x.byKey[t.key()] = t
	x.byShort[t.short] = append(x.byShort[t.short], t)
	if t.isView() || t.routine != nil && (t.routine.Definer || t.routine.Parsed) && callable(t.routine) {
		x.doors = append(x.doors, t)
	}
}

func callable(r *surface.Routine) bool { return r.Result != "trigger" && r.Result != "event_trigger" }

func (x *index) relationOf(r surface.Reference) *target {
	return x.byKey[key{surface.KindTable, r.FullName()}]
}

func (x *index) routineOf(signature string) *target {
	return x.byKey[key{surface.KindFunction, signature}]
}

// schemaOf is nil for a target that lives in no schema, or in one of the server's.
func (x *index) schemaOf(t *target) *target {
	if t.schema == "" {
		return nil
	}
	return x.byKey[key{surface.KindSchema, surface.Qualify(t.schema)}]
}
