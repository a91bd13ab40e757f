package storage

// SelectUnattended lets a test read the sweep's plan.
const SelectUnattended = selectUnattended

// CommitAsOneBatch flushes the transitions together, as if their commits had coincided.
func (db *DB) CommitAsOneBatch(claims []Claim, transitions []Transition) []error {
	members := make([]*pendingCommit, len(claims))
	for i, claim := range claims {
		transitions[i].Run = claim.Run
		members[i] = &pendingCommit{claim: claim, transition: transitions[i], done: make(chan error, 1)}
	}
	db.flush(members)
	errs := make([]error, len(members))
	for i, member := range members {
		errs[i] = <-member.done
	}
	return errs
}
