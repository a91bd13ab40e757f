package queue

import (
	"cmp"
	"slices"
	"time"

	"chassis/domain"
	"chassis/domain/profile"
	"chassis/domain/runlog"
	"chassis/domain/state"
	"chassis/domain/tasklist"
)

// Entry is one task, as it stands. Its JSON is a promise.
type Entry struct {
	// Position counts from 1.
	Position int    `json:"position"`
	ID       string `json:"task_id"`
	Intent   string `json:"intent"`
	Status   Status `json:"status"`
	// Stage is where a running task is.
	Stage string `json:"stage,omitempty"`
	// BlockedBy is the blocked task that this one depends on, and so never ran.
	BlockedBy string `json:"blocked_by,omitempty"`
	// Reasons are Chassis's own findings on a blocked task. Words are a worker's: its summary, or why it gave up.
	Reasons []string     `json:"reasons"`
	Words   string       `json:"worker_said,omitempty"`
	Notes   []state.Note `json:"notes,omitempty"`
	// Attempts counts the dispatches of its worker, and Cost is over all its dispatches.
	Attempts  int        `json:"attempts"`
	Cost      state.Cost `json:"cost"`
	StartedAt time.Time  `json:"started_at,omitzero"`
	EndedAt   time.Time  `json:"ended_at,omitzero"`
	// Commit is set once it is done.
	Commit domain.Commit `json:"commit,omitempty"`
	// Checks are those of its latest attempt.
	Checks []Check `json:"checks"`

	Task tasklist.Task `json:"-"`
}

// Check is a check with the stage and the work that made it.
type Check struct {
	tasklist.Check
	Stage string `json:"stage"`
	Work  int    `json:"work"`
}

// Unblockable reports whether the task is blocked in its own right.
func (e Entry) Unblockable() bool { return e.Status == Blocked && e.BlockedBy == "" }

// Page returns, in the list's order, some of the tasks that have a status, or of all when it is empty.
func (q *Queue) Page(status Status, skip, most int) ([]Entry, error) {
	entries := []Entry{}
	for i := 0; i < len(q.Tasks) && len(entries) < most; i++ {
		if status != "" && q.statuses[i] != status {
			continue
		}
		if skip--; skip >= 0 {
			continue
		}
		entry, err := q.entry(i)
		if err != nil {
			return nil, err
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

// Count is how many tasks have a status, or all of them when it is empty.
func (q *Queue) Count(status Status) int {
	if status == "" {
		return q.Total
	}
	return q.Counts[status]
}

// At returns the task at a position, which never changes.
func (q *Queue) At(position int) (Entry, error) {
	if position < 1 || position > q.Total {
		return Entry{}, domain.Refuse(domain.NotFound, "The run %s has no task at that place in its list.", q.Run).Then("Open its tasks, and choose one.")
	}
	return q.entry(position - 1)
}

func (q *Queue) entry(i int) (Entry, error) {
	task := q.Tasks[i]
	track := q.track(task)
	item := track.Item
	e := Entry{
		Position: i + 1, ID: task.ID(), Intent: task.Intent(), Status: q.statuses[i], Task: task, Reasons: []string{}, Checks: []Check{},
		Notes: item.Notes, Cost: item.Spent.Finished(), StartedAt: item.StartedAt, EndedAt: item.SettledAt,
	}
	if work := workOf(q.Stage); work != nil {
		e.Attempts = track.Attempts[work.ID]
	}
	switch {
	case e.Status.Finished():
		e.Commit = track.Head
	case item.Blocked:
		e.BlockedBy = q.s.FailedBefore(item)
		e.Reasons = append(e.Reasons, "It depends on "+e.BlockedBy+", which is blocked.")
	case e.Status == Running:
		if at := slices.IndexFunc(q.s.Visits, func(v *state.Visit) bool { return v.Track == track.ID }); at >= 0 {
			e.Stage = q.s.Visits[at].Stage
		}
	case e.Status == Unfinished && !e.StartedAt.IsZero():
		e.EndedAt = q.s.UpdatedAt
	}
	return e, q.readRecords(&e, track)
}

// readRecords takes in the evidence of the task's latest attempt. A record that is
// older than that of a stage before it is left over from an earlier one.
func (q *Queue) readRecords(e *Entry, track *state.Track) error {
	var newest int64
	for _, stage := range q.Stage.Body {
		r := track.Records[stage.ID]
		if r == nil || r.Seq < newest {
			continue
		}
		// Work that was sent back for good is recorded after the checks that refused it.
		if !slices.ContainsFunc(r.Reasons, func(why runlog.Reason) bool { return why.Cause == runlog.SentBack }) {
			newest = r.Seq
		}
		if err := q.readRecord(e, stage, r); err != nil {
			return err
		}
	}
	if last := track.Records[track.Item.Last]; e.Status == Blocked && last != nil {
		own := slices.DeleteFunc(slices.Clone(last.Reasons), func(why runlog.Reason) bool { return why.Cause == runlog.SentBack })
		e.Reasons = append(e.Reasons, runlog.Sentences(own)...)
	}
	return nil
}

func (q *Queue) readRecord(e *Entry, stage *profile.Stage, r *state.Record) error {
	if r.Result == "" {
		return nil
	}
	if stage.Agent != nil {
		doc, err := q.evidence(r.Result)
		if err != nil {
			return err
		}
		if edge, _ := stage.Edge(r.Outcome); edge.To == profile.ItemFailed {
			e.Words = domain.Clip(cmp.Or(doc.Field("reason"), doc.Field("summary")), maxWords)
			e.Reasons = append(e.Reasons, "The "+runlog.Words(stage.Agent.Role)+" answered “"+r.Outcome+"” at “"+stage.ID+"”.")
		} else {
			e.Words = cmp.Or(e.Words, domain.Clip(doc.Field("summary"), maxWords))
		}
		return nil
	}
	if stage.Use == nil {
		return nil
	}
	var result struct {
		tasklist.Checked
		Conflicts []string
	}
	if err := q.decode(r.Result, &result); err != nil {
		return err
	}
	for _, check := range result.Checks {
		e.Checks = append(e.Checks, Check{Check: check, Stage: stage.ID, Work: r.Work})
	}
	if e.Status == Blocked {
		e.Reasons = append(e.Reasons, result.Problems...)
		for _, path := range result.Conflicts[:min(len(result.Conflicts), 10)] {
			e.Reasons = append(e.Reasons, "Its change to "+path+" conflicts with another task's.")
		}
	}
	return nil
}

// Took is how long the task's latest start has taken, or has so far.
func (e Entry) Took(now time.Time) time.Duration {
	if !e.EndedAt.IsZero() {
		now = e.EndedAt
	}
	return now.Sub(e.StartedAt)
}

// Listing is a queue with some of its tasks, as the command and the API print it.
type Listing struct {
	*Queue
	Entries []Entry `json:"tasks"`
}
