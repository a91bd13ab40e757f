package checks

import (
	"os"
	"reflect"
	"testing"

	"chassis/domain"
)

func seed(f *testing.F) {
	entries, err := os.ReadDir("testdata")
	if err != nil {
		f.Fatal(err)
	}
	for _, entry := range entries {
		if !entry.IsDir() {
			f.Add(sample(f, entry.Name()))
		}
	}
	f.Add(someSARIF)
	f.Add("a.go:1:2: x (y)\n{\"m\": {\"r\": [{\"posn\": \"a.go:1\", \"message\": \"x\"}]}}")
}

func FuzzReadTests(f *testing.F) {
	seed(f)
	f.Fuzz(func(t *testing.T, text string) {
		for _, o := range []Output{{Exit: 1, Text: text}, {Exit: 1, Reports: []ReportFile{{"r.xml", text}}}} {
			r := ReadTests(o)
			if r.Outcome() == Passed || len(r.statuses()) != len(r.Tests) || !reflect.DeepEqual(r, ReadTests(o)) {
				t.Fatalf("a failure passed, an id is repeated, or two readings differ: %+v", r)
			}
			proof := Proof{Files: map[string]string{"a_test.go": text, "a.test.js": text}, Names: []string{text}}
			if CompareTests(r, r).Outcome == Failed || proof.Judge(r, r).Outcome == Passed {
				t.Fatalf("a report is worse than itself, or proves a fix: %+v", r)
			}
		}
	})
}

func FuzzReadDetector(f *testing.F) {
	seed(f)
	f.Fuzz(func(t *testing.T, text string) {
		for _, format := range []string{"", "sarif", "junit", "go-test", "go-vet", "lines"} {
			r, err := detected(format, Output{Exit: 1, Text: text}, text, false)
			if err == nil && len(r.Defects) == 0 {
				t.Fatalf("a failure is clean as %q", format)
			}
			seen := map[string]bool{}
			for _, d := range r.Defects {
				if seen[d.Fingerprint] || domain.OneLine(d.Sentence()) != d.Sentence() {
					t.Fatalf("%+v is a repeat, or is not one printable line", d)
				}
				seen[d.Fingerprint] = true
			}
		}
	})
}

func FuzzTestChanges(f *testing.F) {
	f.Add("func TestMain(m *testing.M) {}\nfunc TestA(t *testing.T) {\n\tt.Skip()\n}\n#[test]\nfn a() {}\n[test]\n")
	f.Fuzz(func(t *testing.T, text string) {
		for _, name := range []string{"a_test.go", "a.rs", "package.json", "pyproject.toml", "Makefile"} {
			if r := (Repository{}).TestChanges([]Edit{{Path: name, Kind: domain.Modified, Before: text, After: text}}); r.Outcome != Passed {
				t.Fatalf("no change to %s was flagged: %v", name, r.Flags)
			}
		}
	})
}
