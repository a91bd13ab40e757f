package bounds

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"chassis/domain"
)

func writing(patterns ...string) Bounds {
	return Bounds{Write: patterns, Protect: []string{"vendor/", "**/*.yml"}, ProtectExisting: []string{"**/*_test.go"}}
}

func TestCheck(t *testing.T) {
	file := func(path string) domain.Change { return domain.Change{Path: path, InBaseline: true} }
	link := func(path, target string) domain.Change {
		return domain.Change{Path: path, Mode: domain.ModeSymlink, Target: target}
	}
	all, src := writing("**"), writing("./src/")
	narrowed := Bounds{Write: []string{"src/**"}, Narrow: []string{"src/a/**", "docs/**", "src/CLAUDE.md"}, Narrowed: true}
	for _, tc := range []struct {
		bounds Bounds
		change domain.Change
		want   Rule
	}{
		{src, file("src/a b\n*[.go"), ""},
		{src, file("srcs/a.go"), Outside},
		{src, file("**"), Outside},
		{src, file("src/../x"), Outside},
		{writing(), file("a"), Outside},
		{writing("app/[id].tsx"), file("app/[id].tsx"), ""},
		{all, file(".chassis/config.yaml"), Protected},
		{all, file(".GitHub/Workflows/ci.yaml"), Protected},
		{src, file("src/deep/claude.md"), Protected},
		{all, file("vendor/x.go"), Protected},
		{src, file("src/a_test.go"), Protected},
		{src, domain.Change{Path: "src/a_test.go"}, ""},
		{writing("**/*_test.go"), file("src/a_test.go"), ""},
		{writing("**/*_test.go"), file(".chassis/a_test.go"), Protected},
		{writing("**/*.yml"), file(".github/workflows/ci.yml"), Protected},
		{writing("**", "docs/*_test.go"), file("src/a_test.go"), Protected},
		{writing(".github/**"), file(".github/workflows/ci.yml"), Protected},
		{writing("{src,.github/workflows}/**"), file(".github/workflows/ci.yml"), ""},
		{writing("{**,x/CLAUDE.md}"), file("CLAUDE.md"), Protected},
		{writing("CLAUDE.md"), file("CLAUDE.md"), ""},
		{narrowed, file("src/a/x"), ""},
		{narrowed, file("src/b/x"), Outside},
		{narrowed, file("docs/x"), Outside},
		{narrowed, file("src/CLAUDE.md"), Protected},
		{Bounds{Write: []string{"**"}, Narrowed: true}, file("a"), Outside},
		{writing("src/.git/config"), file("src/.git/config"), GitFolder},
		{all, file(".G\u200cit./hooks/x"), GitFolder},
		{all, domain.Change{Path: `"\xff"`, Unreadable: true}, UnreadableName},
		{src, link("src/a/l", "../b.go"), ""},
		{src, link("src/l", "../docs/x"), Symlink},
		{all, link("l", "/etc/passwd"), Symlink},
		{all, link("a/l", "../../x"), Symlink},
		{all, link("a/l", ".."), Symlink},
		{all, link("l", "a/other_link/../x"), Symlink},
		{all, link("l", "AGENTS.md"), Symlink},
		{all, link("l", ".git/config"), Symlink},
		{all, link(".github", "src"), Symlink},
		{all, link("l", ".github"), Symlink},
		{all, domain.Change{Path: "l", Kind: domain.Deleted, OldMode: domain.ModeSymlink}, ""},
		{all, domain.Change{Path: "lib", Mode: domain.ModeSubmodule}, Submodule},
		{all, domain.Change{Path: "lib", OldMode: domain.ModeSubmodule}, Submodule},
		{writing("lib"), domain.Change{Path: "lib", Mode: domain.ModeSubmodule}, ""},
	} {
		var got Rule
		for _, violation := range tc.bounds.Check([]domain.Change{tc.change}) {
			got = violation.Rule
		}
		if got != tc.want {
			t.Errorf("%q, %+v: got %q, want %q", tc.bounds.Write, tc.change, got, tc.want)
		}
	}
	if !all.Protects("a_test.go") || all.Protects("a.go") || writing("a_test.go").Protects("a_test.go") {
		t.Error("Protects disagrees with Check")
	}
}

func TestCheckPattern(t *testing.T) {
	for _, good := range append(AlwaysProtected(), "**", "./src/", "./", "a b/*.{go,md}", `\[x\]`) {
		if err := CheckPattern(good); err != nil {
			t.Errorf("%q: %v", good, err)
		}
	}
	for _, bad := range []string{
		"", "/etc", "~/x", "../x", "a/{b,..}/c", "{/etc,a}", ".", "a//b", "a\nb", "a[", "{a", "!a", "\xff",
		strings.Repeat("a", 2000), strings.Repeat("{a,b}", 30),
	} {
		if CheckPattern(bad) == nil {
			t.Errorf("%.40q passed", bad)
		}
	}
}

func TestCovers(t *testing.T) {
	b := writing("src/**", "**/*.md")
	for pattern, want := range map[string]bool{
		"src/a/": true, "src/{a,b}.go": true, "docs/*.txt": false, "docs/**/*.md": true, "README.md": true,
		"**": false, "{src,lib}/**": false, "src/**/*_test.go": false, "src/AGENTS.md": false, "src/../x": false,
	} {
		if got := b.Covers(pattern); got != want {
			t.Errorf("%s: got %v", pattern, got)
		}
	}
}

func TestACoveredPatternAllowsNothingNew(t *testing.T) {
	names := []string{"src", "vendor", "a.md", "CLAUDE.md", "a_test.go", ".claude"}
	joined := func(parts []string) *rapid.Generator[string] {
		return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(parts), 1, 3), func(s []string) string { return strings.Join(s, "/") })
	}
	pattern := joined(append([]string{"**", "**", "*", "*.md", "*_test.go", "{src,vendor}"}, names...))
	rapid.Check(t, func(t *rapid.T) {
		b := writing(rapid.SliceOfN(pattern, 1, 3).Draw(t, "write")...)
		paths := rapid.SliceOfN(joined(names), 30, 30).Draw(t, "paths")
		for _, added := range rapid.SliceOfN(pattern, 10, 10).Draw(t, "added") {
			if !b.Covers(added) {
				continue
			}
			wider := writing(append([]string{added}, b.Write...)...)
			for _, path := range paths {
				if wider.Allows(path) && !b.Allows(path) {
					t.Fatalf("%q covers %q, which opens %q", b.Write, added, path)
				}
			}
		}
	})
}
