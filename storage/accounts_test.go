package storage_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"chassis/domain"
	"chassis/storage"
	"chassis/storage/pgtest"
)

const password = "long enough"

func second[T any](_ T, err error) error { return err }

func TestPasswords(t *testing.T) {
	db, conn := open(t)
	ctx := t.Context()
	ok(t, db.AddUser(ctx, "Lead", domain.Approver, password))
	ok(t, db.EnsureUser(ctx, "demo", domain.Viewer))
	ok(t, db.EnsureUser(ctx, "lead", domain.Admin))
	refused(t, db.AddUser(ctx, "lead", domain.Admin, password), domain.Conflict)
	refused(t, db.AddUser(ctx, "new", domain.Admin, "ééééééé"), domain.Invalid)
	refused(t, db.AddUser(ctx, "new", "king", password), domain.Invalid)
	refused(t, db.AddUser(ctx, "new\n", domain.Admin, password), domain.Invalid)
	equal(t, count(t, conn, "users WHERE password LIKE '$argon2id$%'"), 1)

	user, err := db.CheckPassword(ctx, "lead", password)
	ok(t, err)
	equal(t, user, domain.User{Name: "Lead", Role: domain.Approver})
	for _, try := range [][2]string{{"Lead", "wrong"}, {"unknown", password}, {"demo", ""}, {"\x00", password}} {
		refused(t, second(db.CheckPassword(ctx, try[0], try[1])), domain.Unauthenticated)
	}

	session, err := db.CreateSession(ctx, "Lead", "phone", time.Hour)
	ok(t, err)
	ok(t, db.SetPassword(ctx, "Lead", "another one"))
	refused(t, second(db.SessionUser(ctx, session)), domain.Unauthenticated)
	refused(t, second(db.CheckPassword(ctx, "Lead", password)), domain.Unauthenticated)
	ok(t, second(db.CheckPassword(ctx, "Lead", "another one")))
	refused(t, db.SetPassword(ctx, "unknown", password), domain.NotFound)
}

func TestLastAdminStays(t *testing.T) {
	db := pgtest.Open(t)
	ctx := t.Context()
	for name, role := range map[string]domain.Role{"admin0": domain.Admin, "admin1": domain.Admin, "viewer": domain.Viewer} {
		ok(t, db.EnsureUser(ctx, name, role))
	}
	equal(t, successes(together(2, func(i int) error { return db.RemoveUser(ctx, fmt.Sprint("admin", i)) })), 1)
	users, err := db.Users(ctx)
	ok(t, err)
	refused(t, db.SetRole(ctx, users[0].Name, domain.Member), domain.Conflict)
	ok(t, db.SetRole(ctx, "viewer", domain.Admin))
	ok(t, db.RemoveUser(ctx, users[0].Name))
	ok(t, db.RemoveUser(ctx, "viewer"))
	refused(t, db.RemoveUser(ctx, "viewer"), domain.NotFound)
}

func TestTokensAndSessionsAreHashedAndRevocable(t *testing.T) {
	db, conn := open(t)
	ctx := t.Context()
	ok(t, db.EnsureUser(ctx, "lead", domain.Member))
	ok(t, db.EnsureUser(ctx, "other", domain.Member))
	refused(t, second(db.CreateToken(ctx, "unknown")), domain.NotFound)
	token, err := db.CreateToken(ctx, "lead")
	ok(t, err)
	equal(t, strings.HasPrefix(token, storage.TokenPrefix), true)
	equal(t, count(t, conn, "tokens t WHERE strpos(t::text, '"+token+"') > 0"), 0)
	user, err := db.TokenUser(ctx, token)
	ok(t, err)
	equal(t, user.Name, "lead")
	tokens, err := db.Tokens(ctx, "")
	ok(t, err)
	equal(t, len(tokens) == 1 && !tokens[0].LastUsed.IsZero(), true)
	refused(t, db.RevokeToken(ctx, "other", tokens[0].ID), domain.NotFound)
	ok(t, db.RevokeToken(ctx, "lead", tokens[0].ID))
	refused(t, second(db.TokenUser(ctx, token)), domain.Unauthenticated)

	var secrets []string
	for _, ttl := range []time.Duration{time.Hour, time.Hour, lapsed} {
		secret, err := db.CreateSession(ctx, "lead", "phone\x00\xff", ttl)
		ok(t, err)
		equal(t, count(t, conn, "sessions s WHERE strpos(s::text, '"+secret+"') > 0"), 0)
		secrets = append(secrets, secret)
	}
	refused(t, second(db.SessionUser(ctx, secrets[2])), domain.Unauthenticated)
	refused(t, db.RevokeSession(ctx, "other", storage.SessionID(secrets[0])), domain.NotFound)
	ok(t, db.RevokeSession(ctx, "lead", storage.SessionID(secrets[0])))
	sessions, err := db.Sessions(ctx, "lead")
	ok(t, err)
	equal(t, len(sessions) == 1 && sessions[0].ID == storage.SessionID(secrets[1]), true)
	ok(t, second(db.SessionUser(ctx, secrets[1])))
	ok(t, db.RevokeSessions(ctx, "lead"))
	refused(t, second(db.SessionUser(ctx, secrets[1])), domain.Unauthenticated)
}

func TestSetUpHappensOnce(t *testing.T) {
	db := pgtest.Open(t)
	ctx := t.Context()
	var links []string
	for _, ttl := range []time.Duration{time.Hour, time.Hour, lapsed} {
		link, err := db.CreateSetupLink(ctx, ttl)
		ok(t, err)
		links = append(links, link)
	}
	refused(t, db.CheckSetupLink(ctx, links[2]), domain.Unauthenticated)
	refused(t, second(db.SpendSignInLink(ctx, links[0])), domain.Unauthenticated)
	refused(t, second(db.CompleteSetup(ctx, links[0], "admin", "short")), domain.Invalid)
	ok(t, db.CheckSetupLink(ctx, links[0]))
	equal(t, successes(together(4, func(i int) error {
		return second(db.CompleteSetup(ctx, links[i%2], fmt.Sprint("admin", i), password))
	})), 1)
	users, err := db.Users(ctx)
	ok(t, err)
	equal(t, len(users) == 1 && users[0].Role == domain.Admin, true)
	refused(t, second(db.CreateSetupLink(ctx, time.Hour)), domain.Conflict)
}

func TestSignInLinkWorksOnce(t *testing.T) {
	db := pgtest.Open(t)
	ctx := t.Context()
	ok(t, db.EnsureUser(ctx, "demo", domain.Approver))
	link, err := db.CreateSignInLink(ctx, "demo", time.Hour)
	ok(t, err)
	expired, err := db.CreateSignInLink(ctx, "demo", lapsed)
	ok(t, err)
	refused(t, second(db.SpendSignInLink(ctx, expired)), domain.Unauthenticated)
	user, err := db.CheckSignInLink(ctx, link)
	ok(t, err)
	equal(t, user.Name, "demo")
	equal(t, successes(together(8, func(int) error { return second(db.SpendSignInLink(ctx, link)) })), 1)
}

func TestSecretIsMadeOnce(t *testing.T) {
	db := pgtest.Open(t)
	secrets := make([][]byte, 8)
	ok(t, errors.Join(together(len(secrets), func(i int) (err error) {
		secrets[i], err = db.Secret(t.Context(), fmt.Sprint("key", i/7))
		return err
	})...))
	for i, secret := range secrets {
		equal(t, [32]byte(secret) == [32]byte(secrets[0]), i < 7)
	}
}
