package feed

import (
	"context"

	"chassis/domain"
	"chassis/domain/runlog"
	"chassis/storage"
)

// Entries reads a page of a run's log, checking each entry against its hash.
func Entries(ctx context.Context, db *storage.DB, run string, after int64, limit int) ([]runlog.Sealed, error) {
	rows, err := db.Entries(ctx, run, after, limit)
	if err != nil {
		return nil, err
	}
	return Open(rows)
}

// Open reads stored entries.
func Open(rows []storage.Entry) ([]runlog.Sealed, error) {
	entries := make([]runlog.Sealed, len(rows))
	for i, row := range rows {
		var err error
		if entries[i], err = runlog.Open(row.Body, row.Hash); err != nil {
			return nil, err
		}
	}
	return entries, nil
}

const page = 1000

// Each calls visit for the entries after one, up to and including another, a page at a time.
func Each(ctx context.Context, db *storage.DB, run string, after, until int64, visit func(runlog.Sealed) error) error {
	return EachWith(ctx, db, run, after, until, runlog.Open, visit)
}

// EachWith is Each with an opener of the caller's, which gets each entry just before visit does.
func EachWith(ctx context.Context, db *storage.DB, run string, after, until int64, open runlog.Opener, visit func(runlog.Sealed) error) error {
	type fetched struct {
		rows []storage.Entry
		err  error
	}
	next := make(chan fetched, 1)
	fetch := func(after int64) {
		rows, err := db.Entries(ctx, run, after, int(min(until-after, page)))
		next <- fetched{rows, err}
	}
	if after < until {
		fetch(after)
	}
	for after < until {
		got := <-next
		if got.err != nil {
			return got.err
		}
		if len(got.rows) == 0 {
			return domain.Refuse(domain.Broken, "The log of %s ends at entry %d, and should reach entry %d.", run, after, until)
		}
		// The next page travels while this one is visited.
		if end := after + int64(len(got.rows)); end < until {
			go fetch(end)
		}
		for _, row := range got.rows {
			e, err := open(row.Body, row.Hash)
			if err != nil {
				return err
			}
			if e.Seq != after+1 {
				return missing(run, after+1)
			}
			if err := visit(e); err != nil {
				return err
			}
			after++
		}
	}
	return nil
}

func missing(run string, seq int64) error {
	return domain.Refuse(domain.Broken, "Entry %d of the log of %s is missing.", seq, run)
}
