package web

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"chassis/domain"
	"chassis/domain/profile"
	"chassis/domain/queue"
	"chassis/runner"
	"chassis/web/browsertest"
)

// taskWorker is scripted. It gives up on the task keys until it has a note, and never writes the task lazy's file.
const taskWorker = `id=$(sed -n 's/^  "key": "\(.*\)",$/\1/p' "$CHASSIS_TASK")
	echo '{"cost_usd": 0.12}' >"$CHASSIS_OUT/usage.json"
	say() { echo "$1" >"$CHASSIS_OUT/result.json"; exit; }
	case $CHASSIS_ROLE:$id in
	goal_checker:*) say '{"outcome": "not_met", "reason": "Nothing exports <b>invoices</b> yet."}' ;;
	helper:*) say '{"outcome": "proposed", "checks": [{"criterion": 1, "command": "cat '$id'.txt"}]}' ;;
	*:keys) grep -q 'spare key' || say '{"outcome": "blocked", "reason": "The signing key is not in the repository."}' ;;
	*:lazy) say '{"outcome": "done", "try": '$CHASSIS_ATTEMPT'}' ;;
	esac
	echo "Written for $id" >"$id.txt"; say '{"outcome": "done", "summary": "Wrote the file."}'`

const sampleTasks = `
- {task_id: parser, intent: Read invoices from CSV, acceptance_criteria: [A row becomes an invoice], required_artifacts: [parser.txt], status: todo}
- {task_id: keys, intent: Sign each export, test_command: test -f keys.txt}
- {task_id: docs, intent: Explain <script>signed</script> exports, required_artifacts: [docs.txt], depends_on: [keys]}
`

const lazyTask = "- {task_id: lazy, intent: Export to PDF, required_artifacts: [lazy.txt], retry_policy: {max_retries: 1}}\n"

func (s *site) startTasks(id, onBlocked, tasks string) {
	s.t.Helper()
	plan, err := runner.Prepare(s.t.Context(), runner.Request{
		Profile: "tasks", Repository: s.repo.Dir, ID: id, Worker: taskWorker, Scripted: true, By: "lead",
		Inputs: map[string]profile.Given{"goal": {Text: "Invoices can be imported and exported."}, "tasks": {Text: tasks}, "on_blocked": {Text: onBlocked}},
	})
	ok(s.t, err)
	_, _, err = s.runner.StartHere(s.t.Context(), plan, runner.Waiting)
	ok(s.t, err)
}

// tasksAt starts the run once, and gives a page of it when it has got as far as it can.
func tasksAt(id, onBlocked, page string) func(*site) string {
	return func(s *site) string {
		if _, err := s.runner.Load(s.t.Context(), id); err != nil {
			s.startTasks(id, onBlocked, sampleTasks+lazyTask)
		}
		if onBlocked == "wait" {
			s.asked(id)
		} else {
			s.closed(id)
		}
		return "/runs/" + id + "/tasks" + page
	}
}

var _ = addPages(
	pageCase{name: "tasks-waiting", route: "/runs/:id/tasks", path: tasksAt("queue", "wait", "")},
	pageCase{name: "tasks-halted", route: "/runs/:id/tasks", path: tasksAt("halted", "continue", "")},
	pageCase{name: "tasks-one-done", route: "/runs/:id/tasks/:position", path: tasksAt("queue", "wait", "/1")},
	pageCase{name: "tasks-one-blocked", route: "/runs/:id/tasks/:position", path: tasksAt("queue", "wait", "/4")},
)

type taskListing struct {
	Goal   string
	Counts map[queue.Status]int
	Tasks  []queue.Entry
}

func TestAPhoneWithoutScriptsSteersTasksWhileALaptopWatches(t *testing.T) {
	s := newSite(t)
	ok(t, s.db.AddUser(t.Context(), "dana", domain.Member, password))
	s.startTasks("run", "wait", sampleTasks)
	s.asked("run")
	laptop, phone := browsertest.Launch(t, 1440, 900), browsertest.Launch(t, 390, 844)
	phone.DisableScripts()
	for _, b := range []*browsertest.Browser{laptop, phone} {
		b.Open(s.url + "/runs/run/tasks")
		b.SignIn("dana", password)
	}
	laptop.WaitLive()
	phone.Follow("#tasks-head button")
	laptop.WaitText("Paused")
	phone.Click("#change-goal summary")
	phone.Type("[name=goal]", " Signed too.")
	phone.Follow("#change-goal button")
	laptop.WaitText("Signed too.")
	phone.Click("#add-task summary")
	phone.Type("[name=intent]", "Mention it in the changelog")
	screenshots(phone, "tasks-adding")
	phone.Follow("#add-task button")
	laptop.WaitText("1 of 4 tasks done")
	phone.Click("#unblock-2 summary")
	phone.Type("#unblock-2 textarea", "Use the spare key.")
	phone.Follow("#unblock-2 button")
	phone.Follow("#tasks-head button")
	laptop.WaitText("4 of 4 tasks done")
	laptop.WaitText("Nothing exports <b>invoices</b> yet.")
	laptop.WaitText("chassis continue run")
	equal(t, "script errors", fmt.Sprint(laptop.Errors()), "[]")
	laptop.Open(s.url + "/runs/run/tasks/2")
	laptop.WaitText("dana unblocked item keys")
	laptop.WaitText("2 attempts")
}

func TestTheAPISteersTasksAndSuppliesNoCommand(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.startTasks("run", "wait", sampleTasks)
	s.asked("run")
	ok(t, s.db.AddRepository(t.Context(), "shop", s.repo.Dir))
	c, run := s.program("mel", domain.Member), apiPrefix+"/runs/run"
	add := func(fields string) reply {
		return c.post(run+"/inputs/tasks/items", `{"items": [{"task_id": "new", "intent": "New", `+fields+`}]}`)
	}
	c.post(run+"/pause", "").is(http.StatusOK)
	add(`"test_command": "make other"`).refused(http.StatusForbidden, domain.Forbidden)
	add(`"tool": "gemini"`).refused(http.StatusForbidden, domain.Forbidden)
	add(`"depends_on": ["nothing"]`).refused(http.StatusBadRequest, domain.Invalid)
	c.post(apiPrefix+"/runs", `{"repository": "shop", "profile": "tasks", "provider": "script",
		"inputs": {"goal": "G", "tasks": [{"task_id": 1, "intent": "I", "test_command": "make other"}]}}`).refused(http.StatusForbidden, domain.Forbidden)
	c.post(run+"/inputs/write", `{"value": ["**"]}`).refused(http.StatusBadRequest, domain.Invalid)
	c.post(run+"/inputs/goal", `{}`).refused(http.StatusBadRequest, domain.Invalid)
	c.post(run+"/unblock", `{"item": "parser"}`).refused(http.StatusConflict, domain.Conflict)
	s.person("pat", domain.Member).submit("/runs/run/tasks", "do", "add", "intent", "Keep these words", "depends_on", "nothing").
		is(http.StatusBadRequest).says("unknown task", "Keep these words")

	add(`"test_command": "test -f keys.txt"`).is(http.StatusOK)
	c.post(run+"/inputs/goal", `{"value": "Another"}`).is(http.StatusOK)
	c.post(run+"/unblock", `{"item": "keys", "note": "Use the spare key."}`).is(http.StatusOK)
	c.post(run+"/resume", "").is(http.StatusOK)
	s.closed("run")
	next, _, _ := strings.Cut(c.get(run+"/tasks?status=done&limit=1").header.Get("Link"), ">")
	listing := decode[taskListing](c.get(strings.TrimPrefix(next, "<"+s.url)).is(http.StatusOK))
	equal(t, "goal and counts", fmt.Sprintln(listing.Goal, listing.Counts[queue.Done], listing.Counts[queue.AlreadySatisfied]), "Another 3 1\n")
	equal(t, "the page", fmt.Sprintln(len(listing.Tasks), listing.Tasks[0].ID, listing.Tasks[0].Cost), "1 keys $0.24\n")
	c.post(run+"/inputs/goal", `{"value": "Late"}`).refused(http.StatusConflict, domain.RunClosed)
}

func TestAThousandTasksMakeALightPage(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	var tasks strings.Builder
	tasks.WriteString(`{"task_id": "keys", "intent": "Sign"}`)
	for i := 2; i <= 1000; i++ {
		fmt.Fprintf(&tasks, `{"task_id": %d, "intent": "Number %d."}`+"\n", i, i)
	}
	s.startTasks("run", "halt", tasks.String())
	s.closed("run")
	c := s.person("vic", domain.Viewer)
	page := c.get("/runs/run/tasks?page=20").is(http.StatusOK).says("Page 20 of 20", "Number 951.", "Number 1000.").lacks("Number 950.")
	equal(t, "the page is under 64 KiB", len(page.body) < 64<<10, true)
	c.get("/runs/run/tasks?status=blocked").says("signing key").lacks("Number 2.")
	c.get("/runs/run/tasks/1001").is(http.StatusNotFound)
}
