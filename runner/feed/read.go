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
	for after < until {
		entries, err := Entries(ctx, db, run, after, int(min(until-after, page)))
		if err != nil {
			return err
		}
		if len(entries) == 0 {
			return domain.Refuse(domain.Broken, "The log of %s ends at entry %d, and should reach entry %d.", run, after, until)
		}
		for _, e := range entries {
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
