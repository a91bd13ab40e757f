package runner

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"chassis/runner/perform"
)

const (
	// A slow need is checked again after slowRecheck when it was not met, and after slowTrust when it was.
	slowRecheck = 10 * time.Second
	slowTrust   = time.Minute
	// lackLife is how long a lack is remembered. A run that still needs it then has it checked afresh.
	lackLife     = 5 * time.Minute
	checksAtOnce = 8
)

// lack is a need that this node does not meet. Without an err, its first check is under way.
type lack struct {
	need perform.Need
	err  error
}

// finding is the last answer about a need.
type finding struct {
	lack
	since, checked time.Time
	checking       bool
}

// lacks remembers which needs this node does not meet, so that asking never waits for a check.
type lacks struct {
	// life ends the checks, and changed is called when one has found something new.
	life    context.Context
	changed func()
	running sync.WaitGroup

	mu       sync.Mutex
	findings map[string]*finding
	checking int
}

// of returns nil for a need that is met. A slow one is checked in the background, and meanwhile keeps its last answer.
func (l *lacks) of(need perform.Need) *lack {
	if found := l.known(need.Name); found != nil {
		return found
	}
	if !need.Slow {
		if err := need.Check(l.life); err != nil {
			return l.note(need, err)
		}
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	f := l.findings[need.Name]
	if f == nil {
		f = &finding{lack: lack{need: need}, since: time.Now()}
		l.findings[need.Name] = f
	}
	if time.Since(f.checked) > slowTrust {
		l.check(f)
	}
	if f.checked.IsZero() {
		return &lack{need: need}
	}
	return nil
}

// known returns a lack that has been found before, and checks nothing.
func (l *lacks) known(name string) *lack {
	l.mu.Lock()
	defer l.mu.Unlock()
	if f := l.findings[name]; f != nil && f.err != nil {
		return new(f.lack)
	}
	return nil
}

// note remembers a lack. One whose need has no Check lasts its whole life.
func (l *lacks) note(need perform.Need, err error) *lack {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.findings[need.Name] = &finding{lack: lack{need, err}, since: time.Now(), checked: time.Now()}
	return &lack{need, err}
}

// check is called with the lock held.
func (l *lacks) check(f *finding) {
	if f.checking || f.need.Check == nil || f.need.Slow && l.checking >= checksAtOnce || l.life.Err() != nil {
		return
	}
	f.checking = true
	l.checking++
	l.running.Go(func() {
		err := f.need.Check(l.life)
		l.mu.Lock()
		defer l.mu.Unlock()
		if f.checked.IsZero() || (err == nil) != (f.err == nil) {
			f.since = time.Now()
			l.changed()
		}
		f.err, f.checked, f.checking = err, time.Now(), false
		l.checking--
	})
}

// review checks the lacks again, those that have waited longest first, and returns the names of those that remain.
func (l *lacks) review() (names []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, f := range slices.SortedFunc(maps.Values(l.findings), func(a, b *finding) int { return a.checked.Compare(b.checked) }) {
		switch {
		case f.err == nil && time.Since(f.checked) > lackLife && time.Since(f.since) > lackLife, f.err != nil && time.Since(f.since) > lackLife:
			delete(l.findings, f.need.Name)
		case f.err != nil:
			if names = append(names, f.need.Name); !f.need.Slow || time.Since(f.checked) > slowRecheck {
				l.check(f)
			}
		}
	}
	return names
}

// wait returns when the checks have ended, after life has.
func (l *lacks) wait() {
	l.mu.Lock()
	running := &l.running // no check starts once the lock has been had
	l.mu.Unlock()
	running.Wait()
}
