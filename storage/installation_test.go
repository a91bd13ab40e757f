package storage_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"chassis/domain"
	"chassis/storage/pgtest"
)

// shown renders the result of a look-up.
func shown[T any](value T, found bool, err error) string {
	if err != nil || !found {
		return fmt.Sprint("none ", err)
	}
	return fmt.Sprintf("%s", any(value))
}

const none = "none <nil>"

func TestValuesAreKeptUnderTheirKeys(t *testing.T) {
	db := pgtest.Open(t)
	ctx, key := t.Context(), strings.Repeat("k\x00", 5000)
	for _, value := range []string{"", "nul\x00"} {
		ok(t, db.Remember(ctx, "/repo", key, []byte(value), "r"))
		equal(t, shown(db.Recall(ctx, "/repo", key)), value)
		ok(t, db.CachePut(ctx, "digest", []byte(value)))
		equal(t, shown(db.CacheGet(ctx, "digest")), value)
		ok(t, db.SaveConversation(ctx, "/repo", "fixer", "p", []byte(value)))
		equal(t, shown(db.Conversation(ctx, "/repo", "fixer", "p")), value)
	}
	equal(t, shown(db.Recall(ctx, "/other", key)), none)
	equal(t, shown(db.CacheGet(ctx, "other")), none)
	equal(t, shown(db.Conversation(ctx, "/repo", "auditor", "p")), none)
}

func TestSwitchesRecordWhoTurnedThemOff(t *testing.T) {
	db := pgtest.Open(t)
	ctx := t.Context()
	for i, name := range []string{"rules", "operator", "delivery", "rules"} {
		ok(t, db.SetSwitch(ctx, name, true, fmt.Sprint("admin", i)))
	}
	ok(t, db.SetSwitch(ctx, "operator", false, "admin"))
	off, err := db.SwitchesOff(ctx)
	ok(t, err)
	equal(t, len(off), 2)
	equal(t, [4]string{off[0].Name, off[0].By, off[1].Name, off[1].By}, [4]string{"delivery", "admin2", "rules", "admin0"})
}

func TestRepositoriesAreRegisteredOnce(t *testing.T) {
	db := pgtest.Open(t)
	ctx := t.Context()
	ok(t, db.AddRepository(ctx, "shop", "/shop"))
	ok(t, db.AddRepository(ctx, "shop", "/shop"))
	refused(t, db.AddRepository(ctx, "shop", "/elsewhere"), domain.Conflict)
	refused(t, db.AddRepository(ctx, "../up", "/shop"), domain.Invalid)
	refused(t, db.AddRepository(ctx, "nul", "/\x00"), domain.Invalid)
	shop, err := db.Repository(ctx, "shop")
	ok(t, err)
	equal(t, shop.Location, "/shop")
	ok(t, db.RemoveRepository(ctx, "shop"))
	refused(t, db.RemoveRepository(ctx, "shop"), domain.NotFound)
	all, err := db.Repositories(ctx)
	ok(t, err)
	equal(t, len(all), 0)
}

func TestOnlyALiveServerIsLinkedTo(t *testing.T) {
	db := pgtest.Open(t)
	ctx := t.Context()
	ok(t, db.AnnounceServer(ctx, "dead", "http://dead", lapsed))
	equal(t, shown(db.ServerURL(ctx)), none)
	ok(t, db.AnnounceServer(ctx, "a", "http://a", time.Hour))
	ok(t, db.AnnounceServer(ctx, "b", "http://b", time.Hour))
	equal(t, shown(db.ServerURL(ctx)), "http://a")
	ok(t, db.WithdrawServer(ctx, "a"))
	equal(t, shown(db.ServerURL(ctx)), "http://b")
}

func TestHoldCountsFailuresAndIsNeverShortened(t *testing.T) {
	db := pgtest.Open(t)
	ctx := t.Context()
	ok(t, db.HoldProvider(ctx, "p", domain.Quota, time.Unix(200, 0)))
	ok(t, db.HoldProvider(ctx, "p", domain.Outage, time.Unix(100, 0)))
	hold, _, err := db.ProviderHold(ctx, "p")
	ok(t, err)
	equal(t, fmt.Sprintf("%s %d %d", hold.Kind, hold.Until.Unix(), hold.Failures), "quota 200 2")
	ok(t, db.ClearProvider(ctx, "p"))
	equal(t, shown(db.ProviderHold(ctx, "p")), none)
}
