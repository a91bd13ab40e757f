package domain

import "slices"

// Role is what a user may do. Each role includes the ones before it.
type Role string

// The roles, weakest first.
const (
	Viewer   Role = "viewer"
	Member   Role = "member"
	Approver Role = "approver"
	Admin    Role = "admin"
)

// Roles lists every role, weakest first.
func Roles() []Role { return []Role{Viewer, Member, Approver, Admin} }

// ParseRole reads a role's name.
func ParseRole(name string) (Role, error) {
	if !slices.Contains(Roles(), Role(name)) {
		return "", Refuse(Invalid, "%q is not a role.", name).Then("Use viewer, member, approver or admin.")
	}
	return Role(name), nil
}

// Includes reports whether r may do what needed may. An unknown role may do nothing.
func (r Role) Includes(needed Role) bool {
	rank := slices.Index(Roles(), needed)
	return rank >= 0 && slices.Index(Roles(), r) >= rank
}

// User is a person who can sign in.
type User struct {
	Name string `json:"name"`
	Role Role   `json:"role"`
}
