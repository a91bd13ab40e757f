package access

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"chassis/domain"
	"chassis/domain/surface"
)

// maxTyped bounds each part of a question.
const maxTyped = 2000

// question is what was asked, before any surface is consulted.
type question struct {
	role string
	// privilege is one as GRANT spells it, or READ or WRITE.
	privilege string
	object    string
	// kinds is what a leading word such as "schema" allows. Nil allows any.
	kinds []surface.Kind
	// spellings are the dotted name folded as SQL does, and as it was typed.
	spellings [][]string
	// arguments is nil when the name has no brackets.
	arguments []tokens
}

var (
	routineKinds = []surface.Kind{surface.KindFunction, surface.KindProcedure, surface.KindAggregate}
	kindWords    = map[string][]surface.Kind{
		"table":  {surface.KindTable, surface.KindForeignTable, surface.KindView, surface.KindMaterializedView},
		"view":   {surface.KindView, surface.KindMaterializedView},
		"column": {surface.KindColumn}, "sequence": {surface.KindSequence}, "schema": {surface.KindSchema}, "database": {surface.KindDatabase},
		"function": routineKinds, "procedure": routineKinds, "routine": routineKinds,
		"type": {surface.KindType, surface.KindDomain}, "domain": {surface.KindDomain}, "language": {surface.KindLanguage},
		"server": {surface.KindForeignServer}, "wrapper": {surface.KindForeignDataWrapper}, "tablespace": {surface.KindTablespace},
	}
	privilegeWords = []string{
		"READ", "WRITE", "SELECT", "INSERT", "UPDATE", "DELETE", "TRUNCATE", "REFERENCES", "TRIGGER", "MAINTAIN",
		"EXECUTE", "USAGE", "CREATE", "CONNECT", "TEMPORARY",
	}

	typedPart   = regexp.MustCompile(`"(?:[^"]|"")+"|[^".()\s]+`)
	typedObject = regexp.MustCompile(`(?s)^(?:(\w+)\s+)?((?:` + typedPart.String() + `)(?:\.(?:` + typedPart.String() + `)){0,2})\s*(\(.*\))?$`)
)

func parseQuestion(role, privilege, object string) (question, error) {
	q := question{role: strings.TrimSpace(role), privilege: strings.ToUpper(strings.TrimSpace(privilege)), object: strings.TrimSpace(object)}
	if q.privilege == "TEMP" {
		q.privilege = string(surface.Temporary)
	}
	match := typedObject.FindStringSubmatch(q.object[:min(len(q.object), maxTyped)])
	switch {
	case max(len(role), len(privilege), len(object)) > maxTyped:
		return q, domain.Refuse(domain.TooLarge, "The question has a part longer than %d bytes.", maxTyped).Then("Name one role, one privilege and one object.")
	case q.role == "":
		return q, domain.Refuse(domain.Invalid, "The question names no role.").Then("Name one, or public for what every role may do.")
	case !slices.Contains(privilegeWords, q.privilege):
		return q, domain.Refuse(domain.Invalid, "%q is not a privilege.", domain.Clip(privilege, 80)).Then("Use %s.", list(privilegeWords, "or", len(privilegeWords)))
	case match == nil || match[1] != "" && kindWords[fold(match[1])] == nil:
		return q, domain.Refuse(domain.Invalid, "%q is not an object's name.", domain.Clip(object, 80)).
			Then("Write it as table, schema.table, schema.table.column or routine(type), with double quotes around an unusual name.")
	}
	q.kinds = kindWords[fold(match[1])]
	var folded, typed []string
	for _, part := range typedPart.FindAllString(match[2], -1) {
		folded, typed = append(folded, unquote(part, fold)), append(typed, unquote(part, strings.Clone))
	}
	q.spellings = [][]string{folded, typed}
	if match[3] != "" {
		q.arguments = splitArguments(match[3][1 : len(match[3])-1])
	}
	return q, nil
}

func unquote(name string, otherwise func(string) string) string {
	if len(name) > 2 && name[0] == '"' && name[len(name)-1] == '"' {
		return strings.ReplaceAll(name[1:len(name)-1], `""`, `"`)
	}
	return otherwise(name)
}

// roleIn returns the role's name on a surface, and whether it is there.
func (q question) roleIn(x *index) (string, bool) {
	for _, name := range []string{q.role, unquote(q.role, fold)} {
		if name == surface.Public || x.Role(name) != nil {
			return name, true
		}
	}
	return unquote(q.role, strings.Clone), false
}

// object is a target, or one of its columns.
type object struct {
	*target
	column string
}

func (o object) sort() surface.Kind {
	if o.column != "" {
		return surface.KindColumn
	}
	return o.kind
}

func (o object) fullName() string {
	if o.column != "" {
		return o.name + "." + surface.Qualify(o.column)
	}
	return o.name
}

// privilegesOn returns the privileges of an object that the question is about.
func (q question) privilegesOn(o object) []surface.Privilege {
	wanted := []surface.Privilege{surface.Privilege(q.privilege)}
	switch {
	case q.privilege == "READ" && o.kind == surface.KindSchema:
		wanted[0] = surface.Usage
	case q.privilege == "READ":
		wanted[0] = surface.Select
	case q.privilege == "WRITE" && o.kind == surface.KindSequence:
		wanted = []surface.Privilege{surface.Update, surface.Usage}
	case q.privilege == "WRITE":
		wanted = []surface.Privilege{surface.Insert, surface.Update, surface.Delete, surface.Truncate, surface.Create}
	}
	return slices.DeleteFunc(wanted, func(p surface.Privilege) bool {
		return !slices.Contains(privilegesOn[o.sort()], p) || !slices.Contains(privilegesOn[o.kind], p)
	})
}

// candidates lists all that one spelling may mean.
func (q question) candidates(x *index, parts []string) []object {
	var found []object
	add := func(schema, name, column string) {
		for _, t := range x.byShort[name] {
			o := object{t, column}
			if (schema == "" || schema == t.schema) && (column == "" || t.hasRows() && t.relation.Column(column) != nil) &&
				(q.kinds == nil || slices.Contains(q.kinds, o.sort())) &&
				(q.arguments == nil || t.routine != nil && sameArguments(q.arguments, t.routine.Arguments) || t.partlyKnown()) {
				found = append(found, o)
			}
		}
	}
	switch len(parts) {
	case 1:
		add("", parts[0], "")
		if len(found) == 0 && q.kinds == nil && parts[0] == "database" {
			found = append(found, object{target: x.byKey[key{class: surface.KindDatabase}]})
		}
	case 2:
		add(parts[0], parts[1], "")
		add("", parts[0], parts[1])
	default:
		add(parts[0], parts[1], parts[2])
	}
	return found
}

// objectIn finds what the question is about. The target is nil when the surface has no such thing.
func (q question) objectIn(x *index) (object, error) {
	named := q.candidates(x, q.spellings[0])
	if len(named) == 0 {
		named = q.candidates(x, q.spellings[1])
	}
	fitting := slices.DeleteFunc(slices.Clone(named), func(o object) bool { return o.partlyKnown() || len(q.privilegesOn(o)) == 0 })
	first := q.spellings[0][0]
	switch {
	case len(fitting) == 1:
		return fitting[0], nil
	case len(fitting) > 1:
		return object{}, q.ambiguous(fitting)
	case len(named) > 0 && named[0].partlyKnown(), len(named) == 0 && (strings.HasPrefix(first, "pg_") || first == "information_schema"):
		return object{}, domain.Refuse(domain.Invalid, "%s belongs to the server or an extension, and a snapshot does not hold all its grants.", domain.OneLine(q.object)).
			Then("Grants added to it show among the differences.")
	case len(named) > 0:
		o := named[0]
		taken := slices.DeleteFunc(slices.Clone(privilegeWords[2:]), func(p string) bool { return len(question{privilege: p}.privilegesOn(o)) == 0 })
		return object{}, domain.Refuse(domain.Invalid, "%s does not apply to the %s %s.", q.privilege, kindName(o.sort()), domain.OneLine(o.fullName())).
			Then("Ask about %s.", list(taken, "or", len(taken)))
	}
	return object{}, nil
}

func (q question) ambiguous(among []object) error {
	var names []string
	for _, o := range among {
		names = append(names, domain.OneLine(kindName(o.sort())+" "+o.fullName()))
	}
	return domain.Refuse(domain.Invalid, "%s may mean %s.", domain.OneLine(q.object), list(names, "or", maxListed)).Then("Write it in full, as one of those.")
}

var typeAliases = map[string]string{
	"int": "integer", "int4": "integer", "int2": "smallint", "int8": "bigint", "bool": "boolean", "decimal": "numeric",
	"float4": "real", "float8": "double precision", "float": "double precision", "varchar": "character varying", "char": "character", "bpchar": "character",
	"timestamptz": "timestamp with time zone", "timetz": "time with time zone", "varbit": "bit varying",
	"timestamp": "timestamp without time zone", "time": "time without time zone",
}

// splitArguments reads a list of types in their full spelling, without lengths.
func splitArguments(text string) []tokens {
	all := []tokens{}
	for _, argument := range tokenize(text).split(",") {
		var kept tokens
		for i := 0; i < len(argument); i++ {
			switch t := argument[i]; {
			case argument.is(i, "("):
				i += 1 + argument[i+1:].find()
			case t.kind == word && !argument.isName(i+1):
				kept = append(kept, tokenize(cmp.Or(typeAliases[t.text], t.text))...)
			default:
				kept = append(kept, t)
			}
		}
		if len(kept) > 0 {
			all = append(all, kept)
		}
	}
	return all
}

// sameArguments lets a typed argument have a parameter's name before it, or lack its type's schema.
func sameArguments(typed []tokens, declared string) bool {
	return slices.EqualFunc(typed, splitArguments(declared), func(t, d tokens) bool {
		if d.is(1, ".") && !slices.Contains(t, token{symbol, "."}) {
			d = d[2:]
		}
		return len(t) >= len(d) && slices.Equal(t[len(t)-len(d):], d)
	})
}
