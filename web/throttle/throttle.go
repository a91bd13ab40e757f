// Package throttle limits attempts by key, in a fixed amount of memory.
package throttle

import (
	"hash/maphash"
	"sync"
	"time"
)

const slots = 1 << 14

// Limit allows each key a burst of attempts, and then one for each interval.
// Keys share slots by a secret hash, so no flood of other keys makes it forget one.
type Limit struct {
	burst, interval time.Duration
	seed            maphash.Seed

	mu sync.Mutex
	// paidUp holds, in Unix nanoseconds, when each slot has its whole burst again.
	paidUp [slots]int64
}

// New returns a limit that no key has used.
func New(burst int, interval time.Duration) *Limit {
	return &Limit{burst: time.Duration(burst) * interval, interval: interval, seed: maphash.MakeSeed()}
}

// Take spends an attempt and returns zero, or spends nothing and returns how long to wait.
func (l *Limit) Take(key string, now time.Time) time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	slot := l.slot(key)
	owed := time.Duration(max(*slot-now.UnixNano(), 0)) + l.interval
	if owed > l.burst {
		return owed - l.burst
	}
	*slot = now.Add(owed).UnixNano()
	return 0
}

// Return gives back an attempt that Take spent.
func (l *Limit) Return(key string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	*l.slot(key) -= int64(l.interval)
}

func (l *Limit) slot(key string) *int64 { return &l.paidUp[maphash.String(l.seed, key)%slots] }
