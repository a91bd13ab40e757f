package throttle

import (
	"strconv"
	"testing"
	"time"
)

func TestALimitRefillsAndForgetsNoKey(t *testing.T) {
	limit, now := New(2, time.Minute), time.Unix(1_000_000, 0)
	take := func(after, want time.Duration) {
		t.Helper()
		if got := limit.Take("key", now.Add(after)); got != want {
			t.Fatalf("after %s the wait is %s, want %s", after, got, want)
		}
	}
	take(0, 0)
	take(0, 0)
	limit.Return("key")
	take(0, 0)
	take(0, time.Minute)
	for i := range 10 * slots {
		limit.Take(strconv.Itoa(i), now)
	}
	take(45*time.Second, 15*time.Second)
	take(time.Minute, 0)
	take(time.Minute, time.Minute)
	take(time.Hour, 0)
	take(time.Hour, 0)
	take(time.Hour, time.Minute)
}
