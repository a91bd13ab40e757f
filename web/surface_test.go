package web

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"

	"chassis/domain"
	"chassis/runner/surface/surfacetest"
	"chassis/runner/workspace/gittest"
	"chassis/web/browsertest"
)

const (
	clinicRoles = "CREATE ROLE nurse; CREATE ROLE guest; CREATE ROLE intern;"
	// Only the clone's set-up makes an intern a nurse.
	clinicSetup     = clinicRoles + "GRANT nurse TO intern;"
	clinicMigration = `
CREATE TABLE patients (id int, ward int, diagnosis text);
CREATE TABLE rota (day date);
ALTER TABLE patients ENABLE ROW LEVEL SECURITY;
CREATE POLICY own_ward ON patients TO nurse USING (ward = current_setting('clinic.ward')::int);
GRANT SELECT ON patients, rota TO nurse;`
	hostileName = `<img src=x onerror=alert(1)>`
	clinicDrift = `
ALTER POLICY own_ward ON patients USING (ward = current_setting('clinic.ward')::int OR ward IS NULL);
REVOKE SELECT ON rota FROM nurse;
CREATE TABLE "` + hostileName + `" (id int); GRANT SELECT ON "` + hostileName + `" TO PUBLIC;
CREATE TABLE scratch_1 (id int); GRANT SELECT ON scratch_1 TO guest;`
	clinicConfig = `
database:
  migrations: db
  production: {snapshot: production.json}
  clone: {setup: [setup.sql]}
  ignore: [{pattern: public.scratch_*, reason: Analysts' scratch tables.}]
  accept: [{id: abcdef, reason: No longer there.}]
values:
  claims:
    - {id: F1, role: nurse, privilege: read, object: patients.diagnosis}
    - {id: F2, role: intern, privilege: read, object: patients}
    - {id: F3, role: nurse, privilege: read, object: rota}
    - {id: "<b>F4</b>", role: guest, privilege: read, object: patients}
`
)

// audit runs the surfaces' profile on a repository with these files.
func (s *site) audit(id string, files gittest.Files) {
	s.t.Helper()
	s.repo = gittest.New(s.t, files)
	s.start(id, testdata(s.t, "surfaces.yaml"), "")
}

func clinic(production []byte, migration string) gittest.Files {
	return gittest.Files{".chassis/config.yaml": clinicConfig, "setup.sql": clinicSetup, "db/001_clinic.sql": migration, "production.json": string(production)}
}

func TestTheTwoSurfacesPage(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	db := surfacetest.Start(t, surfacetest.Default)
	db.Exec(t, clinicRoles+clinicMigration+clinicDrift)
	production := db.Capture(t).Encode()
	s.audit("audit", clinic(production, clinicMigration))
	s.audit("broken", clinic(production, "SELECT 1;\nSELECT nothing;"))
	s.audit("blind", clinic([]byte("{"), clinicMigration))
	s.question("other")
	asked := s.asked("audit")
	reader := s.person("reader", domain.Viewer)
	subtest := func(name string, test func(t *testing.T, viewer *client)) {
		t.Run(name, func(t *testing.T) {
			viewer := *reader
			viewer.t = t
			test(t, &viewer)
		})
	}

	subtest("shows what differs and for whom", func(t *testing.T, viewer *client) {
		page := viewer.get("/runs/audit/surfaces").is(http.StatusOK).lacks(hostileName, "<b>F4", "No stage has compared")
		page.says("Production differs from the migrations in 4 ways; 2 widen access.", hostileName, "Analysts' scratch tables.", "Matches nothing", "Not compared",
			"Row security is off on", "Still open")
		equal(t, "the order", strings.Join(page.matches(`data-effect="(\w+)"`), " "), "widens widens narrows narrows")
		equal(t, "the verdicts", strings.Join(page.matches(`data-verdict="(\w+)"`), " "), "confirmed downgraded not_yet_deployed refuted")
		page.says("The production fact In production, intern cannot read public.patients.")
		if marked := strings.Join(page.matches(`<ins [^>]*>([^<]*)</ins>`), ""); !strings.Contains(marked, "IS NULL") || strings.Contains(marked, "current_setting") {
			t.Errorf("the marked changes are %q", marked)
		}
		cells := page.matches(`title="In production, ([^"]*)"`)
		if !slices.Contains(cells, "nurse can also read more rows of public.patients.") || strings.Contains(strings.Join(cells, ""), "scratch") ||
			strings.Count(strings.Join(slices.Compact(slices.Sorted(slices.Values(cells))), ""), hostileName) != 1 {
			t.Errorf("the matrix has %q", cells)
		}
		for _, link := range slices.Compact(slices.Sorted(slices.Values(page.matches(`href="(/runs/[^"#]*)`)))) {
			viewer.get(link).is(http.StatusOK).lacks(hostileName)
		}
	})
	subtest("answers a question", func(_ *testing.T, viewer *client) {
		ask := func(role, privilege, object string) reply {
			return viewer.get("/runs/audit/surfaces?" + url.Values{"role": {role}, "privilege": {privilege}, "object": {object}}.Encode())
		}
		ask("nurse", "read", "rota").is(http.StatusOK).says("Clone Yes nurse can read public.rota.", "Production No nurse cannot read public.rota.")
		ask(`"><script>`, "read", "rota").is(http.StatusOK).says("does not exist").lacks("<script>")
		ask("nurse", "EXECUTE", "rota").is(http.StatusBadRequest).says("EXECUTE does not apply to the table public.rota.", `value="rota"`, "Differences")
	})
	subtest("is linked to", func(_ *testing.T, viewer *client) {
		viewer.get("/runs/audit").says(`href="/runs/audit/surfaces"`)
		viewer.get("/runs/other").lacks("/surfaces")
		for _, from := range []string{"/runs/audit/gates/claims", "/runs/audit/work/5", "/e/" + asked.ID} {
			viewer.get(from).says(`href="/runs/audit/surfaces?work=5#claim-2"`, "Downgraded F2").lacks("<b>F4")
		}
		viewer.get("/runs/audit/surfaces?work=5").says(`id="claim-2" data-verdict="downgraded"`, "as of claims")
	})
	subtest("shows one stage's evidence", func(_ *testing.T, viewer *client) {
		viewer.get("/runs/audit/surfaces?stage=production").says("No clone has been built.").lacks(`id="differences"`, `id="claims"`)
		viewer.get("/runs/audit/surfaces?stage=rehearse").says("Rehearsal clone", "No stage has compared").lacks(`id="claims"`)
		viewer.get("/runs/audit/surfaces?stage=review").is(http.StatusNotFound)
		viewer.get("/runs/audit/surfaces?work=99").is(http.StatusNotFound)
		viewer.get("/runs/audit/surfaces?from=x").is(http.StatusBadRequest)
		viewer.get("/runs/other/surfaces").is(http.StatusOK).says("This run has not looked at a database.")
		s.stranger().get("/runs/audit/surfaces").is(http.StatusSeeOther)
	})
	subtest("never takes a missing surface for no drift", func(_ *testing.T, viewer *client) {
		s.closed("broken")
		s.closed("blind")
		viewer.get("/runs/broken/surfaces").says("The surfaces could not be compared.", "db/001_clinic.sql:2", `column "nothing" does not exist`)
		viewer.get("/runs/blind/surfaces?role=nurse&privilege=read&object=rota").
			says("The surfaces could not be compared.", "The snapshot is cut short.", "Clone Yes", "There is no answer from this surface.")
	})
	t.Run("works on a phone without scripts", func(t *testing.T) { s.onAPhone(t, "audit", "intern", "patients", "Only by its set-up") })
}

// onAPhone asks a question in a browser. Set CHASSIS_TEST_SCREENSHOTS to a folder to see the page.
func (s *site) onAPhone(t *testing.T, run, role, object, answer string) {
	b := browsertest.Launch(t, 360, 800)
	b.Open(s.url + s.link("reader", domain.Viewer, "/runs/"+run))
	b.WaitText("Two surfaces")
	b.DisableScripts()
	b.Follow(`a[href$="/surfaces"]`)
	b.Type(`input[name="role"]`, role)
	b.Type(`input[name="object"]`, object)
	b.Follow("#can button")
	b.WaitText(answer)
	stacked := `(([a, b]) => a.getBoundingClientRect().bottom <= b.getBoundingClientRect().top)(document.querySelector("#answers").children)`
	if b.ScrollsSideways() || !browsertest.Eval[bool](b, stacked) {
		t.Error("the page does not fit a phone")
	}
	if b.Resize(1440, 900); browsertest.Eval[bool](b, stacked) {
		t.Error("the surfaces are not side by side on a desk")
	}
	if errors := b.Errors(); len(errors) > 0 {
		t.Errorf("the console has errors: %q", errors)
	}
	if os.Getenv("CHASSIS_TEST_SCREENSHOTS") == "" {
		return
	}
	for _, scheme := range []string{"light", "dark"} {
		for width, height := range map[int]int{390: 844, 1440: 900} {
			b.Scheme(scheme)
			b.Resize(width, height)
			b.Screenshot(fmt.Sprintf("surfaces-%d-%s", width, scheme))
		}
	}
}
