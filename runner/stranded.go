package runner

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"chassis/domain/notice"
	"chassis/domain/state"
	"chassis/storage"
)

// Stranded says why no living node takes a run that needs one. It is empty for any other run.
func (r *Runner) Stranded(ctx context.Context, id string) ([]string, error) {
	if waits, err := r.waitsForRelease(ctx, id); err != nil {
		return nil, err
	} else if waits {
		return []string{HeldByRestore}, nil
	}
	s, stranded, err := r.db.Stranded(ctx, id)
	if !stranded {
		return nil, err
	}
	return s.Causes(), nil
}

// strandedAmong is Stranded for a page of runs, by id.
func (r *Runner) strandedAmong(ctx context.Context, rows []storage.RunRow) (map[string][]string, error) {
	var ids []string
	for _, row := range rows {
		if !row.Due.IsZero() && !row.Due.After(r.db.Now()) && !row.Claimed {
			ids = append(ids, row.ID)
		}
	}
	causes := map[string][]string{}
	if len(ids) == 0 {
		return causes, nil
	}
	if held, err := r.db.HeldByRestore(ctx); err != nil || held {
		for _, id := range ids {
			causes[id] = []string{HeldByRestore}
		}
		return causes, err
	}
	found, err := r.db.Strandings(ctx, ids)
	for _, s := range found {
		causes[s.Run] = s.Causes()
	}
	return causes, err
}

// lookout tells people of runs that no node takes. A web node has one too, because it may be all that is up.
type lookout struct {
	*Runner

	mu sync.Mutex
	// seen holds the entry at which each run was stranded at the last look.
	seen map[string]int64
}

func (r *Runner) lookoutChore() chore {
	l := &lookout{Runner: r}
	return chore{name: "stranded runs", variable: "CHASSIS_STRANDED_INTERVAL", interval: 30 * time.Second, everywhere: true, do: l.look}
}

// look announces the runs that were stranded at the last look too, so a node's restart alarms nobody.
// Runs that lack the same get one message.
func (l *lookout) look(ctx context.Context) error {
	if l.Draining() || !l.mu.TryLock() {
		return nil
	}
	defer l.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, choreTimeout)
	defer cancel()
	before := l.seen
	l.seen = map[string]int64{}
	if held, err := l.db.HeldByRestore(ctx); err != nil || held {
		return err
	}
	found, err := l.db.Strandings(ctx, nil)
	if err != nil {
		return err
	}
	matters := map[string][]storage.Stranding{}
	for _, s := range found {
		if l.seen[s.Run] = s.Seq; before[s.Run] == s.Seq {
			matter := matterOf(s)
			matters[matter] = append(matters[matter], s)
		}
	}
	for matter, alike := range matters {
		if err := l.tell(ctx, matter, alike); err != nil {
			return err
		}
	}
	return nil
}

// matterOf names what the nodes lack, whichever and however many they are.
func matterOf(s storage.Stranding) string {
	var needs []string
	for _, d := range s.Declines {
		// Some needs are named for their run, such as its commits.
		needs = append(needs, strings.TrimSuffix(d.Need, " "+s.Run))
	}
	slices.Sort(needs)
	return fmt.Sprintf("stranded %q", slices.Compact(needs))
}

func (l *lookout) tell(ctx context.Context, matter string, alike []storage.Stranding) error {
	row, err := l.db.Run(ctx, alike[0].Run)
	if err != nil || row.Seq != alike[0].Seq {
		return err
	}
	var sum state.Summary
	if err := json.Unmarshal(row.Summary, &sum); err != nil {
		return fmt.Errorf("read the summary of %s: %w", row.ID, err)
	}
	sum.Stranded = alike[0].Causes()
	defer l.notifier.Wake()
	return l.db.Announce(ctx, matter, notice.StrandedOf(sum, len(alike)-1, l.db.Now()))
}
