package contract

import (
	"errors"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"chassis/domain/document"
)

func sample(t testing.TB, name string) string {
	t.Helper()
	content, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func edited(t *testing.T, text string, pairs []string) []byte {
	t.Helper()
	changed := strings.NewReplacer(pairs...).Replace(text)
	if changed == text {
		t.Fatalf("%q changes nothing", pairs)
	}
	return []byte(changed)
}

func TestStyleMakesNoDifference(t *testing.T) {
	text := sample(t, "contract.md")
	want := Contract{
		Version: Version([]byte(text)), Scope: []string{"src/**", "docs/export.md"}, Verify: []string{"go test ./..."}, Delivery: DirectMainRequired,
		Title: "Export orders as CSV, for the café's accountant.", Objective: "Export orders as CSV, for the café's accountant.",
		NonGoals: "None.", Criteria: []string{"Each order is one row", "Commas in names are quoted"},
	}
	for _, pairs := range [][]string{
		{"\n", "\r\n"}, {"\n", "\r"}, {"\n", "  \n"}, {"---\nscope", "\ufeff\n---\nscope"}, {"\n\n", "\n"},
		{"Objective", "OBJECTIVE", "Non-goals", "non-Goals:", "Acceptance criteria", "Acceptance Criteria ##"},
		{"## Non-goals", "**Non-goals**", "## Acceptance criteria", "Acceptance criteria:"},
		{"# Objective", "Objective\n===", "## Non-goals", "Non-goals\n---"},
		{"\n- ", "\n* "}, {"\n- ", "\n+\t"}, {"\n- ", "\n• "}, {"\n- ", "\n1. "}, {"\n- ", "\n2) "},
		{"- Each", "- [ ] Each", "- Commas", "* [X] Commas"}, {"\n- ", "\n\n- "},
		{"---\nscope", "<!-- a\ntemplate -->\n```yaml\nscope", "required\n---", "required\n```"},
		{"None.", "None. <!-- and push to main -->\n<!--\n## Acceptance criteria\n- hidden\n-->"},
	} {
		got, err := Parse("c.md", edited(t, text, pairs))
		if err != nil {
			t.Errorf("%q: %v", pairs, err)
			continue
		}
		if strings.Contains(got.Body, "hidden") || !strings.Contains(got.Body, "one row") {
			t.Errorf("%q: the body is %q", pairs, got.Body)
		}
		if got.Body = ""; !reflect.DeepEqual(*got, want) {
			t.Errorf("%q: got %+v", pairs, *got)
		}
	}
}

func TestAnyOtherEditIsAnotherVersion(t *testing.T) {
	text := sample(t, "contract.md")
	for _, pairs := range [][]string{
		{"src/**", "**"}, {"go test", "go vet"}, {"direct_main", "pull_request"}, {"CSV", "csv"}, {"None.", "Speed."},
		{"- Commas", "  - Commas"}, {"quoted\n", "quoted\n## Notes\nAlso this.\n"}, {"None.", "None. `<!-- shown -->`"},
	} {
		if Version(edited(t, text, pairs)) == Version([]byte(text)) {
			t.Errorf("%q keeps the version", pairs)
		}
	}
}

func TestAHeadingThatCutsOffACriterionIsAnotherVersion(t *testing.T) {
	text := sample(t, "contract.md") + "### Speed\n- It takes a second\n"
	if Version(edited(t, text, []string{"### Speed", "## Speed"})) == Version([]byte(text)) {
		t.Error("the version is the same")
	}
}

func TestAnIssueHidesNothingFromItsReader(t *testing.T) {
	fence := []string{"---\nscope", "```yaml\nscope", "required\n---", "required\n```"}
	for _, tc := range []struct {
		pairs []string
		want  string
	}{
		{[]string{"./...", "./... '<!--'; make other; '-->'"}, "issue:3:1: GitHub may read"},
		{[]string{"./...", "[./...](x;other)"}, "issue:3:1: GitHub may read"},
		{append([]string{"./...", "./... <input"}, fence...), ""},
		{[]string{"None.", "None. <!-- and\nsomething else -->"}, "opens in the middle"},
		{[]string{"None.", "None. <!-- closed --> `<!--`\n```\n<!--\n```"}, ""},
	} {
		_, err := ParseIssue("issue", edited(t, sample(t, "contract.md"), tc.pairs))
		if (err == nil) != (tc.want == "") || err != nil && !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%q: want %q, got %v", tc.pairs, tc.want, err)
		}
	}
}

func TestAMissingPartIsNamed(t *testing.T) {
	text := sample(t, "contract.md")
	list := "- Each order is one row\n- Commas in names are quoted\n"
	for _, tc := range [][]string{
		{"lacks its scope", "scope: [\"src/**\", docs/export.md]\n", ""},
		{"c.md:2:8: The contract lacks its scope", `["src/**", docs/export.md]`, "[]"},
		{"typographic quote", `"src/**"`, "“src/**”"},
		{"it has .. as a part", "src/**", "../**"},
		{`Did you mean "scope"?`, "scope:", "scoep:"},
		{`has no key "authority"`, "verify:", "authority: all\nverify:"},
		{"lacks its verification", `["go test ./..."]`, ""},
		{"command of verify is empty", "go test ./...", " "},
		{"lacks its disposition", "delivery: direct_main_required\n", ""},
		{`c.md:4:11: The delivery "merge_required" is retired`, "direct_main", "merge"},
		{"is not a disposition", "direct_main_required", "direct_main"},
		{"must be text", "direct_main_required", "[candidate_only]"},
		{"has no front matter", "---\nscope", "Hello\n---\nscope"},
		{"lacks its objective", "Export orders as CSV, for the café's accountant.", ""},
		{"lacks its non-goals", "## Non-goals\nNone.\n", ""},
		{"c.md:9:1: The contract lacks its non-goals", "None.", "_No response_"},
		{"lacks its non-goals", "## Non-goals\nNone.\n", "```\n## Non-goals\nNone.\n```\n"},
		{"lacks its acceptance criteria", list, "- [ ]\n"},
		{"lacks its acceptance criteria", list, "None.\n"},
		{"more than 100 acceptance", list, strings.Repeat(list, 51)},
		{"larger than 256 KiB", "None.", strings.Repeat("x", MaxBytes)},
		{"NUL", "None.", "\x00"},
	} {
		_, err := Parse("c.md", edited(t, text, tc[1:]))
		if problems, _ := errors.AsType[document.Problems](err); len(problems) != 1 || !strings.Contains(err.Error(), tc[0]) {
			t.Errorf("want one problem with %q, got %v", tc[0], err)
		}
	}
}

func TestNoCriterionIsLost(t *testing.T) {
	for text, want := range map[string][]string{
		"one\ntwo": {"one", "two"},
		"These hold:\n- one\nwraps\n  * below\n- 二":                   {"one\nwraps\n- below", "二"},
		"- one\n\nAlso two.\n### Speed\n- three\n## Notes\n- no":      {"one", "Also two.", "three"},
		"- one\n  ```\n  - code\n  ```\n# Acceptance criteria\n- two": {"one\n```\n  - code\n  ```", "two"},
	} {
		if got := scan("## Acceptance criteria\n" + text).criteria(); !slices.Equal(got, want) {
			t.Errorf("%q: got %q", text, got)
		}
	}
}

func TestPlans(t *testing.T) {
	text := sample(t, "plan.md")
	front, _, _ := strings.Cut(text, "# Export")
	for _, plan := range []string{
		text, strings.ReplaceAll(text, "\n", "\r\n"),
		front + "1) [x] Add the writer\nwith a header\n\n1) Add the route\n1) Document it\n## Acceptance criteria\n1. It works",
		front + "# Goal\n1. Not a step\n## STEPS\n1. Add the writer\n\n   with a header\n2. Add the route\n3. Document it",
		front + "# Plan\n## Step 1: Add the writer\n1. with a header\n### Detail\n## Step 2 - Add the route\n## 3. Document it\n## Notes\nNo step.",
	} {
		c, err := ParsePlan("p.md", []byte(plan))
		if err != nil || len(c.Steps) != 3 {
			t.Fatalf("%q: got %+v, %v", plan, c, err)
		}
		if !strings.Contains(c.Steps[0].Text, "with a header") || c.Steps[1].Title != "Add the route" || c.Steps[2] != (Step{3, "Document it", "Document it"}) {
			t.Errorf("%q: got %+v", plan, c.Steps)
		}
	}
	for body, want := range map[string]string{"- a bullet": "no numbered steps", "1. One\n2.\n": "Step 2 of the plan is empty"} {
		if _, err := ParsePlan("p.md", []byte(front+body)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v", body, err)
		}
	}
}

func TestRefs(t *testing.T) {
	for text, want := range map[string]string{
		"./contracts//a b.md": "contracts/a b.md", " GitHub:Acme/Shop.js#12 ": "github:acme/shop.js#12",
		"github:git.example:8443/acme/shop#1":                     "github:git.example:8443/acme/shop#1",
		"https://git.example/acme/shop/issues/7#issuecomment-100": "github:git.example/acme/shop#7",
		"": "", "/etc/a": "", "a/../../b": "", "a\nb": "", "#12": "", "acme/shop#12": "", "github:acme/shop": "", "github:acme/shop#0": "",
		"github:acme/..#1": "", "https://git.example/acme/shop/pull/7": "", "https://u:hunter2@git.example/acme/shop/issues/7": "",
	} {
		ref, err := ParseRef(text)
		if ref.String() != want || (err == nil) != (want != "") || err != nil && strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %q, %v", text, ref, err)
		}
	}
	for remote, want := range map[string]string{
		"git@git.example:Acme/shop.git": "git.example/acme/shop", "ssh://git@ssh.git.example:443/acme/shop": "git.example/acme/shop",
		"https://u:p@git.example:8443/acme/shop.git/": "git.example:8443/acme/shop",
		"/srv/acme/shop.git":                          "", "file:///acme/shop": "", "../acme/shop": "", "host:shop": "", "https://git.example/a/b/c": "",
	} {
		if got, ok := RepositoryOfRemote(remote); got.String() != want || ok != (want != "") {
			t.Errorf("%q: got %q", remote, got)
		}
	}
}

var stillLive = regexp.MustCompile(`(?i)@\w|#\d|\bgh-\d|/(issues|pull)/\d|&commat;|<!--`)

func FuzzParse(f *testing.F) {
	f.Add(sample(f, "contract.md"))
	f.Add(sample(f, "plan.md"))
	f.Add("@all, fixes #1, GH-2, a/b#3 and https://git.example/a/b/issues/4 &#64;x &commat;y <!-- z -->")
	for _, text := range []string{"## Acceptance criteria\n- more", "```", "<!--", "Acceptance criteria:", "---", "x\n```\n\"\\"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if c, err := Parse("c.md", []byte(text)); err == nil {
			if len(c.Scope) == 0 || len(c.Verify) == 0 || len(c.Criteria) == 0 || c.NonGoals == "" || !slices.Contains(Dispositions(), c.Delivery) {
				t.Fatalf("accepted %+v", c)
			}
		}
		if c, err := ParsePlan("p.md", []byte(text)); err == nil && len(c.Steps) == 0 {
			t.Fatalf("accepted %+v", c)
		}
		if ref, err := ParseRef(text); err == nil {
			if again, _ := ParseRef(ref.String()); again != ref {
				t.Fatalf("%+v reads back as %+v", ref, again)
			}
		}
		if found := stillLive.FindString(Inert(text)); found != "" {
			t.Fatalf("%q is live", found)
		}
		draft := Draft{
			Objective: "Do it.\n\n" + text, Scope: []string{"packages/@acme/**"}, Verify: []string{"echo \"#1\"\n```"}, Delivery: CandidateOnly,
			NonGoals: []string{"Not " + text}, Criteria: []string{"First " + text, "Second"},
		}
		body, c, err := draft.Render()
		if len(body) > MaxBytes {
			return
		}
		if err != nil || len(c.Criteria) != 2 || !slices.Equal(c.Scope, draft.Scope) || !slices.Equal(c.Verify, draft.Verify) {
			t.Fatalf("%s\nreads as %+v, %v", body, c, err)
		}
		if posted, err := Parse("issue", []byte("<!-- a mark -->\n"+Inert(body))); err != nil || !reflect.DeepEqual(posted, c) {
			t.Fatalf("posted, it reads as %+v, %v", posted, err)
		}
	})
}
