package sandbox_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"chassis/runner/sandbox"
)

func TestRootHidesWhatIsInAnotherAccountsFolder(t *testing.T) {
	t.Parallel()
	if os.Geteuid() != 0 {
		t.Skip("only root can give a folder away")
	}
	const other = 65534
	box := detect(t, "bubblewrap")
	for _, tc := range []struct {
		user, group int
		mode        os.FileMode
		// open says that the rest of the folder can be read.
		open bool
	}{
		{other, 0, 0o700, false},
		{other, 0, 0o705, false},
		{other, 0, 0o711, false},
		{other, 0, 0o750, true},
		{other, other, 0o700, false},
		{other, other, 0o711, false},
		{other, other, 0o750, false},
		{other, other, 0o755, true},
		{0, other, 0o700, true},
	} {
		for _, hide := range []string{"theirs", "theirs/sockets", "theirs/sockets/file"} {
			t.Run(fmt.Sprintf("%d:%d %o %s", tc.user, tc.group, tc.mode, hide), func(t *testing.T) {
				t.Parallel()
				root := t.TempDir()
				files(t, root, "beside", "theirs/rest", "theirs/sockets/file")
				for _, dir := range []string{root + "/theirs", root + "/theirs/sockets"} {
					must(t, os.Chown(dir, tc.user, tc.group))
					must(t, os.Chmod(dir, tc.mode))
				}
				want := "beside\n"
				if tc.open && hide != "theirs" {
					want += "theirs/rest\n"
				}
				launch := box.Launcher(sandbox.Policy{Hide: []string{filepath.Join(root, hide)}})
				if exit, out := sh(t, launch, root, "grep -ls content beside theirs/rest theirs/sockets/file; true"); !exit.OK() || out != want {
					t.Errorf("%v, and it read %q, want %q", exit, out, want)
				}
			})
		}
	}
}
