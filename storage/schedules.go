package storage

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"chassis/domain"
	"chassis/domain/schedule"
)

const (
	maxSchedules = 500
	keptFirings  = 20
)

// ErrOverlap matches the refusal of a run whose schedule has an open one.
var ErrOverlap = errors.New("the schedule has an open run")

func noSuchSchedule(name string) error {
	return domain.Refuse(domain.NotFound, "There is no schedule called %q.", domain.Clip(name, 100)).Then("See chassis schedule list.")
}

// AddSchedule stores a schedule that has been checked.
func (db *DB) AddSchedule(ctx context.Context, s schedule.Schedule) error {
	tag, err := db.pool.Exec(ctx, `
		INSERT INTO schedules (name, repository, profile, ref, provider, inputs, cron, zone, created_by, next_at)
		SELECT $1, $2, $3, $4, $5, $6, $7, $8, $9, $10 WHERE (SELECT count(*) FROM schedules) < $11`,
		s.Name, s.Repository, s.Profile, s.Ref, s.Provider, []byte(s.Inputs), s.Cron, s.Zone, s.CreatedBy, s.NextAt, maxSchedules)
	switch constraint := serverError(err).ConstraintName; {
	case constraint == "schedules_pkey":
		return domain.Refuse(domain.Conflict, "There is a schedule called %s already.", s.Name).Then("Choose another name, or remove that one first.")
	case constraint == "schedules_have_repository":
		return noSuchRepository(s.Repository)
	case err == nil && tag.RowsAffected() == 0:
		return domain.Refuse(domain.Conflict, "There are %d schedules, which is the most.", maxSchedules).Then("Remove one first.")
	}
	return db.failed("add the schedule", err)
}

const selectSchedules = `
	SELECT name, repository, profile, ref, provider, inputs, cron, zone, created_by, created_at, paused_by, next_at,
	       (SELECT coalesce(json_agg(json_build_object('id', id, 'at', at, 'by', fired_by, 'outcome', outcome, 'reason', reason) ORDER BY at DESC), '[]')
	        FROM firings WHERE schedule = name)
	FROM schedules`

func scanSchedule(row pgx.CollectableRow) (s schedule.Schedule, err error) {
	err = row.Scan(&s.Name, &s.Repository, &s.Profile, &s.Ref, &s.Provider, (*[]byte)(&s.Inputs), &s.Cron, &s.Zone,
		&s.CreatedBy, &s.CreatedAt, &s.PausedBy, &s.NextAt, (*[]schedule.Firing)(&s.Firings))
	if s.CreatedAt, s.NextAt = s.CreatedAt.UTC(), s.NextAt.UTC(); s.PausedBy != "" {
		s.NextAt = time.Time{}
	}
	for i, f := range s.Firings {
		s.Firings[i].At = f.At.UTC()
	}
	return s, err
}

// Schedules returns every schedule, by name.
func (db *DB) Schedules(ctx context.Context) ([]schedule.Schedule, error) {
	return list(ctx, db, "list the schedules", scanSchedule, selectSchedules+` ORDER BY name`)
}

// Schedule returns one, or a NotFound refusal.
func (db *DB) Schedule(ctx context.Context, name string) (schedule.Schedule, error) {
	s, found, err := find(ctx, db, "read the schedule", scanSchedule, selectSchedules+` WHERE name = $1`, name)
	if err == nil && !found {
		err = noSuchSchedule(name)
	}
	return s, err
}

// Due names a repository's schedules whose next firing has come, the longest due first.
type Due struct {
	Repository string
	Schedules  []string
}

// DueSchedules returns what is due, by repository.
func (db *DB) DueSchedules(ctx context.Context, now time.Time) ([]Due, error) {
	return list(ctx, db, "list the due schedules", pgx.RowToStructByPos[Due],
		`SELECT repository, array_agg(name ORDER BY next_at) FROM schedules WHERE paused_by = '' AND next_at <= $1 GROUP BY repository`, now)
}

// HasFired reports whether a schedule has started the run. It refuses when something else took that id.
func (db *DB) HasFired(ctx context.Context, name, run string) (bool, error) {
	starter, found, err := find(ctx, db, "look for the firing's run", pgx.RowTo[string], `SELECT schedule FROM runs WHERE id = $1`, run)
	if found && starter != name {
		return false, domain.Refuse(domain.Conflict, "There is a run %s already, and the schedule did not start it.", run).Then("Give other runs ids that no firing will have.")
	}
	return found, err
}

// PauseSchedule stops a schedule's timed firings. Doing it again changes nothing.
func (db *DB) PauseSchedule(ctx context.Context, name, by string) error {
	return db.change(ctx, "pause the schedule", noSuchSchedule(name),
		`UPDATE schedules SET paused_by = coalesce(nullif(paused_by, ''), $2) WHERE name = $1`, name, by)
}

// ResumeSchedule lets a paused schedule fire again, from next. One that is not paused keeps its next firing.
func (db *DB) ResumeSchedule(ctx context.Context, name string, next time.Time) error {
	return db.change(ctx, "resume the schedule", noSuchSchedule(name),
		`UPDATE schedules SET paused_by = '', next_at = CASE WHEN paused_by = '' THEN next_at ELSE $2 END WHERE name = $1`, name, next)
}

// SkipFirings drops a schedule's firings before next, and keeps no record of them.
func (db *DB) SkipFirings(ctx context.Context, name string, next time.Time) error {
	return db.exec(ctx, "skip the firings", `UPDATE schedules SET next_at = $2 WHERE name = $1 AND next_at < $2`, name, next)
}

// RemoveSchedule forgets a schedule and its firings. Its runs stay.
func (db *DB) RemoveSchedule(ctx context.Context, name string) error {
	return db.change(ctx, "remove the schedule", noSuchSchedule(name), `DELETE FROM schedules WHERE name = $1`, name)
}

// RecordFiring stores what became of a firing and, unless next is zero, moves a
// schedule that was waiting for it on to next. Of several tries at one firing, the
// one that started its run counts, and a refusal says more than that it was missed.
func (db *DB) RecordFiring(ctx context.Context, name string, f schedule.Firing, next time.Time) error {
	var statements pgx.Batch
	statements.Queue(`SELECT FROM schedules WHERE name = $1 FOR UPDATE`, name)
	statements.Queue(`
		INSERT INTO firings AS f (schedule, id, at, fired_by, outcome, reason) SELECT name, $2, $3, $4, $5, $6 FROM schedules WHERE name = $1
		ON CONFLICT (schedule, id) DO UPDATE SET outcome = $5, reason = $6 WHERE $5 = 'started' OR f.outcome = 'refused' AND $5 <> 'missed'`,
		name, f.ID, f.At, f.By, string(f.Outcome), f.Reason)
	statements.Queue(`DELETE FROM firings WHERE schedule = $1 AND id IN (SELECT id FROM firings WHERE schedule = $1 ORDER BY at DESC OFFSET $2)`, name, keptFirings)
	if !next.IsZero() {
		statements.Queue(`UPDATE schedules SET next_at = $3 WHERE name = $1 AND next_at <= $2`, name, f.At, next)
	}
	return db.failed("record the firing", db.locking.execBatch(ctx, &statements))
}

// CheckOverlap refuses, with ErrOverlap, while a run of the schedule other than the named one is open.
func (db *DB) CheckOverlap(ctx context.Context, name, run string) error {
	open, found, err := find(ctx, db, "look for the schedule's run", pgx.RowTo[string],
		`SELECT id FROM runs WHERE schedule = $1 AND schedule <> '' AND closed_at IS NULL AND id <> $2`, name, run)
	if found {
		return overlap(open)
	}
	return err
}

func overlap(open string) error {
	return marked{domain.Refuse(domain.Conflict, "The schedule's run %s is still open.", open).
		Then("Wait for it to close, or end it with `chassis cancel %s`.", open), ErrOverlap}
}

// overlapped explains a run that lost to another of its schedule. That one may have closed since.
func (db *DB) overlapped(ctx context.Context, run NewRun, exists error) error {
	holder, _, err := find(ctx, db, "create the run", pgx.RowTo[string], `SELECT id FROM runs WHERE schedule = $1 ORDER BY number DESC LIMIT 1`, run.Schedule)
	switch {
	case err != nil:
		return err
	case holder == run.ID:
		return exists
	}
	return overlap(holder)
}
