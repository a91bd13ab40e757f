// Package access works out, from a snapshot alone, what a role can do and why.
//
// Sentences hold names as the catalogs have them. Whoever shows one makes it printable.
package access

import "chassis/domain/surface"

// Reach is an answer in one word.
type Reach string

// The reaches, from the least to the most.
const (
	// No means that the statement is refused, and that no other way is known.
	No Reach = "no"
	// NoRows means that the statement runs, and row security leaves it no row.
	NoRows Reach = "no_rows"
	// Indirectly means that a statement on the object itself gets nowhere, and another way does.
	Indirectly Reach = "indirectly"
	// Partly means that the statement runs on some columns or some rows.
	Partly Reach = "partly"
	// Yes means that the statement runs on every column and every row.
	Yes Reach = "yes"
)

// How is the sort of a way.
type How string

// With the first two, the statement names the object itself.
const (
	Directly       How = "directly"
	AfterSetRole   How = "set_role"
	ThroughParent  How = "parent"
	ThroughView    How = "view"
	ThroughRoutine How = "routine"
	AfterSelfGrant How = "self_grant"
)

func (h How) direct() bool { return h == Directly || h == AfterSetRole }

// Rows says how many rows a way leads to.
type Rows string

// SomeRows stands for a condition, which may hold for any number of them.
const (
	AllRows  Rows = "all"
	SomeRows Rows = "some"
	NoRow    Rows = "none"
)

// Way is one way in which a role gets at an object.
type Way struct {
	How       How               `json:"how"`
	Privilege surface.Privilege `json:"privilege"`
	// As is the role to set first, if any.
	As string `json:"as,omitempty"`
	// Through lists the views, routines or parents on the way, from the one that the statement names.
	Through []string `json:"through,omitempty"`
	// Columns is empty for all of them.
	Columns []string `json:"columns,omitempty"`
	// Rows is what row security leaves. A view's or a routine's own filter comes on top.
	Rows Rows `json:"rows,omitempty"`
	// Grantable says that the role may give the privilege to others.
	Grantable bool `json:"grantable,omitempty"`
}

// Answer says whether a role can do something on one surface.
type Answer struct {
	// Allowed says that a statement that names the object, tried as the role and
	// after SET ROLE if need be, is not refused for lack of privilege. One column
	// is enough. Reach tells the shades of yes and of no apart.
	Allowed  bool   `json:"allowed"`
	Reach    Reach  `json:"reach"`
	Sentence string `json:"sentence"`
	// Because is the chain of reasons, and is never empty.
	Because []string `json:"because"`

	// Role and Object are the names as they were understood.
	Role   string       `json:"role"`
	Object string       `json:"object"`
	Kind   surface.Kind `json:"kind,omitempty"`
	// Missing is "role" or "object" when the surface has no such thing.
	Missing string `json:"missing,omitempty"`
	// Ways leaves out each way that gives no more than an earlier one.
	Ways []Way `json:"ways,omitempty"`
	// CloneOnly says that the role would get nowhere without the clone's set-up.
	CloneOnly bool `json:"clone_only,omitempty"`

	// obstacle is the first of the reasons that speaks against the role.
	obstacle string
}

// Reaches reports whether the role gets at anything, by any way.
func (a Answer) Reaches() bool { return a.Reach == Indirectly || a.reachesItself() }

func (a Answer) reachesItself() bool { return a.Reach == Partly || a.Reach == Yes }
