// Package builtin holds the tests that take the built-in profiles through the real runner.
package builtin

import (
	"cmp"
	"context"
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"chassis/domain"
	"chassis/domain/audit"
	"chassis/domain/profile"
	"chassis/domain/runlog"
	"chassis/domain/state"
	"chassis/profiles"
	"chassis/runner"
	"chassis/runner/archive"
	"chassis/runner/process"
	"chassis/runner/surface/surfacetest"
	"chassis/runner/workspace/gittest"
	"chassis/storage"
	"chassis/storage/pgtest"

	"github.com/rogpeppe/go-internal/txtar"
)

func TestMain(m *testing.M) {
	process.Main()
	os.Exit(pgtest.Main(m))
}

// cure is a run of cure-v2 on a shop of shell scripts, with a scripted worker. The zero value certifies.
type cure struct {
	// files replaces some of the shop's. The worker runs .chassis/STAGE.sh.
	files gittest.Files
	// config is added to the shop's configuration.
	config string
	inputs map[string]string
	// edits holds pairs of text to find and put in a copy of the profile. They spoil
	// the evidence that Chassis's own actions give a later gate, which no worker can.
	edits []string
	// database adds migrations, and a production that has drifted from them.
	database bool
	// answer is the person's to every question. meanwhile runs before it is given.
	answer    string
	meanwhile func(*cured)
	environ   []string
	provider  string
	// empty starts from a commit with no files. damaged says that the run will not verify.
	empty, damaged bool
}

// cured is such a run, closed.
type cured struct {
	*testing.T
	runner.Run
	address    string
	db         *storage.DB
	repo       *gittest.Repo
	production surfacetest.Database
	log        []runlog.Sealed
	asked      []*state.Fork
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

//go:embed testdata/*.txtar
var fixtures embed.FS

func fixture(name string) gittest.Files {
	files := gittest.Files{}
	for _, f := range txtar.Parse(must(fixtures.ReadFile("testdata/" + name + ".txtar"))).Files {
		files[f.Name] = string(f.Data)
	}
	return files
}

func (c cure) repository(t *testing.T) (repo *gittest.Repo, profileName string) {
	files := fixture("shop")
	if c.database {
		maps.Copy(files, fixture("shop_database"))
	}
	maps.Copy(files, c.files)
	files[".chassis/config.yaml"] += c.config
	if c.empty {
		repo = gittest.New(t, files)
		repo.Sh("git rm -rq . && git commit -qm Empty")
		return repo, "cure-v2"
	}
	if c.edits == nil {
		return gittest.New(t, files), "cure-v2"
	}
	folder, main := must(profiles.Folder("cure-v2")), ".chassis/profiles/edited/profile.yaml"
	must(0, fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[".chassis/profiles/edited/"+name] = string(must(fs.ReadFile(folder, name)))
		}
		return err
	}))
	for pair := range slices.Chunk(c.edits, 2) {
		if strings.Count(files[main], pair[0]) != 1 {
			t.Fatalf("the profile does not hold this once: %s", pair[0])
		}
		files[main] = strings.Replace(files[main], pair[0], pair[1], 1)
	}
	return gittest.New(t, files), "edited"
}

func (c cure) run(t *testing.T) *cured {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Minute)
	defer cancel()
	r := &cured{T: t, address: pgtest.URL(t)}
	r.db = pgtest.OpenAt(t, r.address)
	request := runner.Request{ID: "run", Worker: `. .chassis/worker.sh`, Scripted: true, Provider: c.provider, Inputs: map[string]profile.Given{}}
	if c.provider != "" {
		request.Worker = ""
	}
	r.repo, request.Profile = c.repository(t)
	request.Repository = r.repo.Dir
	for name, value := range c.inputs {
		request.Inputs[name] = profile.Given{Text: value}
	}
	environ := []string{"PATH=/usr/bin:/bin", "HOME=" + t.TempDir()}
	if c.database {
		r.production = surfacetest.Start(t, surfacetest.Default)
		r.production.Exec(t, cmp.Or(c.files["production.txt"], fixture("shop_database")["production.txt"]))
		environ = append(environ, "CHASSIS_PRODUCTION_URL="+r.production.URL)
	}
	node := must(runner.New(r.db, runner.Options{Home: t.TempDir(), Environ: append(c.environ, environ...)}))
	defer node.Close()
	_, _, err := node.Start(ctx, must(runner.Prepare(ctx, request)))
	must(0, err)
	for r.Run = must(node.Carry(ctx, "run", runner.Waiting)); !r.State.Closed(); r.Run = must(node.Carry(ctx, "run", runner.Waiting)) {
		question := r.State.OpenForks()[0]
		if r.asked = append(r.asked, question); c.answer == "" {
			t.Fatalf("a person was asked: %s %v", question.Headline(), runlog.Sentences(question.Why))
		}
		if c.meanwhile != nil {
			c.meanwhile(r)
		}
		must(node.Answer(ctx, domain.User{Name: "owner", Role: domain.Approver}, runner.Answer{Fork: question.ID, Choice: c.answer, Digest: question.Digest}))
	}
	must(0, node.Follow(ctx, "run", 0, func(e runlog.Sealed) error {
		r.log = append(r.log, e)
		return nil
	}))
	t.Cleanup(r.explain)
	if verdict := must(archive.VerifyStored(ctx, r.db, "run")); verdict.OK == c.damaged {
		t.Errorf("verifying gave %+v", verdict)
	}
	return r
}

func (r *cured) explain() {
	good := strings.Fields("passed scoped found clean all merged audited grouped held done combined built captured")
	for _, e := range r.log {
		if r.Failed() && (e.Kind == runlog.StageFinished && !slices.Contains(good, e.Outcome) || e.Kind == runlog.ResultRefused || e.Kind == runlog.RunClosed) {
			r.Logf("%s %s %s: %.400s", e.Stage, e.Item, e.Outcome, r.said(e))
		}
	}
}

func (r *cured) equal(what string, got, want any) {
	r.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		r.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func (r *cured) contains(what, text string, parts ...string) {
	r.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			r.Errorf("%s lacks %q:\n%.6000s", what, part, text)
		}
	}
}

// said is an entry's reasons, with the result of the work that it is about.
func (r *cured) said(e runlog.Sealed) string {
	text := strings.Join(runlog.Sentences(e.Reasons), " ")
	for _, work := range r.log {
		if work.Kind == runlog.WorkFinished && work.Work == e.Work && work.Event.Report.Result != "" {
			text += string(must(r.db.Evidence(context.Background(), work.Event.Report.Result)))
		}
	}
	return text
}

func (r *cured) artifact(name string) string {
	r.Helper()
	record, _ := r.State.Find(state.Root, "report")
	if record == nil {
		r.Fatal("there is no report")
	}
	return string(must(r.db.Evidence(r.Context(), record.Artifacts[name])))
}

func (r *cured) report() (report audit.Report) {
	r.Helper()
	must(0, json.Unmarshal([]byte(r.artifact(audit.FindingsArtifact)), &report))
	return report
}

// findings says of each finding how it ended.
func (r *cured) findings() (all []string) {
	for _, f := range r.report().Findings {
		all = append(all, fmt.Sprint(f.ID, ":", f.Severity, ":", f.Verdict, ":", f.Status))
	}
	return all
}

// dispatches lists the items that were dispatched at a stage, sorted.
func (r *cured) dispatches(stage string) (items []string) {
	for _, e := range r.log {
		if e.Kind == runlog.WorkStarted && e.Stage == stage && e.WorkKind.IsDispatch() {
			items = append(items, e.Item)
		}
	}
	slices.Sort(items)
	return items
}

func (r *cured) terminal() string { return r.State.Ending.Terminal }
