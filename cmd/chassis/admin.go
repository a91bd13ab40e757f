package main

import (
	"time"

	"github.com/spf13/cobra"

	"chassis/domain"
	"chassis/storage"
)

func (a *app) userCommand() *cobra.Command {
	var roleName string
	var fromStdin bool
	add := command("add NAME", "Add a user", a.opened(func(cmd *cobra.Command, args []string) error {
		role, err := domain.ParseRole(roleName)
		if err != nil {
			return err
		}
		password, err := a.readPassword(cmd.Context(), fromStdin)
		if err == nil {
			err = a.db.AddUser(cmd.Context(), args[0], role, password)
		}
		if err != nil {
			return err
		}
		return a.result(domain.User{Name: args[0], Role: role}, "Added %s, with the role %s.", args[0], role)
	}))
	add.Flags().StringVar(&roleName, "role", string(domain.Viewer), "the `role`: viewer, member, approver or admin; each includes the one before")
	password := command("password NAME", "Set a user's password, and sign them out everywhere", a.opened(func(cmd *cobra.Command, args []string) error {
		password, err := a.readPassword(cmd.Context(), fromStdin)
		if err != nil {
			return err
		}
		return a.did(a.db.SetPassword(cmd.Context(), args[0], password), "Set the password of %s.", args[0])
	}))
	for _, cmd := range []*cobra.Command{add, password} {
		cmd.Flags().BoolVar(&fromStdin, "password-stdin", false, "read the password from standard input")
	}
	return family("user", "Manage who can sign in", add, password, a.removePasskeysCommand(),
		command("role NAME ROLE", "Change a user's role", a.opened(func(cmd *cobra.Command, args []string) error {
			role, err := domain.ParseRole(args[1])
			if err != nil {
				return err
			}
			return a.did(a.db.SetRole(cmd.Context(), args[0], role), "%s now has the role %s.", args[0], role)
		})),
		command("sign-out NAME", "Revoke all of a user's sessions", a.opened(func(cmd *cobra.Command, args []string) error {
			return a.did(a.db.RevokeSessions(cmd.Context(), args[0]), "Signed %s out everywhere.", args[0])
		})),
		command("remove NAME", "Remove a user, with their tokens and sessions", a.opened(func(cmd *cobra.Command, args []string) error {
			return a.did(a.db.RemoveUser(cmd.Context(), args[0]), "Removed %s.", args[0])
		})),
		command("list", "List the users", a.opened(func(cmd *cobra.Command, _ []string) error {
			users, err := a.db.Users(cmd.Context())
			if err != nil {
				return err
			}
			return listing(a, users, "No users. Add one with chassis user add NAME --role admin.", []string{"USER", "ROLE"},
				func(u domain.User) []string { return []string{u.Name, string(u.Role)} })
		})),
	)
}

type tokenJSON struct {
	ID        string    `json:"id"`
	User      string    `json:"user"`
	CreatedAt time.Time `json:"created_at"`
	LastUsed  time.Time `json:"last_used_at,omitzero"`
}

func (a *app) tokenCommand() *cobra.Command {
	return family("token", "Manage tokens for the API and chassis answer",
		command("create NAME", "Print a new token for the user NAME", a.opened(func(cmd *cobra.Command, args []string) error {
			token, err := a.db.CreateToken(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			return a.result(map[string]string{"id": storage.TokenID(token), "token": token}, "%s", token)
		})),
		command("revoke ID", "Revoke a token", a.opened(func(cmd *cobra.Command, args []string) error {
			return a.did(a.db.RevokeToken(cmd.Context(), "", args[0]), "Revoked the token %s.", args[0])
		})),
		command("list", "List the tokens, without revealing them", a.opened(func(cmd *cobra.Command, _ []string) error {
			tokens, err := a.db.Tokens(cmd.Context(), "")
			if err != nil {
				return err
			}
			return listing(a, converted(tokens, func(t storage.Token) tokenJSON { return tokenJSON(t) }),
				"No tokens. chassis token create NAME prints one.", []string{"ID", "USER", "CREATED"},
				func(t tokenJSON) []string { return []string{t.ID, t.User, t.CreatedAt.Local().Format(time.DateTime)} })
		})),
	)
}
