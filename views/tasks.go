package views

import (
	"slices"
	"strings"
	"time"

	"github.com/a-h/templ"

	"chassis/domain"
	"chassis/domain/queue"
	"chassis/domain/runlog"
)

// TasksPerPage keeps a long list light.
const TasksPerPage = 50

// TasksPath is the address of a run's tasks.
func TasksPath(run string) string { return RunPath(run) + "/tasks" }

func taskPath(run string, position int) string { return TasksPath(run) + "/" + number(position) }

func (r Run) hasTasks() bool { return queue.StageOf(r.Profile) != nil }

func (r Run) steerableBy(v Viewer) bool { return v.can(domain.Member) && r.State.Ending == nil }

func (r Run) changeable(input string) bool {
	in, _ := r.Profile.Input(input)
	return in.Changeable != nil
}

// TasksPage is a run's goal and one page of its queue.
type TasksPage struct {
	Run
	Queue *queue.Queue
	// Status is the filter, and Number the page, from 1.
	Status queue.Status
	Number int
	// Running is set on a list of several pages, where what is under way could be on any.
	Entries, Running []queue.Entry
	// Refusal and Typed are set when a form comes back.
	Refusal *domain.Refusal
	Typed   map[string]string
}

// Pages counts the pages under the filter.
func (p TasksPage) Pages() int { return max(1, (p.Queue.Count(p.Status)+TasksPerPage-1)/TasksPerPage) }

// Page puts the page together. The forms beside the queue are no fragment, so that nothing disturbs typing.
func (p TasksPage) Page(v Viewer) Page {
	head, goal, list := tasksHead(v, p), goalText(p), taskList(v, p)
	page := Page{Title: "Tasks: " + p.Summary.ID, Body: tasksBody(v, p, head, goal, list), Seq: p.State.Seq, Done: p.State.Closed()}
	if p.Refusal == nil {
		page.Fragments = []templ.Component{head, goal, list}
	}
	return page
}

func (p TasksPage) path(status queue.Status, page int) string {
	return withQuery(TasksPath(p.Summary.ID), "status", string(status), "page", map[bool]string{true: number(page)}[page > 1])
}

func (p TasksPage) finished() int {
	return p.Queue.Counts[queue.Done] + p.Queue.Counts[queue.AlreadySatisfied]
}

// testCommands lists the first few that the run's tasks have, since a page can supply no new one.
func (p TasksPage) testCommands() (commands []string) {
	for _, task := range p.Queue.Tasks {
		if command := task.TestCommand(); command != "" && len(commands) < 20 && len(command) <= 200 && line(command) == command && !slices.Contains(commands, command) {
			commands = append(commands, command)
		}
	}
	return commands
}

// flat puts a refusal that lists its problems on one line.
func flat(r *domain.Refusal) *domain.Refusal {
	if r == nil {
		return nil
	}
	return &domain.Refusal{Code: r.Code, Reason: strings.ReplaceAll(r.Reason, "\n", " "), Remedy: r.Remedy}
}

var taskSigns = map[queue.Status]sign{
	queue.Queued:           {plain, iconPending, "Queued"},
	queue.Running:          {accent, iconWorking, "Running"},
	queue.Done:             {good, iconDone, "Done"},
	queue.AlreadySatisfied: {plain, iconDone, "Already satisfied"},
	queue.Blocked:          {bad, iconFailed, "Blocked"},
	queue.Unfinished:       {plain, iconSkipped, "Unfinished"},
}

// taskFigures says a task's attempts, time and cost.
func taskFigures(now time.Time, e queue.Entry) string {
	var parts []string
	if e.Attempts > 0 {
		parts = append(parts, domain.Plural(e.Attempts, "attempt"))
	}
	if !e.StartedAt.IsZero() {
		parts = append(parts, duration(e.Took(now)))
	}
	if e.Attempts > 0 && e.Cost.USD != nil {
		parts = append(parts, e.Cost.String())
	} else if e.Attempts > 0 {
		parts = append(parts, "cost unknown")
	}
	return strings.Join(parts, " · ")
}

func (r Run) stageTitle(id string) string {
	if stage := r.Profile.Stage(id); stage != nil && stage.Title != "" {
		return line(stage.Title)
	}
	return line(id)
}

// TaskPage is one task, with its evidence. Log holds its entries.
type TaskPage struct {
	Run
	Entry queue.Entry
	Log   []runlog.Sealed
}

// Page puts the page together.
func (p TaskPage) Page(v Viewer) Page {
	body := taskBody(v, p)
	return Page{Title: "Task " + p.Entry.ID, Body: body, Fragments: []templ.Component{body}, Seq: p.State.Seq, Done: p.State.Closed()}
}

// taskStep is one piece of work done for a task, or a person's unblocking of it.
type taskStep struct {
	work           int
	title, figures string
	sign           sign
	reasons        []string
}

func (p TaskPage) steps() []taskStep {
	var steps []taskStep
	for _, e := range p.Log {
		switch e.Kind {
		case runlog.ItemUnblocked:
			steps = append(steps, taskStep{title: e.Sentence(), sign: sign{plain, iconPerson, "Unblocked"}})
		case runlog.WorkStarted:
			step := taskStep{work: e.Work, title: p.stageTitle(e.Stage), sign: sign{accent, iconWorking, "Working"}}
			if e.WorkKind.IsDispatch() {
				step.title += ", attempt " + number(e.Attempt)
			}
			steps = append(steps, step)
		default:
			if i := slices.IndexFunc(steps, func(s taskStep) bool { return s.work == e.Work }); i >= 0 && e.Work != 0 {
				p.follow(&steps[i], e.Entry)
			}
		}
	}
	return steps
}

// follow takes in what became of a step's work.
func (p TaskPage) follow(step *taskStep, e runlog.Entry) {
	switch e.Kind {
	case runlog.WorkFinished:
		report := e.Event.Report
		if step.figures = duration(time.Duration(report.DurationMS) * time.Millisecond); e.WorkKind.IsDispatch() && report.Usage.Cost != nil {
			step.figures += " · " + usageCost(report.Usage)
		}
		if step.sign = (sign{plain, iconDot, "Returned"}); report.Failure != nil {
			step.sign, step.reasons = sign{bad, iconFailed, "No result"}, []string{e.Sentence()}
		}
	case runlog.StageFinished:
		step.sign = outcomeSign(p.Profile, e.Stage, e.Status, e.Outcome)
		step.sign.word = words(e.Outcome)
	case runlog.ResultRefused, runlog.WorkDiscarded:
		step.sign, step.reasons = sign{bad, iconFailed, "Refused"}, runlog.Sentences(e.Reasons)
	case runlog.WorkAbandoned:
		step.sign = sign{plain, iconSkipped, "Given up"}
	}
}

func checkSign(c queue.Check) sign {
	if c.Passed {
		return sign{good, iconDone, "Passed"}
	}
	return sign{bad, iconFailed, "Failed"}
}

// checkFinding says how a check went, and how it went before the work.
func checkFinding(c queue.Check) string {
	found := "It " + c.Ending + "."
	if c.Artifact != "" {
		found = map[bool]string{true: "It is in the commit.", false: "It is missing."}[c.Passed]
	}
	switch {
	case c.Before == nil:
		return found
	case c.Before.Passed:
		return found + " That was so before the work too."
	}
	return found + " Before the work, this check failed."
}
