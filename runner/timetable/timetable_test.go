package timetable

import (
	"strings"
	"testing"
	"time"

	"chassis/domain"
)

func TestFirings(t *testing.T) {
	const layout = "2006-01-02T15:04"
	for _, tc := range []struct{ name, cron, zone, utc string }{
		{"working days", "0 2 * * mon-fri", "Asia/Kolkata", "2027-01-07T00:00 2027-01-07T20:30 2027-01-10T20:30"},
		{"either kind of day", "0 0 13 * fri", "UTC", "2027-01-07T00:00 2027-01-08T00:00 2027-01-13T00:00 2027-01-15T00:00"},
		{"a word", "@daily", "America/New_York", "2028-12-30T12:00 2028-12-31T05:00 2029-01-01T05:00"},
		{"a leap day", "0 0 29 2 *", "UTC", "2096-03-01T00:00 2104-02-29T00:00"},
		{"a skipped time", "30 2 * * *", "Europe/Berlin", "2027-03-27T00:00 2027-03-27T01:30 2027-03-28T01:00 2027-03-29T00:30"},
		{"several skipped times", "*/30 * * * *", "Europe/Berlin", "2027-03-28T00:00 2027-03-28T00:30 2027-03-28T01:00 2027-03-28T01:30"},
		{"a skipped midnight", "0 0 * * *", "America/Havana", "2027-03-13T12:00 2027-03-14T05:00 2027-03-15T04:00"},
		{"a repeated time", "30 2 * * *", "Europe/Berlin", "2027-10-30T12:00 2027-10-31T00:30 2027-11-01T01:30"},
		{"from within the repeated hour", "30 2 * * *", "Europe/Berlin", "2027-10-31T01:10 2027-11-01T01:30"},
		{"a repeated hour", "*/30 * * * *", "America/New_York", "2027-11-07T05:00 2027-11-07T05:30 2027-11-07T07:00"},
	} {
		times, err := Parse(tc.cron, tc.zone)
		if err != nil {
			t.Fatalf("%s: %v", tc.name, err)
		}
		want := strings.Fields(tc.utc)
		at, _ := time.Parse(layout, want[0])
		for _, next := range want[1:] {
			if at = times.Next(at); at.Format(layout) != next {
				t.Errorf("%s: got %s, want %s", tc.name, at.Format(layout), next)
			}
		}
	}
}

func TestWhatIsNoTimetable(t *testing.T) {
	refused := func(cron, zone string) {
		if _, err := Parse(cron, zone); !domain.IsRefusal(err, domain.Invalid) {
			t.Errorf("%q in %q: got %v", cron, zone, err)
		}
	}
	for _, cron := range []string{"", "* * * *", "* * * * * *", "60 * * * *", "*/0 * * * *", "0 0 30 2 *", "@every 1s", "@reboot", "@manual", "TZ=UTC 0 0 * * *", "TZ=", ", * * * *"} {
		refused(cron, "UTC")
	}
	for _, zone := range []string{"", "Local", "localtime", "posix/Europe/Berlin", "Europe", "Mars/Olympus", "../UTC", "+02:00"} {
		refused("@daily", zone)
	}
}
