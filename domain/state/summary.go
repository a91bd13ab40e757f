package state

import (
	"slices"
	"time"

	"chassis/domain"
	"chassis/domain/profile"
	"chassis/domain/runlog"
)

// Status is whether a run is moving.
type Status string

// The statuses of a run.
const (
	StatusRunning Status = "running"
	StatusWaiting Status = "waiting"
	StatusClosed  Status = "closed"
)

// Wait is what a waiting run waits on.
type Wait string

// What a run can wait on.
const (
	OnHuman    Wait = "human"
	OnHandoff  Wait = "handoff"
	OnProvider Wait = "provider"
	OnRemote   Wait = "remote"
	OnPause    Wait = "paused"
)

// Summary is a run as the commands and the API print it. Its JSON is a promise.
type Summary struct {
	ID         string `json:"id"`
	Profile    string `json:"profile"`
	Repository string `json:"repository"`
	Status     Status `json:"status"`
	WaitingOn  *Wait  `json:"waiting_on"`
	// Terminal and Success are null until the run has closed.
	Terminal *string  `json:"terminal"`
	Success  *bool    `json:"success"`
	Reasons  []string `json:"reasons"`
	// Stage is the oldest stage under way, and null once the run has closed.
	Stage  *string  `json:"stage"`
	Active []Active `json:"active"`

	Baseline domain.Commit `json:"baseline"`
	Commit   domain.Commit `json:"commit"`
	// Branch is null until it has been created and read back.
	Branch *string `json:"branch"`
	// Delivery is null unless the run works to a contract or pushes. Package delivery fills it in.
	Delivery *Delivery `json:"delivery"`
	// Follows is null unless the run goes on from a closed one.
	Follows *Lineage `json:"follows"`
	// Notes holds people's notes for the next dispatch.
	Notes []RunNote `json:"notes"`

	Dispatches    int        `json:"dispatches"`
	Gates         GateCounts `json:"gates"`
	Phases        []Progress `json:"phases"`
	Decisions     Decisions  `json:"decisions"`
	ManualResumes int        `json:"manual_resumes"`
	Cost          Cost       `json:"cost"`

	// Escalation is the oldest of Escalations, the questions that wait for a person.
	Escalation  *Asked    `json:"escalation"`
	Escalations []Asked   `json:"escalations"`
	Elevations  []Asked   `json:"elevations"`
	Handoffs    []Handoff `json:"handoffs"`
	// Operator is null unless a conversation has operated the run.
	Operator *Operator `json:"operator"`

	// Sandboxes lists what confined the run's work. Unconfined says that some of it had nothing.
	Sandboxes  []string `json:"sandboxes"`
	Unconfined bool     `json:"unconfined"`
	Scripted   bool     `json:"scripted"`

	StartedAt time.Time     `json:"started_at"`
	UpdatedAt time.Time     `json:"updated_at"`
	Seq       int64         `json:"seq"`
	Head      domain.Digest `json:"head"`
	// Stranded says why no living node takes the run. It is no part of the state, and is filled in where runs are read.
	Stranded []string `json:"stranded,omitempty"`
	// URL is filled in by Linked.
	URL string `json:"url,omitempty"`
}

// Active is a stage under way.
type Active struct {
	Stage string `json:"stage"`
	Item  string `json:"item,omitempty"`
	Phase Phase  `json:"phase"`
	Work  int    `json:"work,omitempty"`
	// Hold says why its provider is unavailable, and until when.
	Hold *domain.Failure `json:"hold,omitempty"`
	// Switch is the kill switch that holds it.
	Switch string `json:"switch,omitempty"`
}

// GateCounts counts gates by their latest visit.
type GateCounts struct {
	Total         int `json:"total"`
	Verified      int `json:"verified"`
	Unverified    int `json:"unverified"`
	NotApplicable int `json:"not_applicable"`
}

// Progress counts the gates of one phase. A profile without phases has one, with no name.
type Progress struct {
	Phase string `json:"phase"`
	GateCounts
}

// Decisions counts decisions by who made them.
type Decisions struct {
	Total    int `json:"total"`
	Auto     int `json:"auto"`
	Elevated int `json:"elevated"`
	Human    int `json:"human"`
}

// Asked is an open fork instance.
type Asked struct {
	ID        string        `json:"id"`
	Digest    domain.Digest `json:"digest"`
	URL       string        `json:"url"`
	Stage     string        `json:"stage"`
	Question  string        `json:"question"`
	Choices   []string      `json:"choices"`
	AskedAt   time.Time     `json:"asked_at"`
	ExpiresAt time.Time     `json:"expires_at,omitzero"`
}

// Handoff is work that waits for a submission.
type Handoff struct {
	Work  int    `json:"work"`
	Stage string `json:"stage"`
	Item  string `json:"item,omitempty"`
	Role  string `json:"role"`
	// Task, Prompt, Checkout and Out are paths on the machine that made the handoff.
	Task     string `json:"task"`
	Prompt   string `json:"prompt"`
	Checkout string `json:"checkout"`
	Out      string `json:"out"`
	// ClaimedBy is the conversation that holds it. Barred says that it audits the operator's own changes.
	ClaimedBy string `json:"claimed_by,omitempty"`
	Barred    bool   `json:"barred,omitempty"`
}

// HandoffIn names the files of a handoff's folder.
func HandoffIn(folder string) Handoff {
	return Handoff{Task: folder + "/task.json", Prompt: folder + "/prompt.md", Checkout: folder + "/checkout", Out: folder + "/out"}
}

// Summary sums the run up. Its links are empty until Linked fills them in.
func (s *State) Summary(p *profile.Profile) Summary {
	c := s.Counts
	sum := Summary{
		ID: s.Run, Profile: s.Profile, Repository: s.Repository, Baseline: s.Baseline, Commit: s.Commit(),
		Dispatches: c.Dispatches, ManualResumes: c.ManualResumes, Cost: s.Spent.cost(c.Dispatches),
		Decisions: Decisions{Total: c.ByRule + c.ByOperator + c.ByHuman, Auto: c.ByRule, Elevated: c.ByOperator, Human: c.ByHuman},
		Sandboxes: append([]string{}, s.Sandboxes...), Unconfined: slices.Contains(s.Sandboxes, runlog.Unconfined),
		Scripted: s.Scripted, StartedAt: s.StartedAt, UpdatedAt: s.UpdatedAt, Seq: s.Seq, Head: s.Head,
		Reasons: []string{}, Active: []Active{}, Escalations: []Asked{}, Elevations: []Asked{}, Handoffs: []Handoff{},
	}
	sum.Status, sum.WaitingOn = s.status()
	sum.Operator, sum.Follows, sum.Notes = s.Operator, s.lineage(p), append([]RunNote{}, s.Notes...)
	s.countGates(p, &sum)
	s.listVisits(&sum)
	for _, f := range s.OpenForks() {
		asked := Asked{
			ID: f.ID, Digest: f.Digest, Stage: f.Stage, Question: f.Headline(),
			Choices: f.ChoiceNames(), AskedAt: f.AskedAt, ExpiresAt: f.ExpiresAt,
		}
		if f.With == runlog.Human {
			sum.Escalations = append(sum.Escalations, asked)
		} else {
			sum.Elevations = append(sum.Elevations, asked)
		}
	}
	if len(sum.Escalations) > 0 {
		sum.Escalation = &sum.Escalations[0]
	}
	if s.Closed() {
		sum.Terminal, sum.Success = new(s.Ending.Terminal), new(s.Ending.Success)
		sum.Reasons = runlog.Sentences(s.Ending.Reasons)
		if s.Ending.HandedOver {
			sum.Branch = new(s.Branch())
		}
	}
	return sum
}

// Linked returns the summary with links under the given address.
func (sum Summary) Linked(base string) Summary {
	link := func(all []Asked) []Asked {
		all = slices.Clone(all)
		for i := range all {
			all[i].URL = base + "/e/" + all[i].ID
		}
		return all
	}
	sum.URL = base + "/runs/" + sum.ID
	sum.Escalations, sum.Elevations = link(sum.Escalations), link(sum.Elevations)
	if len(sum.Escalations) > 0 {
		sum.Escalation = &sum.Escalations[0]
	}
	return sum
}

func (s *State) listVisits(sum *Summary) {
	for _, v := range s.Visits {
		if v.Stage == "" {
			continue
		}
		active := Active{Stage: v.Stage, Item: s.Track(v.Track).Item.Label, Phase: v.Phase}
		if v.Work != nil {
			active.Work = v.Work.ID
		}
		switch v.Phase {
		case Held:
			active.Hold = v.Hold
		case Queued:
			active.Switch = s.Blocker(v.Work)
		case HandedOff:
			h := HandoffIn(v.Work.Launch.Handoff)
			h.Work, h.Stage, h.Item, h.Role = v.Work.ID, v.Stage, active.Item, v.Work.Role
			h.ClaimedBy, h.Barred = v.Work.ClaimedBy, s.Operator != nil && s.Bars(s.Operator.Conversation, v)
			sum.Handoffs = append(sum.Handoffs, h)
		}
		sum.Active = append(sum.Active, active)
	}
	if len(sum.Active) > 0 {
		sum.Stage = new(sum.Active[0].Stage)
	}
}

func (s *State) status() (Status, *Wait) {
	in := func(phase Phase) bool {
		return slices.ContainsFunc(s.Visits, func(v *Visit) bool { return v.Phase == phase })
	}
	switch {
	case s.Closed():
		return StatusClosed, nil
	case s.Paused:
		return StatusWaiting, new(OnPause)
	case s.Effects().Busy():
		return StatusRunning, nil
	case in(Asking):
		return StatusWaiting, new(OnHuman)
	case in(HandedOff):
		return StatusWaiting, new(OnHandoff)
	case in(Queued) && (s.IsOff(SwitchDispatch) || s.IsOff(SwitchWork)):
		return StatusWaiting, new(OnPause)
	case slices.ContainsFunc(s.Visits, func(v *Visit) bool { return v.Phase == Held && v.Hold.Remote }):
		return StatusWaiting, new(OnRemote)
	}
	return StatusWaiting, new(OnProvider)
}

// GateStatus is how a gate stands, over all its stages and their items.
func (s *State) GateStatus(g profile.Gate) runlog.GateStatus {
	var all Tally
	for _, stage := range g.Stages {
		for _, v := range s.Visits {
			if v.Stage == stage && !v.Recorded {
				return runlog.Pending
			}
		}
		t := s.Tallies[stage]
		all = Tally{all.Verified + t.Verified, all.NotApplicable + t.NotApplicable, all.Unverified + t.Unverified}
	}
	switch {
	case all.Unverified > 0:
		return runlog.Unverified
	case all.Verified > 0:
		return runlog.Verified
	case all.NotApplicable > 0, s.Unreached(g):
		return runlog.NotApplicable
	}
	return runlog.Pending
}

// Unreached reports whether a gate lies wholly within a list that is over: skipped, or with every item settled.
// If the gate then has no record, no item came as far.
func (s *State) Unreached(g profile.Gate) bool {
	if g.Within == "" || slices.ContainsFunc(s.Visits, func(v *Visit) bool { return v.Stage == g.Within }) {
		return false
	}
	list := s.Track(Root).Records[g.Within]
	return list != nil && list.Status != runlog.Unverified
}

func (s *State) countGates(p *profile.Profile, sum *Summary) {
	for _, g := range p.Gates {
		i := slices.IndexFunc(sum.Phases, func(ph Progress) bool { return ph.Phase == g.Phase })
		if i < 0 {
			i, sum.Phases = len(sum.Phases), append(sum.Phases, Progress{Phase: g.Phase})
		}
		status := s.GateStatus(g)
		sum.Gates.add(status)
		sum.Phases[i].add(status)
	}
}

func (c *GateCounts) add(status runlog.GateStatus) {
	c.Total++
	switch status {
	case runlog.Verified:
		c.Verified++
	case runlog.Unverified:
		c.Unverified++
	case runlog.NotApplicable:
		c.NotApplicable++
	}
}
