package timetable

import (
	"testing"
	"time"

	"chassis/domain"
)

func FuzzTimetable(f *testing.F) {
	// The instants are just before clocks change: in Berlin both ways, by half an hour, and by a whole day.
	f.Add("30 2 * * *", "Europe/Berlin", uint32(1774745000))
	f.Add("*/20 1-3 * * sun", "Europe/Berlin", uint32(1792888000))
	f.Add("@hourly", "Australia/Lord_Howe", uint32(1775311000))
	f.Add("0 12 * * mon-fri", "Pacific/Apia", uint32(1325196000))
	f.Add("0 0 29 feb *", "UTC", uint32(4000000000))
	f.Add("@every 1h", "../UTC", uint32(0))
	f.Fuzz(func(t *testing.T, expression, zone string, seconds uint32) {
		table, err := Parse(expression, zone)
		if err != nil {
			if !domain.IsRefusal(err, domain.Invalid) || len(err.Error()) > 1500 {
				t.Fatal(err)
			}
			return
		}
		after := time.Unix(int64(seconds), 0)
		for range 3 {
			next := table.Next(after)
			if !next.After(after) {
				t.Fatalf("after %s comes %s", after, next)
			}
			// A server that asks later must be told the same, and a firing is not skipped or repeated.
			if later := table.Next(next.Add(-time.Nanosecond)); !later.Equal(next) || !table.Latest(after, next).Equal(next) {
				t.Fatalf("from %s it fires at %s, and from just before that at %s", after, next, later)
			}
			after = next
		}
	})
}
