package surface

// Relation is a table, a view, a materialized view, a foreign table or a sequence.
type Relation struct {
	Kind   Kind   `json:"kind"`
	Schema string `json:"schema"`
	Name   string `json:"name"`
	Owner  string `json:"owner"`
	ACL    ACL    `json:"acl,omitempty"`
	// Columns are in the order of their names. A sequence has none.
	Columns []Column `json:"columns,omitempty"`

	RowSecurity      bool     `json:"row_security,omitempty"`
	ForceRowSecurity bool     `json:"force_row_security,omitempty"`
	Policies         []Policy `json:"policies,omitempty"`

	// Definition is a view's query, a sequence's parameters or a foreign table's server.
	Definition      string `json:"definition,omitempty"`
	SecurityInvoker bool   `json:"security_invoker,omitempty"`
	SecurityBarrier bool   `json:"security_barrier,omitempty"`
	// CheckOption is "local", "cascaded" or empty.
	CheckOption string `json:"check_option,omitempty"`
	// Options are the remaining ones, such as fillfactor.
	Options []Setting `json:"options,omitempty"`
	// Reads and Calls are what a view's query uses, apart from the server's own objects.
	Reads []Reference `json:"reads,omitempty"`
	Calls []string    `json:"calls,omitempty"`

	// PartitionKey is set on a partitioned table, and PartitionBound on a partition.
	PartitionKey   string `json:"partition_key,omitempty"`
	PartitionBound string `json:"partition_bound,omitempty"`
	// Parents are the tables that this one is a partition of or inherits from.
	Parents []Reference `json:"parents,omitempty"`
	// OwnedBy is the column to which a serial's or an identity's sequence belongs.
	OwnedBy  *Reference `json:"owned_by,omitempty"`
	Unlogged bool       `json:"unlogged,omitempty"`
	// ReplicaIdentity is empty for the default.
	ReplicaIdentity string `json:"replica_identity,omitempty"`

	// A partition's copies of its parent's constraints, indexes and triggers are
	// left out, unless their state is not the usual one.
	Constraints []Constraint `json:"constraints,omitempty"`
	Indexes     []Index      `json:"indexes,omitempty"`
	Triggers    []Trigger    `json:"triggers,omitempty"`
	Rules       []Rule       `json:"rules,omitempty"`

	// Extension names the extension that this is a member of.
	Extension string `json:"extension,omitempty"`
	CloneOnly bool   `json:"clone_only,omitempty"`
}

// FullName is the relation's name with its schema.
func (r *Relation) FullName() string { return Qualify(r.Schema, r.Name) }

// Reference names a relation, and those of its columns that are used.
type Reference struct {
	Schema  string   `json:"schema"`
	Name    string   `json:"name"`
	Columns []string `json:"columns,omitempty"`
}

// FullName is the relation's name with its schema.
func (r Reference) FullName() string { return Qualify(r.Schema, r.Name) }

// Column is one of a relation's columns.
type Column struct {
	Name    string `json:"name"`
	Type    string `json:"type"`
	NotNull bool   `json:"not_null,omitempty"`
	// Default is the expression of a default or of a generated column.
	Default string `json:"default,omitempty"`
	// Generated is "stored", "virtual", "always as identity", "by default as identity" or empty.
	Generated string `json:"generated,omitempty"`
	// Collation is empty when it is the type's own.
	Collation string `json:"collation,omitempty"`
	// ACL holds only what was granted on the column itself.
	ACL       ACL  `json:"acl,omitempty"`
	CloneOnly bool `json:"clone_only,omitempty"`
}

// Policy is a rule of row security.
type Policy struct {
	Name string `json:"name"`
	// Command is ALL, SELECT, INSERT, UPDATE or DELETE.
	Command     string `json:"command"`
	Restrictive bool   `json:"restrictive,omitempty"`
	// Roles may hold Public.
	Roles []string `json:"roles"`
	// Using and Check are empty when the policy has no such clause.
	Using     string `json:"using,omitempty"`
	Check     string `json:"check,omitempty"`
	CloneOnly bool   `json:"clone_only,omitempty"`
}

// Constraint is a key, a check or an exclusion.
type Constraint struct {
	Name       string `json:"name"`
	Definition string `json:"definition"`
	NotValid   bool   `json:"not_valid,omitempty"`
	// Disabled says that it is not enforced, or that the triggers that enforce it are off.
	Disabled  bool `json:"disabled,omitempty"`
	CloneOnly bool `json:"clone_only,omitempty"`
}

// Index is an index. One that only serves a constraint is left out while it is valid.
type Index struct {
	Name       string `json:"name"`
	Definition string `json:"definition"`
	Invalid    bool   `json:"invalid,omitempty"`
	CloneOnly  bool   `json:"clone_only,omitempty"`
}

// State says when a trigger or a rule fires.
type State string

// The states. A Replica one does not fire in ordinary sessions.
const (
	Enabled  State = "enabled"
	Disabled State = "disabled"
	Replica  State = "replica"
	Always   State = "always"
)

// Trigger is a trigger that a user made.
type Trigger struct {
	Name       string `json:"name"`
	Definition string `json:"definition"`
	State      State  `json:"state"`
	// Routine is the full name of what it runs.
	Routine   string `json:"routine"`
	CloneOnly bool   `json:"clone_only,omitempty"`
}

// Rule is a rewrite rule other than a view's own query.
type Rule struct {
	Name string `json:"name"`
	// Command is INSERT, UPDATE or DELETE.
	Command    string      `json:"command"`
	Instead    bool        `json:"instead,omitempty"`
	Definition string      `json:"definition"`
	State      State       `json:"state"`
	Reads      []Reference `json:"reads,omitempty"`
	Calls      []string    `json:"calls,omitempty"`
	CloneOnly  bool        `json:"clone_only,omitempty"`
}
