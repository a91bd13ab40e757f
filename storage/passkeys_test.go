package storage_test

import (
	"fmt"
	"testing"
	"time"

	"chassis/domain"
	"chassis/storage"
)

func TestAChallengeIsSpentOnceAndExpires(t *testing.T) {
	db, _ := open(t)
	ctx := t.Context()
	ok(t, db.KeepChallenge(ctx, "live", []byte("{}"), time.Hour))
	ok(t, db.KeepChallenge(ctx, "old", []byte("{}"), -time.Second))
	equal(t, successes(together(4, func(int) error { return second(db.SpendChallenge(ctx, "live")) })), 1)
	refused(t, second(db.SpendChallenge(ctx, "old")), domain.Unauthenticated)
}

func TestPasskeysAreBoundedAndHaveOneOwner(t *testing.T) {
	db, conn := open(t)
	ctx := t.Context()
	add := func(user string, i int) error {
		return db.AddPasskey(ctx, user, storage.Passkey{ID: fmt.Sprint(i), Host: "localhost", Credential: []byte("{}")})
	}
	ok(t, db.EnsureUser(ctx, "lead", domain.Viewer))
	ok(t, db.EnsureUser(ctx, "other", domain.Viewer))
	for i := range storage.MaxPasskeys {
		ok(t, add("lead", i))
	}
	refused(t, add("lead", -1), domain.Conflict)
	refused(t, add("other", 0), domain.Conflict)
	ok(t, add("other", -1))
	ok(t, db.RemovePasskeys(ctx, "Lead"))
	equal(t, count(t, conn, "passkeys"), 1)
	ok(t, db.RemoveUser(ctx, "other"))
	refused(t, second(db.PasskeyUser(ctx, "-1")), domain.Unauthenticated)
}

func TestConfirmingRefreshesOneSession(t *testing.T) {
	db, conn := open(t)
	ctx := t.Context()
	ok(t, db.EnsureUser(ctx, "lead", domain.Viewer))
	var secrets [2]string
	for i := range secrets {
		var err error
		secrets[i], err = db.CreateSession(ctx, "lead", "", 24*time.Hour)
		ok(t, err)
	}
	execute(t, conn, `UPDATE sessions SET confirmed_at = now() - interval '2 hours'`)
	ok(t, db.ConfirmSession(ctx, secrets[0]))
	for i, secret := range append(secrets[:], "") {
		recent, err := db.SessionConfirmed(ctx, secret, time.Hour)
		ok(t, err)
		equal(t, recent, i == 0)
	}
}
