// Package delivery says how far a run's work has come, and which writes to the
// outside that permits. It reads only the state, so it holds for pruned runs,
// and it knows a profile by the actions that it uses.
package delivery

import (
	"slices"
	"strings"

	"chassis/domain"
	"chassis/domain/contract"
	"chassis/domain/profile"
	"chassis/domain/runlog"
	"chassis/domain/state"
)

// run reads the evidence of the top level.
type run struct {
	p *profile.Profile
	s *state.State
}

// proof is a stage with its latest record.
type proof struct {
	*state.Record
	stage *profile.Stage
}

func (f *proof) is(outcome string) bool { return f != nil && f.Outcome == outcome }

// latest returns the newest verified record that matches, or nil.
func (r run) latest(match func(proof) bool) *proof {
	var found *proof
	for _, stage := range r.p.Stages {
		record := r.s.Track(state.Root).Records[stage.ID]
		if record != nil && record.Status == runlog.Verified && !record.Discarded &&
			(found == nil || record.Seq > found.Seq) && match(proof{record, stage}) {
			found = &proof{record, stage}
		}
	}
	return found
}

func uses(stage *profile.Stage, actions ...string) bool {
	return stage.Use != nil && slices.Contains(actions, stage.Use.Action)
}

func (r run) action(names ...string) *proof {
	return r.latest(func(f proof) bool { return uses(f.stage, names...) })
}

// atHead is the newest record of the actions that is about the head.
func (r run) atHead(names ...string) *proof {
	return r.latest(func(f proof) bool { return uses(f.stage, names...) && f.Commit == r.s.Commit() })
}

// Terms is the contract as a run last read it.
type Terms struct {
	// Ref is a path, github:OWNER/REPO#N or "plan".
	Ref         string
	Version     domain.Digest
	Title       string
	Disposition contract.Disposition
	// Valid is false when it was invalid or withdrawn.
	Valid bool
	// Result addresses all of it.
	Result domain.Digest
	seq    int64
}

// inIssue reports whether the contract is an issue, which delivery ends by closing.
func (t Terms) inIssue() bool { return strings.HasPrefix(t.Ref, "github:") }

// TermsOf returns a run's contract. It is false until the run has read one.
func TermsOf(p *profile.Profile, s *state.State) (Terms, bool) {
	read := run{p, s}.action(profile.ContractRead)
	if read == nil {
		return Terms{}, false
	}
	return Terms{
		Ref: read.Facts["ref"], Version: domain.Digest(read.Facts["version"]), Title: read.Facts["title"],
		Disposition: contract.Disposition(read.Facts["delivery"]), Valid: read.is("read"), Result: read.Result, seq: read.Seq,
	}, true
}

// HasLeft reports whether a run has pushed or proposed any commit.
func HasLeft(p *profile.Profile, s *state.State) bool {
	r := run{p, s}
	return r.arrived() != nil || r.latest(func(f proof) bool { return uses(f.stage, profile.PushBranch) && f.is("pushed") }) != nil
}

// arrived returns the newest evidence that a commit of the run reached the default branch, whatever has become of its audit.
func (r run) arrived() *proof {
	return r.latest(func(f proof) bool {
		return uses(f.stage, profile.Push) && f.is("pushed") || uses(f.stage, profile.ReadBack) && f.is("contained")
	})
}

// mayHaveArrived reports whether a push to the default branch succeeded or had no clear end, and nothing has been read back.
func (r run) mayHaveArrived() bool {
	root := r.s.Track(state.Root)
	return r.atHead(profile.ReadBack) == nil && slices.ContainsFunc(r.p.Stages, func(stage *profile.Stage) bool {
		record := root.Records[stage.ID]
		return uses(stage, profile.Push) && root.Attempts[stage.ID] > 0 && (record == nil || record.Status != runlog.Verified || record.Outcome == "pushed")
	})
}

// current reports whether evidence is about the head, under the contract as it stands.
func (r run) current(f proof) bool {
	terms, _ := TermsOf(r.p, r.s)
	return f.Commit == r.s.Commit() && f.Seq > terms.seq && r.s.Current(r.p, state.Root, f.stage.ID, r.s.Commit())
}

func certifies(stage *profile.Stage) bool { return stage.Agent != nil && stage.Agent.Certifies != "" }

// audit returns the audit that decides for the head, and whether it passed. One objection outweighs any number of passes.
func (r run) audit() (*proof, bool) {
	if against := r.latest(func(f proof) bool { return certifies(f.stage) && r.current(f) && !f.is(f.stage.Agent.Certifies) }); against != nil {
		return against, false
	}
	pass := r.latest(func(f proof) bool { return certifies(f.stage) && r.current(f) })
	return pass, pass != nil
}

// asksApproval reports whether a stage is a fork whose option approve is irreversible.
func asksApproval(stage *profile.Stage) bool {
	return stage.Fork != nil && slices.ContainsFunc(stage.Fork.Options, func(o profile.Option) bool { return o.Name == state.Approve && o.Irreversible })
}

// approved reports whether a person's last word on the head, given after its audit, was to approve.
func (r run) approved(audit *proof) bool {
	answer := r.latest(func(f proof) bool { return asksApproval(f.stage) && r.current(f) && f.Seq > audit.Seq })
	if !answer.is(state.Approve) {
		return false
	}
	fork := r.s.Fork(answer.Fork)
	return fork != nil && fork.DecidedBy == runlog.Human && fork.Commit == r.s.Commit()
}

// integration returns the read-back of the head, and the verification of what that found.
func (r run) integration() (read, verified *proof) {
	if read = r.atHead(profile.ReadBack); !read.is("contained") {
		return read, nil
	}
	return read, r.latest(func(f proof) bool {
		return uses(f.stage, profile.Verify) && r.current(f) && f.Seq > read.Seq && f.Facts["commit"] == read.Facts["tip"]
	})
}
