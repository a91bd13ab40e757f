// Package surface describes one view of a database, the clone or production:
// its structure and all its authority, as plain data.
//
// Names are kept as the catalogs have them, unquoted. Types and expressions are
// as PostgreSQL prints them, with every name outside pg_catalog qualified.
package surface

// Format is the version of the snapshot's JSON that this program writes.
const Format = 1

// Snapshot is what a database's catalogs said at one moment. It holds no rows,
// no time, no address and no password.
type Snapshot struct {
	Format int `json:"format"`
	// ServerVersion is server_version_num, such as 150008.
	ServerVersion int      `json:"server_version"`
	Database      Database `json:"database"`
	// Bootstrap names the superuser that the cluster was made with.
	Bootstrap string `json:"bootstrap"`
	// Migrator names the role that ran the migrations, where that is known.
	Migrator string `json:"migrator,omitempty"`
	// CapturedBy names the role that read the catalogs.
	CapturedBy string `json:"captured_by,omitempty"`

	// Roles includes the predefined ones, such as pg_read_all_data.
	Roles       []Role       `json:"roles"`
	Memberships []Membership `json:"memberships,omitempty"`
	// Schemas leaves out pg_catalog, information_schema, and the toast and temporary ones.
	Schemas           []Schema           `json:"schemas,omitempty"`
	Relations         []Relation         `json:"relations,omitempty"`
	Routines          []Routine          `json:"routines,omitempty"`
	Objects           []Object           `json:"objects,omitempty"`
	DefaultPrivileges []DefaultPrivilege `json:"default_privileges,omitempty"`

	NotCompared []Gap    `json:"not_compared,omitempty"`
	Setup       Setup    `json:"setup,omitzero"`
	Notes       []string `json:"notes,omitempty"`
}

// Major returns the server's major version.
func (s *Snapshot) Major() int { return s.ServerVersion / 10000 }

// Gap is something about which a snapshot says nothing.
type Gap struct {
	Kind   Kind   `json:"kind"`
	Reason string `json:"reason"`
	// Unreadable says that the kind is usually captured, and this time could not be.
	Unreadable bool `json:"unreadable,omitempty"`
}

// Database is the database that was captured.
type Database struct {
	Name     string    `json:"name"`
	Owner    string    `json:"owner"`
	ACL      ACL       `json:"acl,omitempty"`
	Settings []Setting `json:"settings,omitempty"`
}

// Hidden stands in for text that may be a secret.
const Hidden = "(hidden)"

// Setting is a named value: a configuration parameter, an option or an attribute.
type Setting struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Lookup returns the value that the settings give a name.
func Lookup(settings []Setting, name string) (string, bool) {
	for _, setting := range settings {
		if setting.Name == name {
			return setting.Value, true
		}
	}
	return "", false
}

// Schema is a namespace.
type Schema struct {
	Name  string `json:"name"`
	Owner string `json:"owner"`
	ACL   ACL    `json:"acl,omitempty"`
	// Extension names the extension that this is a member of.
	Extension string `json:"extension,omitempty"`
	CloneOnly bool   `json:"clone_only,omitempty"`
}

// Routine is a function, a procedure or an aggregate.
type Routine struct {
	Kind   Kind   `json:"kind"`
	Schema string `json:"schema"`
	Name   string `json:"name"`
	// Arguments are the types that identify it: "bigint, text".
	Arguments string `json:"arguments"`
	// Parameters are as declared, with names, modes and defaults.
	Parameters string `json:"parameters,omitempty"`
	// Result is empty for a procedure. It is "trigger" for a trigger function.
	Result   string `json:"result,omitempty"`
	Language string `json:"language"`
	Body     string `json:"body"`
	// Parsed says that Body is a BEGIN ATOMIC block or a RETURN, which the server
	// has analysed. Only then are Reads and Calls complete.
	Parsed bool `json:"parsed,omitempty"`
	// Traits are the words of its declaration: "STABLE STRICT PARALLEL SAFE".
	Traits    string      `json:"traits,omitempty"`
	Definer   bool        `json:"definer,omitempty"`
	Settings  []Setting   `json:"settings,omitempty"`
	Owner     string      `json:"owner"`
	ACL       ACL         `json:"acl,omitempty"`
	Reads     []Reference `json:"reads,omitempty"`
	Calls     []string    `json:"calls,omitempty"`
	Extension string      `json:"extension,omitempty"`
	CloneOnly bool        `json:"clone_only,omitempty"`
}

// FullName is the routine's signature, as lists of calls have it: desk.promote(bigint).
func (r *Routine) FullName() string { return Qualify(r.Schema, r.Name) + "(" + r.Arguments + ")" }

// Object is a thing of any kind that has no type of its own here.
type Object struct {
	Kind Kind `json:"kind"`
	// Schema is empty for kinds that live in none.
	Schema string `json:"schema,omitempty"`
	Name   string `json:"name"`
	// Detail follows the name where that alone is not unique: an operator's argument types.
	Detail string `json:"detail,omitempty"`
	// Owner is empty for kinds that have none.
	Owner      string    `json:"owner,omitempty"`
	ACL        ACL       `json:"acl,omitempty"`
	Attributes []Setting `json:"attributes,omitempty"`
	Extension  string    `json:"extension,omitempty"`
	CloneOnly  bool      `json:"clone_only,omitempty"`
}

// FullName identifies the object among those of its kind.
func (o *Object) FullName() string { return Qualify(o.Schema, o.Name) + o.Detail }
