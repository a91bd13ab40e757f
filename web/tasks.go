package web

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/labstack/echo/v4"

	"chassis/domain"
	"chassis/domain/queue"
	"chassis/runner"
	"chassis/views"
)

// taskEntries is how many of a task's newest log entries its page reads.
const taskEntries = 500

// mountTasks adds the routes that show a run's tasks, and those that steer them.
func (s *Server) mountTasks(live func(string, screenOpener), get func(string, domain.Role, echo.HandlerFunc)) {
	post := func(path string, h echo.HandlerFunc) { s.echo.POST(path, h, s.guard(domain.Member, largeBody)) }
	live("/runs/:id/tasks", s.tasksScreen)
	live("/runs/:id/tasks/:position", s.taskScreen)
	post("/runs/:id/tasks", s.steerTasks)

	get(apiPrefix+"/runs/:id/tasks", domain.Viewer, taking(s.listTasks, "status", "limit", "cursor"))
	post(apiPrefix+"/runs/:id/inputs/:name", s.setInput)
	post(apiPrefix+"/runs/:id/inputs/:name/items", s.addItems)
	post(apiPrefix+"/runs/:id/unblock", s.unblockItem)
}

func (s *Server) queueOf(ctx context.Context, id string, had runner.Run) (runner.Run, *queue.Queue, error) {
	run, err := s.runner.Reload(ctx, id, had)
	if err != nil {
		return had, nil, err
	}
	q, err := s.runner.Queue(ctx, run)
	return run, q, err
}

// GET /runs/:id/tasks
func (s *Server) tasksScreen(c echo.Context) (screen, error) {
	id := param(c, "id")
	status, badStatus := oneOf(c, "status", queue.Statuses()...)
	number, badPage := count(c, "page")
	var run runner.Run
	return screen{run: id, load: func(ctx context.Context, _ int64) (_ content, err error) {
		var q *queue.Queue
		if run, q, err = s.queueOf(ctx, id, run); err != nil {
			return nil, err
		}
		return tasksPage(run, q, status, int(number))
	}}, errors.Join(badStatus, badPage)
}

func tasksPage(run runner.Run, q *queue.Queue, status queue.Status, number int) (page views.TasksPage, err error) {
	page = views.TasksPage{Run: viewOf(run), Queue: q, Status: status}
	page.Number = min(max(number, 1), page.Pages())
	if page.Entries, err = q.Page(status, (page.Number-1)*views.TasksPerPage, views.TasksPerPage); err == nil && status == "" && page.Pages() > 1 {
		page.Running, err = q.Page(queue.Running, 0, views.TasksPerPage)
	}
	return page, err
}

// GET /runs/:id/tasks/:position
func (s *Server) taskScreen(c echo.Context) (screen, error) {
	id := param(c, "id")
	position, _ := strconv.Atoi(param(c, "position")) // no task is at 0
	var run runner.Run
	var page views.TaskPage
	return screen{run: id, load: func(ctx context.Context, _ int64) (_ content, err error) {
		var q *queue.Queue
		if run, q, err = s.queueOf(ctx, id, run); err != nil {
			return nil, err
		}
		was := page.Entry
		if page.Entry, err = q.At(position); err != nil {
			return nil, err
		}
		// The log of a long run is searched again only while it can say more of this task.
		if page.Run = viewOf(run); was.Status != page.Entry.Status || was.Status == queue.Running || !was.EndedAt.Equal(page.Entry.EndedAt) {
			page.Log, err = s.runner.History(ctx, id, runner.HistoryFilter{Item: page.Entry.ID, Limit: taskEntries})
		}
		return page, err
	}}, nil
}

// POST /runs/:id/tasks gives a refused form back with all that was typed.
func (s *Server) steerTasks(c echo.Context) error {
	ctx, id := c.Request().Context(), param(c, "id")
	run, q, err := s.queueOf(ctx, id, runner.Run{})
	if err != nil {
		return err
	}
	err = s.applyTasksForm(c, q)
	refusal := refusalIn(err)
	if err == nil {
		return c.Redirect(http.StatusSeeOther, views.TasksPath(id))
	} else if refusal == nil {
		return err
	}
	page, err := tasksPage(run, q, "", 1)
	if err != nil {
		return err
	}
	page.Refusal, page.Typed = refusal, map[string]string{}
	for name := range c.Request().PostForm {
		page.Typed[name] = typedText(c, name)
	}
	return render(c, statusOf(refusal), page)
}

func (s *Server) applyTasksForm(c echo.Context, q *queue.Queue) (err error) {
	ctx, by := c.Request().Context(), callerOf(c).Name
	switch field(c, "do") {
	case "goal":
		_, err = s.runner.SetInput(ctx, remoteChange(c, queue.GoalInput, typedText(c, "goal")))
	case "add":
		_, err = s.runner.AddItems(ctx, remoteChange(c, q.Stage.ForEach.Input, []any{typedTask(c)}))
	case "unblock":
		_, err = s.runner.Unblock(ctx, q.Run, by, field(c, "item"), typedText(c, "note"))
	case "pause":
		_, err = s.runner.Pause(ctx, q.Run, by)
	case "resume":
		_, err = s.runner.Resume(ctx, q.Run, by)
	default:
		err = domain.Refuse(domain.Invalid, "The form does not say what to do.").Then("Load the page again.")
	}
	return err
}

// typedTask is the task of the form. One with no id is named after its words, so that sending it twice adds it once.
func typedTask(c echo.Context) map[string]any {
	task := map[string]any{}
	for _, name := range []string{"task_id", "intent", "instructions", "test_command"} {
		task[name] = strings.TrimSpace(typedText(c, name))
	}
	for _, name := range []string{"acceptance_criteria", "required_artifacts", "depends_on"} {
		lines := []string{}
		for line := range strings.Lines(typedText(c, name)) {
			if line = strings.TrimSpace(line); line != "" {
				lines = append(lines, line)
			}
		}
		task[name] = lines
	}
	if task["task_id"] == "" {
		task["task_id"] = "added-" + domain.DigestOf(fmt.Append(nil, task))[:6]
	}
	return task
}
