// Package feed fans a run's log out to whoever follows it, by sequence number.
// Followers pull at their own pace, so a slow one delays nobody and costs no memory.
package feed

import (
	"context"
	"slices"
	"sync"
	"time"

	"chassis/domain"
	"chassis/domain/runlog"
	"chassis/storage"
)

const (
	// window is how many recent entries of a followed run stay in memory.
	window = 256
	// poll is how often a follower looks for entries whose hint was lost.
	poll = 3 * time.Second
)

// Feed is the followers of one process. It is safe for concurrent use.
type Feed struct {
	db *storage.DB

	mu       sync.Mutex
	topics   map[string]*topic
	watchers map[chan struct{}]struct{}
}

// topic is one followed run. Its followers share one read of the database.
type topic struct {
	followers map[chan struct{}]struct{}

	// fetching is held across a read of the database. The rest is guarded by the feed's lock.
	fetching sync.Mutex
	// recent has no gaps. Followers read it without the lock, so its entries are never overwritten.
	recent []runlog.Sealed
	// hinted counts the hints, and checked is that count when the database was last read to its end.
	hinted, checked int64
}

// New returns a feed with no followers.
func New(db *storage.DB) *Feed {
	return &Feed{db: db, topics: map[string]*topic{}, watchers: map[chan struct{}]struct{}{}}
}

// Publish hands over entries that this process has just committed.
func (f *Feed) Publish(run string, entries []runlog.Sealed) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if t := f.topics[run]; t != nil {
		t.add(entries)
		signal(t.followers)
	}
	signal(f.watchers)
}

// Hint says that a run may have entries that this process has not seen. An empty name means any run.
func (f *Feed) Hint(run string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if t := f.topics[run]; t != nil {
		t.hint()
	} else if run == "" {
		for _, t := range f.topics {
			t.hint()
		}
	}
	signal(f.watchers)
}

func (t *topic) hint() {
	t.hinted++
	signal(t.followers)
}

func signal(channels map[chan struct{}]struct{}) {
	for c := range channels {
		select {
		case c <- struct{}{}:
		default:
		}
	}
}

// add extends the window. After a gap it starts a new one, and followers read the gap from the database.
func (t *topic) add(entries []runlog.Sealed) {
	if n := len(t.recent); n > 0 && len(entries) > 0 {
		known := t.recent[n-1].Seq - entries[0].Seq + 1
		if known >= int64(len(entries)) {
			return
		}
		if known >= 0 {
			t.recent = append(t.recent, entries[known:]...)
			t.recent = t.recent[max(len(t.recent)-window, 0):]
			return
		}
	}
	if len(entries) > 0 {
		t.recent = slices.Clip(entries[max(len(entries)-window, 0):])
	}
}

// Changes signals, without counting, that some run has changed, until ctx ends.
func (f *Feed) Changes(ctx context.Context) <-chan struct{} {
	c := make(chan struct{}, 1)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.watchers[c] = struct{}{}
	context.AfterFunc(ctx, func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		delete(f.watchers, c)
	})
	return c
}

// Follow calls each for every entry after the given one, in order, with no gap
// or repeat. It returns nil once it has delivered the entry that closes the run.
func (f *Feed) Follow(ctx context.Context, run string, after int64, each func(runlog.Sealed) error) error {
	t, wake := f.join(run)
	defer f.leave(run, t, wake)
	ticker := time.NewTicker(poll)
	defer ticker.Stop()
	for {
		entries, err := f.read(ctx, run, t, after)
		// While the database is away there is nothing to read. Its return brings a hint.
		if err != nil && !domain.IsRefusal(err, domain.Unavailable) {
			return err
		}
		for _, e := range entries {
			if e.Seq != after+1 {
				return missing(run, after+1)
			}
			if err := each(e); err != nil || e.Kind == runlog.RunClosed {
				return err
			}
			after = e.Seq
		}
		if len(entries) > 0 {
			continue
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-wake:
		case <-ticker.C:
			f.mu.Lock()
			t.hinted++
			f.mu.Unlock()
		}
	}
}

func (f *Feed) join(run string) (*topic, chan struct{}) {
	f.mu.Lock()
	defer f.mu.Unlock()
	t := f.topics[run]
	if t == nil {
		t = &topic{followers: map[chan struct{}]struct{}{}, hinted: 1}
		f.topics[run] = t
	}
	wake := make(chan struct{}, 1)
	t.followers[wake] = struct{}{}
	return t, wake
}

func (f *Feed) leave(run string, t *topic, wake chan struct{}) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if delete(t.followers, wake); len(t.followers) == 0 {
		delete(f.topics, run)
	}
}

// fromMemory returns the entries after one, and whether memory could tell.
func (f *Feed) fromMemory(t *topic, after int64) (entries []runlog.Sealed, hinted int64, ok bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	n := int64(len(t.recent))
	if n == 0 {
		return nil, t.hinted, false
	}
	skip := after + 1 - t.recent[0].Seq
	if skip >= 0 && skip < n {
		return t.recent[skip:], t.hinted, true
	}
	return nil, t.hinted, skip == n && t.checked == t.hinted
}

func (f *Feed) read(ctx context.Context, run string, t *topic, after int64) ([]runlog.Sealed, error) {
	if entries, _, ok := f.fromMemory(t, after); ok {
		return entries, nil
	}
	t.fetching.Lock()
	defer t.fetching.Unlock()
	entries, hinted, ok := f.fromMemory(t, after)
	if ok {
		return entries, nil
	}
	entries, err := Entries(ctx, f.db, run, after, window)
	if err != nil {
		return nil, err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	t.add(entries)
	if n := len(t.recent); len(entries) < window && n > 0 && t.recent[n-1].Seq >= after {
		t.checked = hinted
	}
	return entries, nil
}
