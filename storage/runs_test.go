package storage_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"chassis/domain"
	"chassis/storage"
	"chassis/storage/pgtest"
)

func TestTakenIDAndExclusiveKeyAreToldApart(t *testing.T) {
	db := pgtest.Open(t)
	create := func(id, repository string) (storage.Claim, error) {
		return db.CreateRun(t.Context(), storage.NewRun{ID: id, Repository: repository, Exclusive: "deploy", Node: "a"}, step(0, "x"))
	}
	first, err := create("first", "/one")
	ok(t, err)
	_, err = create("first", "/one")
	refused(t, err, domain.Conflict)
	equal(t, errors.Is(err, storage.ErrRunExists) && !errors.Is(err, storage.ErrExclusive), true)
	_, err = create("second", "/one")
	refused(t, err, domain.Conflict)
	equal(t, errors.Is(err, storage.ErrExclusive) && strings.Contains(err.Error(), "first"), true)
	_, err = create("elsewhere", "/two")
	ok(t, err)
	_, err = create("nul\x00", "/three")
	refused(t, err, domain.Invalid)

	ok(t, db.Commit(t.Context(), first, closing()))
	equal(t, successes(together(8, func(i int) error {
		_, err := create(fmt.Sprint("racer", i), "/one")
		return err
	})), 1)
}

func TestRunsAreFilteredAndPaged(t *testing.T) {
	db := pgtest.Open(t)
	ctx := t.Context()
	ok(t, db.Commit(ctx, start(t, db, "Alpha"), closing()))
	ok(t, db.Commit(ctx, start(t, db, "beta"), waiting()))
	start(t, db, "gamma")
	start(t, db, "100%")
	for want, filter := range map[string]storage.Filter{
		"100% gamma beta | Alpha |": {Limit: 3},
		"100% | gamma |":            {Status: "running", Limit: 1},
		"beta |":                    {WaitingOn: "human", Profile: "mend"},
		"Alpha |":                   {Search: "aLP"},
		"100% |":                    {Search: "%"},
		"|":                         {Search: "\x00"},
	} {
		var got []string
		for more := true; more; more = filter.Before != "" {
			rows, next, err := db.Runs(ctx, filter)
			ok(t, err)
			for _, row := range rows {
				got = append(got, row.ID)
			}
			got, filter.Before = append(got, "|"), next
		}
		equal(t, strings.Join(got, " "), want)
	}
	_, _, err := db.Runs(ctx, storage.Filter{Before: "nonsense"})
	refused(t, err, domain.Invalid)
	counts, err := db.CountRuns(ctx)
	ok(t, err)
	equal(t, fmt.Sprint(counts), "map[closed:1 running:2 waiting:1]")
	for _, id := range []string{"unknown", "\x00\xff"} {
		_, err = db.Run(ctx, id)
		refused(t, err, domain.NotFound)
		_, _, err = db.Checkpoint(ctx, id)
		refused(t, err, domain.NotFound)
	}
}
