package surface

// Public is the grantee that stands for every role. No role can have this name.
const Public = "public"

// Privilege is a privilege as GRANT spells it.
type Privilege string

// The privileges. Maintain exists from PostgreSQL 17, Set and AlterSystem from 15.
const (
	Select      Privilege = "SELECT"
	Insert      Privilege = "INSERT"
	Update      Privilege = "UPDATE"
	Delete      Privilege = "DELETE"
	Truncate    Privilege = "TRUNCATE"
	References  Privilege = "REFERENCES"
	TriggerOn   Privilege = "TRIGGER"
	Maintain    Privilege = "MAINTAIN"
	Execute     Privilege = "EXECUTE"
	Usage       Privilege = "USAGE"
	Create      Privilege = "CREATE"
	Connect     Privilege = "CONNECT"
	Temporary   Privilege = "TEMPORARY"
	Set         Privilege = "SET"
	AlterSystem Privilege = "ALTER SYSTEM"
)

// Grant is one privilege that one role holds. Who granted it is not kept.
type Grant struct {
	Grantee   string    `json:"grantee"`
	Privilege Privilege `json:"privilege"`
	Grantable bool      `json:"grantable,omitempty"`
	CloneOnly bool      `json:"clone_only,omitempty"`
}

// ACL is every grant on an object, with the defaults written out: the owner's
// privileges and PUBLIC's are in it. An empty one grants nothing.
type ACL []Grant

// Find returns the grant made to this very grantee. Memberships and Public are not followed.
func (acl ACL) Find(grantee string, privilege Privilege) (Grant, bool) {
	for _, grant := range acl {
		if grant.Grantee == grantee && grant.Privilege == privilege {
			return grant, true
		}
	}
	return Grant{}, false
}

// Role is a role of the cluster.
type Role struct {
	Name        string `json:"name"`
	Superuser   bool   `json:"superuser,omitempty"`
	Inherit     bool   `json:"inherit,omitempty"`
	CreateRole  bool   `json:"create_role,omitempty"`
	CreateDB    bool   `json:"create_db,omitempty"`
	Login       bool   `json:"login,omitempty"`
	Replication bool   `json:"replication,omitempty"`
	BypassRLS   bool   `json:"bypass_rls,omitempty"`
	// ConnectionLimit is -1 for none.
	ConnectionLimit int `json:"connection_limit"`
	// ValidUntil is when the password expires, or empty for never.
	ValidUntil string `json:"valid_until,omitempty"`
	// Settings are those in force in this database, whether set for it or for all.
	Settings  []Setting `json:"settings,omitempty"`
	CloneOnly bool      `json:"clone_only,omitempty"`
}

// Membership says that Member belongs to Role. Before PostgreSQL 16, Inherit is
// the member's own attribute and Set is always true, so they mean the same on
// every version. The database owner's place in pg_database_owner is not listed.
type Membership struct {
	Role      string `json:"role"`
	Member    string `json:"member"`
	Admin     bool   `json:"admin,omitempty"`
	Inherit   bool   `json:"inherit,omitempty"`
	Set       bool   `json:"set,omitempty"`
	CloneOnly bool   `json:"clone_only,omitempty"`
}

// DefaultPrivilege is what will be granted on the objects that Role creates.
type DefaultPrivilege struct {
	Role string `json:"role"`
	// Schema is empty for every schema, and then ACL replaces the built-in
	// default. Otherwise ACL adds to it.
	Schema string `json:"schema,omitempty"`
	// On is TABLES, SEQUENCES, FUNCTIONS, TYPES, SCHEMAS or LARGE OBJECTS.
	On  string `json:"on"`
	ACL ACL    `json:"acl,omitempty"`
}

// BuiltIn returns what the same objects get when no default privilege is set.
func (d DefaultPrivilege) BuiltIn(major int) ACL {
	if d.Schema != "" {
		return nil
	}
	var acl ACL
	give := func(grantee string, privileges ...Privilege) {
		for _, privilege := range privileges {
			acl = append(acl, Grant{Grantee: grantee, Privilege: privilege})
		}
	}
	switch d.On {
	case "TABLES":
		give(d.Role, Select, Insert, Update, Delete, Truncate, References, TriggerOn)
		if major >= 17 {
			give(d.Role, Maintain)
		}
	case "SEQUENCES":
		give(d.Role, Select, Update, Usage)
	case "FUNCTIONS":
		give(d.Role, Execute)
		give(Public, Execute)
	case "TYPES":
		give(d.Role, Usage)
		give(Public, Usage)
	case "SCHEMAS":
		give(d.Role, Usage, Create)
	case "LARGE OBJECTS":
		give(d.Role, Select, Update)
	}
	return acl
}
