package builtin

import (
	"testing"

	"chassis/runner"
	"chassis/runner/archive"
)

// The second node has a home of its own, so the inherited repairs come from nothing but the database.
func TestCureIsRerunWithoutInvestigatingAgain(t *testing.T) {
	t.Parallel()
	r := cure{}.run(t)
	node := must(runner.New(r.db, runner.Options{Home: t.TempDir(), Environ: []string{"PATH=/usr/bin:/bin", "HOME=" + t.TempDir()}}))
	defer node.Close()
	_, _, err := node.Start(t.Context(), must(node.PrepareRerun(t.Context(), runner.Rerun{Run: "run", Gate: "4.1", ID: "again", By: "lead"})))
	must(0, err)
	again := must(node.Carry(t.Context(), "again", runner.Waiting))
	r.equal("terminal", again.State.Ending.Terminal, "clean_certified")
	r.equal("whether the investigation is inherited", again.State.Track("").Records["investigate"].Inherited, true)
	r.equal("whether it verifies", must(archive.VerifyStored(t.Context(), r.db, "again")).OK, true)
}
