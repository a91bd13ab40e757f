// Package queue says how the tasks of a run stand, for the terminal, the API and the pages.
package queue

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"chassis/domain"
	"chassis/domain/profile"
	"chassis/domain/reducer"
	"chassis/domain/runlog"
	"chassis/domain/state"
	"chassis/domain/tasklist"
)

// What a profile calls the things that are shown beside its tasks.
const (
	GoalInput       = "goal"
	goalCheckerRole = "goal_checker"
	testsAction     = "test_changes"
)

// Status is how a task stands.
type Status string

// The statuses of a task.
const (
	Queued  Status = "queued"
	Running Status = "running"
	Done    Status = "done"
	// AlreadySatisfied is done, with checks that all passed before the work too.
	AlreadySatisfied Status = tasklist.AlreadySatisfied
	Blocked          Status = "blocked"
	// Unfinished was queued or running when the run ended.
	Unfinished Status = "unfinished"
)

// Statuses lists them all.
func Statuses() []Status {
	return []Status{Running, Blocked, Queued, Unfinished, Done, AlreadySatisfied}
}

// Finished reports whether the task's work is in the run's head.
func (s Status) Finished() bool { return s == Done || s == AlreadySatisfied }

// StageOf returns the top-level list that takes a profile's tasks and checks them, or nil.
func StageOf(p *profile.Profile) *profile.Stage {
	for _, in := range p.Inputs {
		for _, list := range p.ListsOver(in.Name) {
			byID := list.ForEach.Key != nil && list.ForEach.Key.Source() == "item.task_id"
			if in.Type == profile.Tasks && byID && slices.ContainsFunc(list.Body, func(s *profile.Stage) bool { return uses(s, tasklist.ChecksAction) }) {
				return list
			}
		}
	}
	return nil
}

// workOf returns the stage of a list that does a task, or nil.
func workOf(list *profile.Stage) *profile.Stage {
	if i := slices.IndexFunc(list.Body, func(s *profile.Stage) bool { return s.Agent != nil }); i >= 0 {
		return list.Body[i]
	}
	return nil
}

// RoleOf returns the role that does a list's tasks, or "" when no provider is needed for that.
func RoleOf(list *profile.Stage) string {
	if work := workOf(list); work != nil && work.Agent.Command == "" {
		return work.Agent.Role
	}
	return ""
}

func uses(s *profile.Stage, action string) bool { return s.Use != nil && s.Use.Action == action }

// Queue is a run's tasks. Its JSON is a promise.
type Queue struct {
	Run  string `json:"run"`
	Goal string `json:"goal"`
	// Verdict is null until the goal has been checked on the run's head.
	Verdict *Verdict       `json:"goal_check"`
	Total   int            `json:"total"`
	Counts  map[Status]int `json:"counts"`
	// FlaggedTests says which tests were deleted or skipped, and Notes what was noticed in the list.
	FlaggedTests []string `json:"flagged_tests"`
	Notes        []string `json:"notes"`

	// Stage is the list, and Tasks its items as they were given.
	Stage *profile.Stage  `json:"-"`
	Tasks []tasklist.Task `json:"-"`

	statuses []Status
	s        *state.State
	evidence reducer.Evidence
}

// Verdict is the goal checker's. Its reason is that worker's own words.
type Verdict struct {
	Outcome string `json:"outcome"`
	Reason  string `json:"reason"`
	Work    int    `json:"work"`
}

// maxWords is the most of a worker's words that is shown. Its result has them all.
const maxWords = 2000

// Of reads a run's queue. It looks at no task's own evidence, so it stays cheap for a long list.
func Of(def *reducer.Definition, s *state.State, evidence reducer.Evidence) (*Queue, error) {
	stage := StageOf(def.Profile)
	if stage == nil {
		return nil, domain.Refuse(domain.NotFound, "The run %s has no list of tasks.", s.Run).Then("Its page, and chassis show, say how it stands.")
	}
	q := &Queue{Run: s.Run, Stage: stage, Counts: map[Status]int{}, FlaggedTests: []string{}, s: s, evidence: evidence}
	tasks, err := def.Input(s, stage.ForEach.Input, evidence)
	if err != nil {
		return nil, err
	}
	goal, err := def.Input(s, GoalInput, evidence)
	if err != nil {
		return nil, err
	}
	q.Goal, _ = goal.(string)
	q.Tasks = tasklist.All(tasks)
	q.Total, q.Notes = len(q.Tasks), append([]string{}, tasklist.Notes(q.Tasks)...)
	for _, status := range Statuses() {
		q.Counts[status] = 0
	}
	for _, task := range q.Tasks {
		status := q.status(q.track(task))
		q.statuses = append(q.statuses, status)
		q.Counts[status]++
	}
	return q, q.readEnding(def.Profile)
}

func (q *Queue) track(task tasklist.Task) *state.Track {
	if track := q.s.Track(state.ItemTrack(state.Root, q.Stage.ID, task.ID())); track != nil {
		return track
	}
	return &state.Track{Item: state.Item{Status: state.ItemWaiting}}
}

func (q *Queue) status(track *state.Track) Status {
	switch status := track.Item.Status; {
	case status == state.ItemFailed:
		return Blocked
	case status != state.ItemDone && q.s.Ending != nil:
		return Unfinished
	case status == state.ItemWaiting:
		return Queued
	case status == state.ItemActive:
		return Running
	}
	// The checks of a combination say nothing about what was there before the work.
	for _, stage := range q.Stage.Body {
		if uses(stage, reducer.Combine) {
			break
		}
		if r := track.Records[stage.ID]; r != nil && uses(stage, tasklist.ChecksAction) && r.Outcome == profile.Passed {
			return Done
		}
	}
	return AlreadySatisfied
}

func (q *Queue) readEnding(p *profile.Profile) error {
	for _, stage := range p.Stages {
		r := q.s.Track(state.Root).Records[stage.ID]
		if r == nil || r.Result == "" || !q.s.Current(p, state.Root, stage.ID, q.s.Commit()) {
			continue
		}
		var result struct {
			Reason   string
			Problems []string
		}
		switch {
		case uses(stage, testsAction):
			if err := q.decode(r.Result, &result); err != nil {
				return err
			}
			q.FlaggedTests = append(q.FlaggedTests, result.Problems...)
		case stage.Agent != nil && stage.Agent.Role == goalCheckerRole:
			doc, err := q.evidence(r.Result)
			if err != nil {
				return err
			}
			q.Verdict = &Verdict{Outcome: r.Outcome, Reason: domain.Clip(doc.Field("reason"), maxWords), Work: r.Work}
		}
	}
	return nil
}

func (q *Queue) decode(digest domain.Digest, into any) error {
	doc, err := q.evidence(digest)
	if err != nil {
		return err
	}
	return json.Unmarshal(doc.Content, into)
}

// Tally counts the tasks in words: "3 tasks: 1 blocked, 2 done".
func (q *Queue) Tally() string {
	var parts []string
	for _, status := range Statuses() {
		if n := q.Counts[status]; n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", runlog.Words(status)))
		}
	}
	return strings.TrimSuffix(domain.Plural(q.Total, "task")+": "+strings.Join(parts, ", "), ": ")
}

// Remaining returns the tasks that are not done, as a list that a new run can take.
func (q *Queue) Remaining() []tasklist.Task {
	done := map[string]bool{}
	for i, task := range q.Tasks {
		done[task.ID()] = q.statuses[i].Finished()
	}
	return tasklist.Remaining(q.Tasks, done)
}

// HaltReasons says why a run that has ended did not complete.
func (q *Queue) HaltReasons() []string {
	if q.s.Ending == nil || q.s.Ending.Success {
		return nil
	}
	var reasons []string
	if n := q.Counts[Blocked]; n > 0 {
		reasons = append(reasons, fmt.Sprintf("Blocked: %d of %s.", n, domain.Plural(q.Total, "task")))
	}
	if n := q.Counts[Unfinished]; n > 0 {
		reasons = append(reasons, fmt.Sprintf("Left unfinished: %s.", domain.Plural(n, "task")))
	}
	switch {
	case q.Verdict == nil:
		reasons = append(reasons, "The goal was not checked.")
	case q.Verdict.Outcome != "met":
		reasons = append(reasons, "The goal is not met.")
	}
	return reasons
}

// WayOn is the command that goes on from a run that has closed without completing.
func (q *Queue) WayOn() string {
	if q.Counts[Blocked]+q.Counts[Unfinished] == 0 && q.Verdict != nil {
		return "chassis continue " + q.Run + " --input " + q.Stage.ForEach.Input + "=@more.json"
	}
	return "chassis continue " + q.Run
}
