package archive

import (
	"context"
	"encoding/json"
	"io"
	"slices"

	"chassis/domain"
	"chassis/domain/state"
	"chassis/runner/feed"
	"chassis/storage"
)

// snapshot is a stored run up to one entry. An open run may move on meanwhile.
type snapshot struct {
	row        storage.RunRow
	summary    state.Summary
	checkpoint []byte
	evidence   []storage.EvidenceLink
	pruned     []storage.Pruned
}

// take reads each part after those that it must cover.
func take(ctx context.Context, db *storage.DB, id string) (s snapshot, err error) {
	if _, s.checkpoint, err = db.Checkpoint(ctx, id); err != nil {
		return s, err
	}
	if s.row, err = db.Run(ctx, id); err != nil {
		return s, err
	}
	if s.checkpoint == nil {
		return s, broken("The run's stored state is missing.")
	}
	if err := json.Unmarshal(s.row.Summary, &s.summary); err != nil {
		return s, broken("The run's summary is not readable: %v.", err)
	}
	if s.evidence, err = db.RunEvidence(ctx, id); err != nil {
		return s, err
	}
	s.evidence = slices.CompactFunc(s.evidence, func(a, b storage.EvidenceLink) bool { return a.Digest == b.Digest })
	s.pruned, err = db.PrunedEvidence(ctx, id)
	return s, err
}

// VerifyStored checks a run in the database: its chain, the hash of all its
// evidence, and that replaying the log gives every entry and the stored state.
func VerifyStored(ctx context.Context, db *storage.DB, id string) (Verdict, error) {
	c := &checker{
		Verdict: Verdict{Run: id}, sound: map[domain.Digest]bool{},
		content: func(digest domain.Digest) ([]byte, error) { return db.Evidence(ctx, digest) },
	}
	err := c.checkStored(ctx, db)
	return c.conclude(err)
}

func (c *checker) checkStored(ctx context.Context, db *storage.DB) error {
	s, err := take(ctx, db, c.Run)
	if err != nil {
		return err
	}
	for _, link := range s.evidence {
		err := db.CopyEvidence(ctx, link.Digest, io.Discard)
		if domain.IsRefusal(err, domain.NotFound) {
			return broken("The evidence %s is missing.", link.Digest.Short())
		} else if err != nil {
			return err
		}
		c.sound[link.Digest] = true
		c.Evidence++
	}
	c.notePruned(s.pruned)
	c.checkpoint = s.checkpoint
	if err := feed.EachWith(ctx, db, c.Run, 0, s.row.Seq, c.openEntry, c.next); err != nil {
		return err
	}
	if err := c.end(s.summary); err != nil {
		return err
	}
	if !s.rowAgrees() {
		return broken("The run's row is not what its log gives.")
	}
	if !c.Closed {
		return nil
	}
	later, err := db.Entries(ctx, c.Run, c.Entries, 1)
	if err == nil && len(later) > 0 {
		return broken("The log goes on after the run closed, at entry %d.", c.Entries)
	}
	return err
}

// rowAgrees holds the columns that lists filter by against the summary.
func (s snapshot) rowAgrees() bool {
	row, sum := s.row, s.summary
	return row.Head == sum.Head && row.Profile == sum.Profile && row.Repository == sum.Repository &&
		row.Status == string(sum.Status) && row.WaitingOn == orEmpty(sum.WaitingOn) && row.Terminal == orEmpty(sum.Terminal)
}

func orEmpty[S ~string](text *S) string {
	if text == nil {
		return ""
	}
	return string(*text)
}
