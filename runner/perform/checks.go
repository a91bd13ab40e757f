package perform

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"chassis/domain"
	"chassis/domain/checks"
	"chassis/domain/config"
	"chassis/runner/workspace"
)

// maxSource bounds a file that is read to judge it, and maxSources all that one reading holds.
const (
	maxSource  = 4 << 20
	maxSources = 128 << 20
)

// commitFiles is the listing of one commit.
type commitFiles struct {
	repo   *workspace.Repo
	byPath map[string]workspace.File
}

func (j *job) filesAt(ctx context.Context, commit domain.Commit) (commitFiles, error) {
	repo, err := j.session.Repo(ctx, commit)
	if err != nil {
		return commitFiles{}, err
	}
	files, err := repo.Files(ctx, commit)
	c := commitFiles{repo, make(map[string]workspace.File, len(files))}
	for _, file := range files {
		c.byPath[file.Path] = file
	}
	return c, err
}

func (c commitFiles) paths() []string { return slices.Sorted(maps.Keys(c.byPath)) }

// read leaves out what is missing, is no regular file, or is too large.
func (c commitFiles) read(ctx context.Context, paths []string) (map[string]string, error) {
	var files []workspace.File
	room := int64(maxSources)
	for _, name := range paths {
		if file := c.byPath[name]; file.Regular() && file.Size <= min(room, maxSource) {
			files, room = append(files, file), room-file.Size
		}
	}
	contents := map[string]string{}
	return contents, c.repo.ReadFiles(ctx, files, maxSource, func(file workspace.File, content []byte) error {
		contents[file.Path] = string(content)
		return nil
	})
}

func (c commitFiles) tree(ctx context.Context) (checks.Tree, error) {
	tree := checks.Tree{Paths: c.paths(), Modules: map[string]string{}}
	modules, err := c.read(ctx, slices.DeleteFunc(c.paths(), func(name string) bool { return path.Base(name) != "go.mod" }))
	for name, content := range modules {
		tree.Modules[path.Dir(name)] = content
	}
	return tree, err
}

// reportOf reads a report that an action of this run attached.
func reportOf[Report any](ctx context.Context, j *job, kind, key string, digest domain.Digest) (report Report, err error) {
	made, err := j.madeHere(ctx, digest, kind)
	if err != nil {
		return report, err
	}
	if !made {
		return report, domain.Refuse(domain.Invalid, "with.%s is not the digest of a report on %s that this run made.", key, kind).
			Then("Write {expr: stages.ID.result.report}.")
	}
	content, err := j.db.Evidence(ctx, digest)
	if err == nil {
		err = json.Unmarshal(content, &report)
	}
	return report, err
}

type twoReports struct{ Before, After domain.Digest }

func bothReports[Report any](ctx context.Context, j *job, kind string, with twoReports) (before, after Report, err error) {
	if before, err = reportOf[Report](ctx, j, kind, "before", with.Before); err == nil {
		after, err = reportOf[Report](ctx, j, kind, "after", with.After)
	}
	return before, after, err
}

func (t *trials) runTests(ctx context.Context, with struct{ Command, Build string }) (checks.TestsResult, error) {
	report, err := t.tests(ctx, trial{commit: t.work.Commit, build: with.Build, command: with.Command})
	if err != nil {
		return checks.TestsResult{}, err
	}
	digest, err := t.attach(ctx, checks.TestsEvidence, report)
	return report.Result(digest), err
}

type comparisonArguments struct {
	twoReports
	Proofs []string
}

func (j *job) compareTests(ctx context.Context, with comparisonArguments) (checks.TestComparison, error) {
	before, after, err := bothReports[checks.TestReport](ctx, j, checks.TestsEvidence, with.twoReports)
	return checks.CompareTests(before, after, with.Proofs...), err
}

// changesSince lists what differs between a commit of the run and the work's.
func (j *job) changesSince(ctx context.Context, base domain.Commit) ([]domain.Change, error) {
	repo, err := j.session.Repo(ctx, base, j.work.Commit)
	if err != nil {
		return nil, err
	}
	return repo.Changes(ctx, base, j.work.Commit, "")
}

type proofArguments struct {
	Command, Build string
	Files, Tests   []string
	Base           domain.Commit
}

func (t *trials) proveFix(ctx context.Context, with proofArguments) (none checks.ProofResult, err error) {
	changes, err := t.changesSince(ctx, with.Base)
	if err != nil {
		return none, err
	}
	fixed, err := t.filesAt(ctx, t.work.Commit)
	if err != nil {
		return none, err
	}
	proof := checks.Proof{Command: with.Command, Names: with.Tests}
	for _, change := range changes {
		proof.Changed = append(proof.Changed, change.Path)
	}
	var files []workspace.File
	for i, name := range with.Files {
		with.Files[i] = path.Clean(name)
		file := fixed.byPath[with.Files[i]]
		if files = append(files, file); !file.Regular() || file.Size > maxSource {
			return checks.Unproven(checks.Failed, fmt.Sprintf("The proof's file %q is missing from the fix, too large, or no regular file.", name)), nil
		}
	}
	var errs [2]error
	proof.Files, errs[0] = fixed.read(ctx, with.Files)
	proof.Tree, errs[1] = fixed.tree(ctx)
	if err := errors.Join(errs[:]...); err != nil {
		return none, err
	}
	if faults := proof.Faults(); faults != nil {
		return checks.Unproven(checks.Failed, faults...), nil
	}
	unfixed, err := fixed.repo.Overlay(ctx, t.State.Run, with.Base, files)
	if err != nil {
		return none, err
	}
	tr := trial{commit: unfixed, build: with.Build, command: with.Command}
	result, err := t.tryProof(ctx, proof, tr)
	if names := proof.GoTests(); err == nil && result.Outcome == checks.Incomplete && names != nil {
		// A Go test that panics keeps the rest of its package from running.
		tr.goFlags = "-run=^(" + strings.Join(names, "|") + ")$"
		if alone, err := t.tryProof(ctx, proof, tr); err != nil || alone.Outcome == checks.Passed {
			return alone, err
		}
	}
	return result, err
}

// tryProof runs the trial, and the same on the work's commit.
func (t *trials) tryProof(ctx context.Context, proof checks.Proof, tr trial) (checks.ProofResult, error) {
	before, err := t.tests(ctx, tr)
	if err != nil {
		return checks.ProofResult{}, err
	}
	tr.commit = t.work.Commit
	after, err := t.tests(ctx, tr)
	return proof.Judge(before, after), err
}

// edits returns the changes since a commit, with the content of the paths that are wanted, and that commit's files.
func (j *job) edits(ctx context.Context, base domain.Commit, wanted func(string) bool) ([]checks.Edit, []string, error) {
	changes, err := j.changesSince(ctx, base)
	if err != nil {
		return nil, nil, err
	}
	var paths, existing []string
	for _, change := range changes {
		if wanted(change.Path) {
			paths = append(paths, change.Path)
		}
	}
	var sides [2]map[string]string
	for i, commit := range []domain.Commit{base, j.work.Commit} {
		files, err := j.filesAt(ctx, commit)
		if err == nil {
			sides[i], err = files.read(ctx, paths)
		}
		if err != nil {
			return nil, nil, err
		}
		if i == 0 {
			existing = files.paths()
		}
	}
	edits := make([]checks.Edit, len(changes))
	for i, change := range changes {
		before, had := sides[0][change.Path]
		after, has := sides[1][change.Path]
		unread := !had && change.Kind != domain.Added || !has && change.Kind != domain.Deleted
		edits[i] = checks.Edit{Path: change.Path, Kind: change.Kind, Before: before, After: after, Unread: unread}
	}
	return edits, existing, nil
}

type testChangesArguments struct {
	Base    domain.Commit
	History bool
}

func (j *job) testChanges(ctx context.Context, with testChangesArguments) (checks.ChangesResult, error) {
	repository := checks.Repository{Command: j.Def.Config.Test, Migrations: j.Def.Config.Database.Migrations}
	edits, existing, err := j.edits(ctx, with.Base, repository.Reads)
	repository.Existing = existing
	if err != nil || !with.History {
		return repository.TestChanges(edits), err
	}
	earlier, err := j.earlierTests(ctx, with.Base)
	return repository.TestChangesThrough(edits, earlier), err
}

type detectArguments struct {
	Commands json.RawMessage
	Tolerant bool
}

func (t *trials) detect(ctx context.Context, with detectArguments) (none checks.DefectsResult, err error) {
	detectors, err := config.ParseDetectors("with.commands", with.Commands)
	if err != nil {
		return none, err
	}
	files, err := t.filesAt(ctx, t.work.Commit)
	if err != nil {
		return none, err
	}
	tree, err := files.tree(ctx)
	if err != nil {
		return none, err
	}
	var report checks.DefectReport
	for _, detector := range detectors {
		out, _, err := t.run(ctx, trial{commit: t.work.Commit, command: detector.Run, report: detector.Report})
		if err != nil {
			return none, err
		}
		found, err := checks.ReadDetector(detector, out, tree, with.Tolerant)
		if err != nil {
			return none, err
		}
		sources, err := files.read(ctx, found.Files())
		if err != nil {
			return none, err
		}
		report.Add(found, sources)
	}
	digest, err := t.attach(ctx, checks.DefectsEvidence, report)
	return report.Result(digest), err
}

func (j *job) compareDefects(ctx context.Context, with twoReports) (checks.DefectComparison, error) {
	before, after, unread := bothReports[checks.DefectReport](ctx, j, checks.DefectsEvidence, with)
	result, err := checks.CompareDefects(before, after)
	return result, cmp.Or(unread, err)
}
