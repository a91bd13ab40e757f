package transport

import (
	"strings"
	"testing"

	"chassis/domain"
)

func TestOnlyAPlainURLIsTaken(t *testing.T) {
	for _, url := range []string{
		"https://example.com/acme/shop.git", "http://[::1]:3000/shop", "ssh://git@example.com:2222/~acme/shop", "git@example.com:acme/shop.git",
		"alias:/srv/shop.git", "git://example.com/shop", "file:///srv/git/shop.git",
	} {
		if got, err := ParseURL(" " + url + "/\n"); got != url || err != nil || !IsURL(got) {
			t.Errorf("%s: got %q, %v", url, got, err)
		}
	}
	for says, urls := range map[string][]string{
		"credential helper": {
			"https://me:secret@example.com/shop", "https://secret@example.com/shop", "ssh://git:secret@example.com/shop",
			"git:secret@example.com:shop", "https://example.com/shop?token=secret", "https://me:secret/x@example.com/shop",
		},
		"helper program": {
			"", "/srv/shop", "ext::true", "fd::3", "custom://example.com/shop", "--upload-pack=true", "-oOption=x:shop", "ssh://-oOption/shop",
			"ssh://%2doOption/shop", "example.com:-option", "https://example.com/a\"\n[core]", "https://example.com/shop#secret", "file://shop",
			"https://example.com/" + strings.Repeat("a", maxURL),
		},
	} {
		for _, url := range urls {
			if _, err := ParseURL(url); !domain.IsRefusal(err, domain.Invalid) || !strings.Contains(err.Error(), says) || strings.Contains(err.Error(), "secret") {
				t.Errorf("%q: got %v", url, err)
			}
		}
	}
}
