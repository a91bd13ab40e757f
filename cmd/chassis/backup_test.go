package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"chassis/runner/surface/surfacetest"
	"chassis/runner/workspace"
)

// The backup is of an outside server, taken in the middle of a dispatch. It is restored into the embedded cluster of a later PostgreSQL.
func TestABackupMovesAnInstallationToANewerPostgres(t *testing.T) {
	t.Parallel()
	newer := surfacetest.NewerBin(t)
	old := newTerminal(t, t.TempDir()).with(sampleKey)
	root := filepath.Dir(old.getenv("CHASSIS_HOME"))
	chat := populate(t, old, root)
	want := record(old)
	equal(t, "transcripts pruned", []int{want.Runs["pruned"].Pruned, want.Runs["closed"].Pruned}, []int{2, 0})

	latch := old.latch()
	owner := old.start("run", "note", "--repo", filepath.Join(root, "shop"), "--id", "busy", "--scripted", "--worker", latch.Wait()+"; "+sampleWorker)
	latch.Await()
	equal(t, "told of the key", strings.Contains(old.run(0, "backup", "backup.zip"), "secret key"), true)
	file := filepath.Join(old.dir, "backup.zip")
	info, err := os.Stat(file)
	must(t, err)
	equal(t, "the file's mode", info.Mode(), os.FileMode(0o600))
	owner.signal(os.Interrupt)
	owner.wait(130)
	must(t, workspace.Remove(old.getenv("CHASSIS_HOME")))

	moved := old.with("CHASSIS_DATABASE_URL=", "CHASSIS_POSTGRES_BIN="+newer)
	var restored struct {
		Runs         int
		Open, Broken []string
	}
	moved.decode(&restored, "restore", file)
	equal(t, "runs, open and broken", restored, "{4 [busy waiting] []}")
	got := record(moved)
	delete(got.Runs, "busy")
	equal(t, "the installation", got, want)
	equal(t, "messages while held", len(chat.Messages()), 0)

	useRestored(t, moved)
	moved.endsIn("waiting", "shipped")
	chat.Await("waiting")
	latch.Await().Release()
	moved.endsIn("busy", "written")
}
