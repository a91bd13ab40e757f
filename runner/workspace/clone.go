package workspace

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"chassis/domain"
)

// MakeClone makes dir an empty bare repository whose origin is url, unless it is
// there. It then stands where a user's repository would. ask is given the new
// repository and returns any commit of the remote, whose name shows the hash in use.
func MakeClone(dir, url string, ask func(gitDir string) (domain.Commit, error)) error {
	if isRepository(dir) {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(dir), 0o700); err != nil {
		return err
	}
	draft, err := os.MkdirTemp(filepath.Dir(dir), "new-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(draft)
	config := func(format string) string {
		return (&Repo{source: userRepo{format: format}}).config(true) + fmt.Sprintf("[remote \"origin\"]\n\turl = %q\n", url)
	}
	if err := writeGitDir(draft, map[string]string{"HEAD": "ref: refs/heads/none\n", "config": config("sha1")}); err != nil {
		return err
	}
	commit, err := ask(draft)
	if err == nil && len(commit) == 2*sha256.Size {
		err = os.WriteFile(filepath.Join(draft, "config"), []byte(config("sha256")), 0o600)
	}
	if err != nil {
		return err
	}
	return install(draft, dir)
}
