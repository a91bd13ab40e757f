// Package timetable turns a cron expression and a time zone into instants.
package timetable

import (
	"regexp"
	"strings"
	"time"
	_ "time/tzdata" // A node needs no zone files.

	cron "github.com/netresearch/go-cron"

	"chassis/domain"
)

// Timetable fires when its zone's clock first reaches each time that the expression names.
type Timetable struct {
	// clock is evaluated in UTC, where no reading is skipped or repeated.
	clock cron.Schedule
	zone  *time.Location
}

var (
	parser = cron.MustNewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Descriptor | cron.DowOrDom).WithMaxSearchYears(9)
	// zoneName keeps out the files that only some hosts have, such as localtime and posix/Europe/Berlin.
	zoneName = regexp.MustCompile(`^[A-Z][\w+-]*(/[A-Z][\w+-]*){0,2}$`)
)

const maxExpression = 200

// Parse takes five fields or a word such as @daily, and the IANA name of a zone.
func Parse(expression, zone string) (Timetable, error) {
	location, err := time.LoadLocation(zone)
	if err != nil || zone == "Local" || !zoneName.MatchString(zone) {
		return Timetable{}, domain.Refuse(domain.Invalid, "%q is not a time zone.", domain.Clip(zone, 100)).Then("Give its IANA name, such as Europe/Berlin or UTC.")
	}
	refuse := func(why string) (Timetable, error) {
		return Timetable{}, domain.Refuse(domain.Invalid, "%q is not a cron expression: %s.", domain.Clip(expression, 100), domain.Clip(why, 200)).
			Then("Give minute, hour, day of the month, month and day of the week, such as '0 2 * * mon-fri', or @hourly, @daily, @weekly or @monthly.")
	}
	if len(expression) > maxExpression {
		return refuse("it is too long")
	}
	if strings.Contains(expression, "=") {
		return refuse("the zone is given apart from it")
	}
	parsed, err := parser.Parse(expression)
	if err != nil {
		return refuse(err.Error())
	}
	clock, ok := parsed.(*cron.SpecSchedule)
	if !ok {
		return refuse("it names no time of day")
	}
	clock.Location = time.UTC
	if clock.Next(time.Unix(0, 0)).IsZero() {
		return refuse("no such day ever comes")
	}
	return Timetable{clock, location}, nil
}

// Next returns the first firing after an instant.
func (t Timetable) Next(after time.Time) time.Time {
	// The loop passes over the readings that a clock which was put back has shown before.
	for reading := t.clock.Next(after.UTC().Add(t.offset(after))); !reading.IsZero(); reading = t.clock.Next(reading) {
		if at := t.reached(reading); at.After(after) {
			return at.UTC()
		}
	}
	return time.Time{}
}

// Latest returns the last firing from one instant to another, or zero.
func (t Timetable) Latest(from, to time.Time) (latest time.Time) {
	for at := t.Next(from.Add(-time.Nanosecond)); !at.IsZero() && !at.After(to); at = t.Next(at) {
		latest = at
	}
	return latest
}

func (t Timetable) offset(at time.Time) time.Duration {
	_, seconds := at.In(t.zone).Zone()
	return time.Duration(seconds) * time.Second
}

// reached returns when the zone's clock first shows a reading, or jumps over it.
func (t Timetable) reached(reading time.Time) time.Time {
	before, after := t.offset(reading.AddDate(0, 0, -1)), t.offset(reading.AddDate(0, 0, 1))
	for _, offset := range []time.Duration{before, after} {
		if at := reading.Add(-offset); t.offset(at) == offset {
			return at
		}
	}
	jump, _ := reading.Add(-before).In(t.zone).ZoneBounds()
	return jump
}
