package transport

import (
	"net/url"
	"strings"
	"testing"

	"chassis/domain"
)

func FuzzURL(f *testing.F) {
	for _, seed := range []string{"https://git.example/a/b.git/", "git@git.example:a/b", "ssh://git@[::1]:22/a", "file:///srv/a", "ext::sh -c x", "ssh://-oProxyCommand=x/a", "https://u:p@git.example/a"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		stored, err := ParseURL(text)
		if err != nil {
			if !domain.IsRefusal(err, domain.Invalid) {
				t.Fatal(err)
			}
			return
		}
		before, _, _ := strings.Cut(stored, "[")
		if again, err := ParseURL(stored); err != nil || again != stored || !IsURL(stored) ||
			stored[0] == '-' || strings.Contains(before, "::") || strings.ContainsAny(stored, " ?\n") {
			t.Fatalf("%q is accepted, and reads back as %q: %v", stored, again, err)
		}
		if parsed, err := url.Parse(stored); err == nil && parsed.User != nil {
			if _, password := parsed.User.Password(); password || parsed.Scheme != "ssh" {
				t.Fatalf("%q holds a credential", stored)
			}
		}
	})
}
