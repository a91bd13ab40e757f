package perform

import (
	"context"
	"errors"
	"regexp"
	"time"

	"chassis/domain"
	"chassis/domain/runlog"
	"chassis/runner/workspace"
	"chassis/storage"
)

// A node can fail the work that it runs: its disk fills, its home is lost, or it
// cannot reach the database. That says nothing of the work, and must not decide a run.

const (
	// fullDisk is so little room that any write may have failed.
	fullDisk = 4 << 20
	// databasePause is how long an action waits after the database has failed it.
	databasePause = time.Second
)

// noSpace matches ENOSPC as Go and git word it, since git's errors are only text.
var noSpace = regexp.MustCompile(`(?i)no space left on device|out of diskspace`)

// performSoundly performs the work on a node that is fit for it, and gives the node's
// fault in place of whatever came of the work, if the node was not fit to the end.
func (j *job) performSoundly(ctx context.Context) error {
	home, err := j.scratch()
	if err == nil {
		j.session.settleIn(home)
		if err := workspace.CheckDisk(j.Home, j.roomNeeded()); err != nil {
			return failed(domain.NodeFailed, "%v", err)
		}
		err = j.perform(ctx)
	}
	known, _ := errors.AsType[*failure](err)
	if ctx.Err() != nil || errors.Is(err, errHandedOff) || errors.As(err, &notWanted{}) ||
		known != nil && (known.Kind.OfProvider() || known.Kind == domain.OverBudget) {
		return err
	}
	room := min(fullDisk, j.Def.Config.MinFreeDisk)
	if j.launched.IsZero() {
		room = j.roomNeeded()
	}
	if fault := j.homeFault(home, room, err); fault != nil {
		return failed(domain.NodeFailed, "%v", fault)
	}
	switch {
	case !errors.Is(err, storage.ErrUnreachable):
		return err
	case j.work.Kind == runlog.Action || j.work.Kind == runlog.Watch:
		return &failure{domain.Failure{Kind: domain.Outage, Detail: err.Error(), RetryAt: j.db.Now().Add(databasePause)}}
	}
	return failed(domain.NodeFailed, "%v", err)
}

// roomNeeded is the configured amount for work that takes a checkout.
func (j *job) roomNeeded() int64 {
	checkout := j.work.Kind == runlog.Command || j.work.Kind.IsDispatch()
	if j.work.Kind == runlog.Action || j.work.Kind == runlog.Watch {
		confined := actors[j.stage().Use.Action].confined
		checkout = confined != nil && confined(j.Def.Config)
	}
	if checkout {
		return j.Def.Config.MinFreeDisk
	}
	return min(fullDisk, j.Def.Config.MinFreeDisk)
}

// homeFault says what has gone wrong with the home since its scratch folder was home, or returns nil.
func (p *Performer) homeFault(home *scratch, room int64, met error) error {
	if home != nil && home.lost() {
		return domain.Refuse(domain.Unavailable, "The data folder %q was removed while it was in use.", p.Home).Then("Chassis makes it again.")
	}
	if met != nil && noSpace.MatchString(met.Error()) {
		return domain.Refuse(domain.Unavailable, "A disk is full: %v.", met).Then("Free some space.")
	}
	return workspace.CheckDisk(p.Home, room)
}

// UseHome does something outside a run's work that needs the home. If the home is why
// it fails, the error is Unavailable, so that whoever asked tries again or asks another node.
func (p *Performer) UseHome(do func() error) error {
	home, err := p.scratch()
	if err == nil {
		err = do()
	}
	if err == nil {
		return nil
	}
	if fault := p.homeFault(home, fullDisk, err); fault != nil {
		return fault
	}
	return err
}

// settleIn forgets what the session had in a home that has been lost.
func (s *Session) settleIn(home *scratch) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.home != nil && s.home != home {
		s.Close()
		s.repo, s.made = nil, nil
		clear(s.known)
	}
	s.home = home
}
