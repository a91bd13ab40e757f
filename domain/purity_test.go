package domain_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

var (
	// impureImport matches the standard packages that reach outside the process or are random.
	impureImport = regexp.MustCompile(`^(os|net|syscall|log|database|runtime|unsafe|plugin|context|io/ioutil|path/filepath|math/rand|crypto/rand|hash/maphash)(/|$)`)
	// pureLibrary matches the libraries that only compute.
	pureLibrary = regexp.MustCompile(`^(cel\.dev/cel-go|golang\.org/x/text|github\.com/(goccy/go-yaml|benbjohnson/immutable|bmatcuk/doublestar|santhosh-tekuri/jsonschema|Masterminds/semver))(/|$)`)
	impureName  = regexp.MustCompile(`^(time\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTimer|NewTicker|Local|LoadLocation)|fmt\.(Print|Scan)\w*|doublestar\.\w*Glob\w*)$`)
)

// sources lists the files under a folder that are not tests.
func sources(t *testing.T, folder string) []string {
	t.Helper()
	var names []string
	err := filepath.WalkDir(folder, func(name string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go") && !strings.Contains(name, "testdata") {
			names = append(names, name)
		}
		return err
	})
	if err != nil || len(names) == 0 {
		t.Fatalf("found %d sources under %s: %v", len(names), folder, err)
	}
	return names
}

func pureImport(name string) bool {
	switch first, _, _ := strings.Cut(name, "/"); {
	case first == "chassis":
		return strings.HasPrefix(name+"/", "chassis/domain/")
	case strings.Contains(first, "."):
		return pureLibrary.MatchString(name)
	}
	return name == "net/url" || !impureImport.MatchString(name)
}

// impurities lists what a file does that the domain may not. A nil text is read from the file.
func impurities(t *testing.T, name string, text any) []string {
	t.Helper()
	file, err := parser.ParseFile(token.NewFileSet(), name, text, parser.SkipObjectResolution)
	if err != nil {
		t.Fatal(err)
	}
	var found []string
	aliases := map[string]string{}
	ast.Inspect(file, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.ImportSpec:
			imported, _ := strconv.Unquote(n.Path.Value)
			if n.Name != nil {
				aliases[n.Name.Name] = path.Base(imported)
			}
			if !pureImport(imported) {
				found = append(found, imported)
			}
		case *ast.SelectorExpr:
			if owner, ok := n.X.(*ast.Ident); ok {
				for _, name := range []string{owner.Name, aliases[owner.Name]} {
					if used := name + "." + n.Sel.Name; impureName.MatchString(used) {
						found = append(found, used)
					}
				}
			}
		case *ast.GoStmt:
			found = append(found, "a goroutine")
		}
		return true
	})
	return found
}

func TestInvariant1TheDomainIsPure(t *testing.T) {
	for _, name := range sources(t, ".") {
		for _, found := range impurities(t, name, nil) {
			t.Errorf("%s uses %s. Do that in the runner, and pass the result in.", name, found)
		}
	}
}

func TestImpurityIsNoticed(t *testing.T) {
	got := impurities(t, "sample.go", `package p
import ("chassis/storage"; "chassis/domain/expr"; "math/rand/v2"; "os/exec"; clock "time"; "github.com/jackc/pgx/v5"; "strings")
func f() { go fmt.Println(clock.Now(), clock.Minute) }`)
	want := []string{"chassis/storage", "math/rand/v2", "os/exec", "github.com/jackc/pgx/v5", "a goroutine", "fmt.Println", "time.Now"}
	if !slices.Equal(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func TestInvariant1TheReducerNamesNoBuiltInProfile(t *testing.T) {
	builtIn := regexp.MustCompile(`(?i)\b(mend|diagnose|cure|contract|tasks)\b|"auto"`)
	for _, name := range sources(t, "reducer") {
		text, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		if found := builtIn.Find(text); found != nil {
			t.Errorf("%s names %s. Policy belongs in the profile.", name, found)
		}
	}
}
