package web

import (
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"chassis/domain"
	"chassis/domain/audit/standing"
	"chassis/domain/metrics"
	"chassis/domain/notice"
	"chassis/domain/queue"
	"chassis/domain/reducer"
	"chassis/domain/runlog"
	"chassis/domain/schedule"
	"chassis/domain/state"
	"chassis/domain/watchdog"
	"chassis/runner/archive"
	"chassis/runner/notify"
	"chassis/runner/operator"
	"chassis/storage"
)

func init() { leastRole["GET /api/v1/openapi.json"] = domain.Viewer }

// The roles are held against leastRole, which TestEveryRouteAgainstEveryRole holds against the server.
func TestTheDescriptionMatchesTheRoutes(t *testing.T) {
	t.Parallel()
	s, d := newSite(t), described()
	admin := s.program("admin", domain.Admin)
	equal(t, "the version", decode[struct{ OpenAPI string }](admin.get("/api/v1/openapi.json").is(http.StatusOK)).OpenAPI, "3.1.0")
	undescribed := map[string]bool{}
	for _, route := range s.echo.Routes() {
		if route.Method != http.MethodHead && (strings.HasPrefix(route.Path, "/api/") || slices.Contains([]string{"/healthz", "/metrics", MCPPath}, route.Path)) {
			undescribed[route.Method+" "+route.Path] = true
		}
	}
	for _, op := range d.operations {
		route, path := op.method+" "+templated.ReplaceAllString(op.path, ":$1"), templated.ReplaceAllString(op.path, "1")
		if !undescribed[route] {
			t.Errorf("openapi.yaml describes %s, which is no route", route)
		}
		delete(undescribed, route)
		role, open := d.at(op.pointer)["x-least-role"], d.at(op.pointer)["security"] != nil
		if want := leastRole[route]; open != (want == anyone) || role != map[bool]string{true: "none", false: string(want)}[open] {
			t.Errorf("openapi.yaml gives %s the role %v, and it needs %q", route, role, want)
		}
		if op.method == http.MethodPost && !strings.Contains(path, "/passkeys/") && path != MCPPath {
			admin.post(path, `{"mistyped": 1}`).refused(http.StatusBadRequest, domain.Invalid).says("mistyped")
		}
		for _, name := range d.query(op) {
			admin.get(path + "?" + name + "=").lacks("takes no parameter")
			admin.get(path+"?"+name+"x=").refused(http.StatusBadRequest, domain.Invalid).says("takes no parameter")
		}
	}
	for route := range undescribed {
		t.Errorf("openapi.yaml lacks %s", route)
	}
}

// This covers the members that no test's reply happens to have.
func TestTheDescriptionMatchesTheTypes(t *testing.T) {
	t.Parallel()
	type line struct {
		runlog.Entry
		Hash string `json:"hash"`
	}
	c := comparison{t: t, seen: map[string]bool{"/components/schemas/Error": true}}
	for name, value := range map[string]any{
		"Refusal": domain.Refusal{}, "Run": state.Summary{}, "Entry": line{}, "Audit": standing.Audit{}, "Opening": reducer.Opening{},
		"Tasks": queue.Listing{}, "Verification": archive.Verdict{}, "Switch": storage.Switch{}, "Repository": storage.Repository{},
		"Schedule": schedule.Schedule{}, "Channel": notice.Channel{}, "AddedChannel": notify.Added{}, "WatchdogReport": watchdog.Report{},
		"Ruling": operator.Ruling{}, "Insights": metrics.Insights{}, "Node": domain.Node{},
	} {
		c.object("/components/schemas/"+name, reflect.TypeOf(value))
	}
	equal(t, "the number of schemas compared", len(c.seen), len(described().at("/components/schemas")))
}

type comparison struct {
	t    *testing.T
	seen map[string]bool
}

func (c comparison) object(pointer string, of reflect.Type) {
	if c.seen[pointer] {
		return
	}
	c.seen[pointer] = true
	required, _ := described().at(pointer)["required"].([]any)
	var members []string
	for _, field := range reflect.VisibleFields(of) {
		name, omitted, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "" || name == "-" {
			continue
		}
		members = append(members, name)
		equal(c.t, "that "+pointer+" requires "+name, slices.Contains(required, any(name)), omitted == "")
		c.value(described().at(pointer+"/properties/"+name), field.Type, pointer+"/"+name)
	}
	slices.Sort(members)
	equal(c.t, "the members of "+pointer, fmt.Sprint(slices.Sorted(maps.Keys(described().at(pointer+"/properties")))), fmt.Sprint(members))
}

func (c comparison) value(schema map[string]any, of reflect.Type, where string) {
	if choices, ok := schema["anyOf"].([]any); ok {
		schema = choices[0].(map[string]any)
	}
	if of.Kind() == reflect.Pointer {
		of = of.Elem()
	}
	want := map[reflect.Kind]string{
		reflect.String: "string", reflect.Bool: "boolean", reflect.Int: "integer", reflect.Int64: "integer", reflect.Float64: "number",
		reflect.Slice: "array", reflect.Array: "array", reflect.Map: "object", reflect.Struct: "$ref",
	}[of.Kind()]
	ref, refers := schema["$ref"].(string)
	switch {
	case of == reflect.TypeFor[time.Time]():
		want = "string"
	case of == reflect.TypeFor[domain.Money]():
		want = "number"
	case want == "array" && of.Elem().Kind() == reflect.Uint8: // any JSON
		return
	case want == "array":
		items, _ := schema["items"].(map[string]any)
		c.value(items, of.Elem(), where)
	case want == "$ref" && refers:
		c.object(ref[1:], of)
		return
	}
	if !strings.Contains(fmt.Sprint(schema["type"]), want) {
		c.t.Errorf("%s has the type %v, and %s is %s", where, schema["type"], of, want)
	}
}

func TestAReplyThatDriftsIsCaught(t *testing.T) {
	t.Parallel()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "/api/v1/switches", nil)
	ok(t, err)
	for _, tc := range []struct {
		status int
		body   string
		fits   bool
	}{
		{200, `[{"name": "work", "by": "lead", "at": "2030-01-02T03:04:05Z"}]`, true},
		{200, `[{"name": "work", "by": "lead", "at": "2030-01-02T03:04:05Z", "more": 1}]`, false},
		{200, `[{"name": "work", "by": "lead"}]`, false},
		{200, `null`, false},
		{201, `[]`, false},
		{404, `{"message": "Not Found"}`, false},
		{404, `{"error": {"code": "conflict", "reason": "No."}}`, false},
	} {
		err := conforms(request, "", reply{t: t, status: tc.status, body: tc.body, header: http.Header{"Content-Type": {"application/json"}}})
		equal(t, "that "+tc.body+" fits", err == nil, tc.fits)
	}
}

// The client holds each of these against the description. Other tests get the remaining replies.
func TestRepliesThatNoOtherTestGetsFitTheDescription(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	api := s.program("robot", domain.Admin)
	s.approvedRun("old")
	s.startTasks("tasks", "wait", sampleTasks)
	s.asked("tasks")
	ok(t, s.db.AddRepository(t.Context(), "shop", s.summary("old").Repository))
	api.get("/api/v1/runs/old/rerun").is(http.StatusOK).says("barred")
	api.post("/api/v1/runs/old/rerun", `{"gate": "release", "id": "new"}`).is(http.StatusCreated)
	s.asked("new")
	api.post("/api/v1/runs/new/notes", `{"note": "Be brief.", "stage": "announce"}`).is(http.StatusOK).says("Be brief.")
	source := decode[[]runlog.Entry](api.get("/api/v1/runs/new/log"))[0].Event.Start.Source
	api.get("/api/v1/runs/new/evidence/" + string(source)).is(http.StatusOK).says("Plan the release")

	api.get("/api/v1/runs/tasks/tasks").is(http.StatusOK).says("blocked")
	api.post("/api/v1/runs/tasks/cancel", "").is(http.StatusOK)
	s.closed("tasks")
	api.get("/api/v1/runs/tasks/log").is(http.StatusOK)
	api.get("/api/v1" + s.surveyed("audit", 2) + "/findings").is(http.StatusOK).says("keys.txt")
	s.underContract("delivery")
	s.asked("delivery")
	api.get("/api/v1/runs/delivery").is(http.StatusOK).says("rungs")
	const listTools = `{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}`
	api.post(MCPPath, listTools).is(http.StatusBadRequest).says("Accept")
	api.header.Set("Accept", "application/json, text/event-stream")
	api.post(MCPPath, listTools).is(http.StatusOK).says("next_task")
	api.post(MCPPath, `{"jsonrpc": "2.0", "method": "notifications/initialized"}`).is(http.StatusAccepted)
	api.do(http.MethodPost, MCPPath, "text/plain", listTools).is(http.StatusUnsupportedMediaType)
	api.post("/api/v1/switches/work/off", "").is(http.StatusOK).says("robot")
}
