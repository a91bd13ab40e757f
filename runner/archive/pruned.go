package archive

import (
	"time"

	"chassis/domain"
	"chassis/domain/runlog"
	"chassis/storage"
)

// prunings holds a run's records of pruning against its log. A record excuses
// only a transcript, of a closed run. Nothing that the replay reads is one.
type prunings struct {
	at map[domain.Digest]time.Time
	// first is the first entry whose transcript was excused.
	first int64
}

// notePruned takes the records once the evidence has been checked. What is there after all needs no excuse.
func (c *checker) notePruned(records []storage.Pruned) {
	c.prunings.at = map[domain.Digest]time.Time{}
	for _, record := range records {
		if c.sound[record.Digest] {
			continue
		}
		c.prunings.at[record.Digest] = record.At
		if record.At.After(c.PrunedAt) {
			c.PrunedAt = record.At.UTC()
		}
	}
	c.Pruned = len(c.prunings.at)
}

// checkTranscript is apart from the rest of what an entry cites, since the same digest may be cited as both.
func (c *checker) checkTranscript(e runlog.Sealed) error {
	if e.Event == nil || e.Event.Report == nil {
		return nil
	}
	digest := e.Event.Report.Output
	if digest == "" || c.sound[digest] {
		return nil
	}
	if _, pruned := c.prunings.at[digest]; !pruned {
		return c.missing(digest, e.Seq)
	}
	if c.prunings.first == 0 {
		c.prunings.first = e.Seq
	}
	return nil
}

func (c *checker) missing(digest domain.Digest, seq int64) error {
	if _, pruned := c.prunings.at[digest]; pruned {
		return broken("The evidence %s, which entry %d refers to, is recorded as pruned, and only a transcript can be.", digest.Short(), seq)
	}
	return broken("The evidence %s, which entry %d refers to, is missing.", digest.Short(), seq)
}

func (c *checker) checkPrunedIsClosed() error {
	if c.prunings.first != 0 && !c.Closed {
		return broken("The transcript of entry %d is recorded as pruned, and nothing of an open run can be.", c.prunings.first)
	}
	return nil
}
