package contract

import (
	"io/fs"
	"testing"

	"chassis/domain"
)

func FuzzRef(f *testing.F) {
	for _, seed := range []string{"contracts/a.md", "./a/../b", "github:Acme/Shop#12", "https://git.example/acme/shop/issues/3#top", "git@git.example:acme/shop.git", "ssh://git@ssh.git.example:443/a/b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if repository, ok := RepositoryOfRemote(text); ok {
			if again, err := ParseRepository(repository.String()); err != nil || again != repository {
				t.Fatalf("%+v reads back as %+v: %v", repository, again, err)
			}
		}
		ref, err := ParseRef(text)
		if err != nil {
			if !domain.IsRefusal(err, domain.Invalid) {
				t.Fatal(err)
			}
			return
		}
		if again, err := ParseRef(ref.String()); err != nil || again != ref || !ref.IsIssue() && !fs.ValidPath(ref.Path) {
			t.Fatalf("%+v reads back as %+v: %v", ref, again, err)
		}
	})
}
