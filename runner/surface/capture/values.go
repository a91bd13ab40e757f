package capture

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"chassis/domain/surface"
)

// acl reads an aclitem[], each item of which is grantee=letters/grantor.
type acl surface.ACL

var privileges = map[rune]surface.Privilege{
	'r': surface.Select, 'a': surface.Insert, 'w': surface.Update, 'd': surface.Delete, 'D': surface.Truncate,
	'x': surface.References, 't': surface.TriggerOn, 'm': surface.Maintain, 'X': surface.Execute, 'U': surface.Usage,
	'C': surface.Create, 'c': surface.Connect, 'T': surface.Temporary, 's': surface.Set, 'A': surface.AlterSystem,
}

func (a *acl) UnmarshalJSON(text []byte) error {
	var items []string
	if err := json.Unmarshal(text, &items); err != nil {
		return err
	}
	for _, item := range items {
		grantee, rest := cutGrantee(item)
		letters, _, _ := strings.Cut(rest, "/")
		for i, letter := range letters {
			if letter == '*' {
				continue
			}
			privilege, known := privileges[letter]
			if !known {
				return fmt.Errorf("a privilege written %q", letter)
			}
			*a = append(*a, surface.Grant{Grantee: grantee, Privilege: privilege, Grantable: strings.HasPrefix(letters[i+1:], "*")})
		}
	}
	return nil
}

func cutGrantee(item string) (grantee, rest string) {
	quoted := false
	for i, c := range item {
		if c == '"' {
			quoted = !quoted
		}
		if c == '=' && !quoted {
			grantee, rest = item[:i], item[i+1:]
			break
		}
	}
	if strings.HasPrefix(grantee, `"`) {
		return strings.ReplaceAll(grantee[1:len(grantee)-1], `""`, `"`), rest
	}
	return cmp.Or(grantee, surface.Public), rest
}

// settings reads a text[] of name=value.
type settings []surface.Setting

func (s *settings) UnmarshalJSON(text []byte) error {
	var items []*string
	if err := json.Unmarshal(text, &items); err != nil {
		return err
	}
	for _, item := range items {
		if item != nil {
			name, value, _ := strings.Cut(*item, "=")
			*s = append(*s, surface.Setting{Name: name, Value: value})
		}
	}
	return nil
}

// printed is a definition. The server gives NULL for what was dropped a moment ago.
type printed string

func (p *printed) UnmarshalJSON(text []byte) error {
	if string(text) == "null" {
		return errChanged
	}
	return json.Unmarshal(text, (*string)(p))
}

// The functions below write the SQL that several queries share.

// firstUserOID is where the numbers of objects made after initdb begin.
const firstUserOID = "16384"

// made holds for an object that a user made in the namespace n, to last.
// An information_schema that was loaded again is all new, and still the server's.
func made(oid string) string {
	return oid + ` >= ` + firstUserOID + ` AND n.nspname !~ '^(pg_toast|pg_temp_)' AND (n.nspname <> 'information_schema' OR n.oid < ` + firstUserOID + `)`
}

func grants(column, letter, owner string) string {
	return `coalesce(` + column + `, acldefault('` + letter + `', ` + owner + `))`
}

func extensionOf(catalog, oid string) string {
	return `(SELECT e.extname FROM pg_depend d JOIN pg_extension e ON e.oid = d.refobjid
		WHERE d.classid = '` + catalog + `'::regclass AND d.objid = ` + oid + ` AND d.deptype = 'e' LIMIT 1)`
}

// standalone holds for an object that is neither an extension's nor a by-product of another.
func standalone(catalog, oid string) string {
	return `NOT EXISTS (SELECT FROM pg_depend d WHERE d.classid = '` + catalog + `'::regclass AND d.objid = ` + oid + ` AND d.deptype IN ('e', 'i'))`
}

// signature gives the parts of a routine's full name.
func signature(oid string) string {
	return `(SELECT json_build_object('schema', fn.nspname, 'name', f.proname, 'arguments', oidvectortypes(f.proargtypes))
		FROM pg_proc f JOIN pg_namespace fn ON fn.oid = f.pronamespace WHERE f.oid = ` + oid + `)`
}

// uses gives the columns reads and calls: an object's recorded dependencies.
// A rule's tie to its own relation as a whole is not a read.
func uses(catalog, oid, own string) string {
	from := ` FROM pg_depend d WHERE d.classid = '` + catalog + `'::regclass AND d.objid = ` + oid
	return `(SELECT json_agg(json_build_object('schema', un.nspname, 'name', u.relname, 'columns',
			ARRAY(SELECT attname FROM pg_attribute WHERE attrelid = u.oid AND attnum = ANY (used.numbers))))
		FROM (SELECT d.refobjid, array_agg(d.refobjsubid) AS numbers` + from + ` AND d.refclassid = 'pg_class'::regclass
			AND d.deptype = 'n' AND (d.refobjid, d.refobjsubid) <> (` + own + `, 0) GROUP BY 1) used
		JOIN pg_class u ON u.oid = used.refobjid JOIN pg_namespace un ON un.oid = u.relnamespace) AS reads,
		(SELECT json_agg(` + signature("called.refobjid") + `)
		FROM (SELECT DISTINCT d.refobjid` + from + ` AND d.refclassid = 'pg_proc'::regclass) called) AS calls`
}

// calls reads a list of signatures as full names.
type calls []string

func (c *calls) UnmarshalJSON(text []byte) error {
	var routines []surface.Routine
	err := json.Unmarshal(text, &routines)
	for i := range routines {
		*c = append(*c, routines[i].FullName())
	}
	return err
}

func state(column string) string {
	return `CASE ` + column + ` WHEN 'O' THEN 'enabled' WHEN 'D' THEN 'disabled' WHEN 'R' THEN 'replica' ELSE 'always' END`
}

// optionNames lists options without their values, which may be hosts and passwords.
func optionNames(column string) string {
	return `(SELECT string_agg(option_name, ', ' ORDER BY option_name) FROM pg_options_to_table(` + column + `))`
}
