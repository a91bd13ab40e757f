package workspace

import (
	"bufio"
	"context"
	"io"
	"strings"

	"chassis/domain"
)

// maxBundleHeader bounds the lines before a bundle's pack.
const maxBundleHeader = 10_000

// Bundle writes a git bundle of the commit, without what the excluded commits
// already hold. Plain git can read it too.
func (r *Repo) Bundle(ctx context.Context, commit domain.Commit, excluding []domain.Commit, w io.Writer) error {
	named := append([]domain.Commit{commit}, excluding...)
	if err := r.checkNames(named...); err != nil {
		return err
	}
	revisions := []string{string(commit)}
	for _, excluded := range excluding {
		revisions = append(revisions, "^"+string(excluded))
	}
	walked, err := r.git().withRecords(revisions, "\n").output(ctx, "rev-list", "--boundary", "--stdin")
	if err != nil {
		return r.explain(ctx, err, named...)
	}
	// The header is ours because git bundle refuses an empty range and a commit without a ref.
	var header strings.Builder
	header.WriteString("# v3 git bundle\n@object-format=" + r.source.format + "\n")
	needed := []string{string(commit)}
	if walked == "" {
		walked = "-" + string(commit) + "\n"
	}
	for line := range strings.Lines(walked) {
		if name, ok := strings.CutPrefix(line, "-"); ok {
			header.WriteString(line)
			needed = append(needed, "^"+strings.TrimSpace(name))
		}
	}
	header.WriteString(string(commit) + " HEAD\n\n")
	if _, err := io.WriteString(w, header.String()); err != nil {
		return err
	}
	return r.git().withRecords(needed, "\n").stream(ctx, w, "pack-objects", "--quiet", "--revs", "--thin", "--delta-base-offset", "--stdout")
}

// Unbundle adds what Bundle wrote, and keeps its commit for the run. It refuses
// with NotFound when the mirror lacks a commit that the bundle builds on.
func (r *Repo) Unbundle(ctx context.Context, run string, bundle io.Reader) error {
	in := bufio.NewReader(bundle)
	commit, needed, err := r.readBundleHeader(in)
	if err != nil {
		return err
	}
	for _, earlier := range needed {
		has, err := r.Has(ctx, earlier)
		if err != nil {
			return err
		}
		if !has {
			return missingCommit(earlier)
		}
	}
	err = r.git().withInput(in).run(ctx, "index-pack", "--stdin", "--fix-thin")
	if err == nil {
		err = checkWhole(ctx, r.git(), commit, needed...)
	}
	if said, failed := complaintOf(err); failed {
		return damagedBundle(said)
	}
	if err != nil {
		return err
	}
	return r.keep(run, commit)
}

// checkWhole fails unless every object that the commit adds to the known ones is there.
func checkWhole(ctx context.Context, g git, commit domain.Commit, known ...domain.Commit) error {
	revisions := []string{string(commit)}
	for _, earlier := range known {
		revisions = append(revisions, "^"+string(earlier))
	}
	return g.withRecords(revisions, "\n").run(ctx, "rev-list", "--objects", "--quiet", "--stdin")
}

func (r *Repo) readBundleHeader(in *bufio.Reader) (commit domain.Commit, needed []domain.Commit, err error) {
	for i := range maxBundleHeader {
		line, err := in.ReadSlice('\n')
		if err != nil {
			return "", nil, damagedBundle("its header cannot be read: " + err.Error())
		}
		first, _, _ := strings.Cut(strings.TrimSuffix(string(line), "\n"), " ")
		name, isNeeded := strings.CutPrefix(first, "-")
		switch {
		case i == 0 && first == "#", strings.HasPrefix(first, "@"):
		case first == "" && commit != "":
			return commit, needed, nil
		case !r.isObjectName(name):
			return "", nil, damagedBundle("its header names no commit")
		case isNeeded:
			needed = append(needed, domain.Commit(name))
		default:
			commit = domain.Commit(name)
		}
	}
	return "", nil, damagedBundle("its header does not end")
}

func damagedBundle(why string) error {
	return domain.Refuse(domain.Broken, "A stored bundle of commits is damaged: %s.", why).Then("Check the run with chassis verify.")
}
