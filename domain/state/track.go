package state

import (
	"slices"
	"strconv"
	"time"

	"chassis/domain"
	"chassis/domain/profile"
	"chassis/domain/runlog"
)

// TrackID identifies a track within its run.
type TrackID string

// Root is the track of the top-level stages.
const Root TrackID = ""

// ItemTrack identifies the track of one item of a list.
func ItemTrack(parent TrackID, list, key string) TrackID {
	return parent + TrackID("/"+list+strconv.Quote(key))
}

// ItemStatus is how a list item stands.
type ItemStatus string

// The statuses of an item.
const (
	ItemWaiting ItemStatus = "waiting"
	ItemActive  ItemStatus = "active"
	ItemDone    ItemStatus = "done"
	ItemFailed  ItemStatus = "failed"
)

// Track is one walk through a sequence of stages: the run's top level, or one
// item of a list. It has a head, evidence and budgets of its own.
type Track struct {
	ID TrackID `json:"id,omitempty"`
	// Base is the commit that the track branched from, or was last rebased onto.
	Base domain.Commit `json:"base,omitempty"`
	Head domain.Commit `json:"head,omitempty"`
	// Records holds each stage's latest finished visit.
	Records map[string]*Record `json:"records,omitempty"`
	// Handed is evidence on its way to the track's next worker.
	Handed []Feedback `json:"handed,omitempty"`

	// The rest of the budgets outlive any reset of the track.

	// Passes counts the passes over each bounded edge, by "stage.outcome".
	Passes map[string]int `json:"passes,omitempty"`
	// Attempts counts, for each stage, the work that started and has ended.
	Attempts map[string]int `json:"attempts,omitempty"`
	// Failed remembers failed checks by the digest of their commit and inputs.
	Failed map[domain.Digest]*Record `json:"failed,omitempty"`
	// Granted holds, by stage, the approved paths that widen its agent.write.
	Granted map[string][]string `json:"granted,omitempty"`

	// Item is zero on the root.
	Item Item `json:"item,omitzero"`
}

// Item is what makes a track an item of a list.
type Item struct {
	Parent TrackID `json:"parent,omitempty"`
	List   string  `json:"list"`
	Key    string  `json:"key"`
	// Label is the key, with those of enclosing items before it.
	Label  string        `json:"label"`
	Value  domain.Digest `json:"value"`
	After  []string      `json:"after,omitempty"`
	Status ItemStatus    `json:"status"`
	// Paths holds the files and folders that no other active item may work on.
	Paths []string `json:"paths,omitempty"`
	// Notes holds what people said when they unblocked it.
	Notes []Note `json:"notes,omitempty"`
	// StartedAt and SettledAt are those of its latest start. Spent is over all of them.
	StartedAt time.Time `json:"started_at,omitzero"`
	SettledAt time.Time `json:"settled_at,omitzero"`
	Spent     Spent     `json:"spent,omitzero"`
	// Last is the stage at which the item settled, and Outcome that stage's.
	Last    string `json:"last,omitempty"`
	Outcome string `json:"outcome,omitempty"`
	// Settled is the log's length when the item settled.
	Settled int64 `json:"settled,omitempty"`
	// Blocked says that it failed without running, because an item before it did.
	Blocked bool `json:"blocked,omitempty"`
	// Combined is the log's length when it combined with the head, for as long as it has the turn.
	Combined int64 `json:"combined,omitempty"`
	// MovedFrom is the enclosing head that this item's commits replaced, if they did.
	MovedFrom domain.Commit `json:"moved_from,omitempty"`
	// Effort is the item's budget against retry edges.
	Effort Effort `json:"effort,omitzero"`
}

// Note is a person's word to workers. It grants nothing.
type Note struct {
	By   string `json:"by"`
	Text string `json:"text"`
}

// ListVisit returns the visit of the list that an active item belongs to.
func (s *State) ListVisit(item Item) *Visit {
	return s.Visits[slices.IndexFunc(s.Visits, func(v *Visit) bool { return v.Track == item.Parent && v.Stage == item.List })]
}

// FailedBefore returns the key of a failed item that the item comes after, or "".
func (s *State) FailedBefore(item Item) string {
	for _, key := range item.After {
		if s.Track(ItemTrack(item.Parent, item.List, key)).Item.Status == ItemFailed {
			return key
		}
	}
	return ""
}

// Record is a finished visit: the evidence of one stage.
type Record struct {
	Status  runlog.GateStatus `json:"status"`
	Outcome string            `json:"outcome,omitempty"`
	Reasons []runlog.Reason   `json:"reasons,omitempty"`
	// Seq is the entry that finished the visit.
	Seq int64 `json:"seq"`
	// Commit is what the evidence describes, and Before the head when the visit began.
	Commit domain.Commit `json:"commit"`
	Before domain.Commit `json:"before,omitempty"`

	Work      int                      `json:"work,omitempty"`
	Fork      string                   `json:"fork,omitempty"`
	Exit      int                      `json:"exit,omitempty"`
	Result    domain.Digest            `json:"result,omitempty"`
	Artifacts map[string]domain.Digest `json:"artifacts,omitempty"`
	Output    domain.Digest            `json:"output,omitempty"`
	Changes   domain.Digest            `json:"changes,omitempty"`
	List      *List                    `json:"list,omitempty"`

	// Facts holds the members of an action's result that its traits name.
	Facts map[string]string `json:"facts,omitempty"`
	// Digest sums up the evidence, and Read holds the Digest of each stage that this one read.
	Digest domain.Digest            `json:"digest"`
	Read   map[string]domain.Digest `json:"read,omitempty"`
	// Discarded says that a retry edge has taken the commits that it made, or was built on, out of the head.
	Discarded bool `json:"discarded,omitempty"`
	// Inherited says that an earlier run made it. It then names no work.
	Inherited bool `json:"inherited,omitempty"`
	// Effort is kept so that a retry edge spends from the same budget.
	Effort Effort `json:"effort,omitzero"`
}

// List is the progress of a list stage.
type List struct {
	// Items is in the list's order. It grows only by what a person adds.
	Items    []TrackID `json:"items"`
	Parallel int       `json:"parallel"`
	// Halts says that no item starts once one has failed.
	Halts bool `json:"halts,omitempty"`
	// Recent holds the latest items to be done, oldest first.
	Recent []TrackID `json:"recent,omitempty"`
	// Open is the position before which no item is waiting.
	Open   int `json:"open,omitempty"`
	Active int `json:"active,omitempty"`
	Done   int `json:"done,omitempty"`
	Failed int `json:"failed,omitempty"`
	// Turn is the item that has combined with the head, and that others wait for.
	Turn TrackID `json:"turn,omitempty"`
}

// StageIn returns the stage of that id as a track walks it: inside a repeated
// stage's item, that is the body and not the list.
func (s *State) StageIn(p *profile.Profile, track TrackID, id string) *profile.Stage {
	stage := p.Stage(id)
	if stage != nil && stage.Repeated() && s.Track(track).Item.List == id {
		return stage.Body[0]
	}
	return stage
}

// Find returns a stage's record as seen from a track, and the track that holds it.
func (s *State) Find(from TrackID, stage string) (*Record, TrackID) {
	for {
		track := s.Track(from)
		if record := track.Records[stage]; record != nil || from == Root {
			return record, from
		}
		from = track.Item.Parent
	}
}

// Current reports whether a stage's evidence, seen from a track, is verified,
// describes the given commit, and rests on evidence that has not changed since.
func (s *State) Current(p *profile.Profile, from TrackID, stage string, commit domain.Commit) bool {
	record, holder := s.Find(from, stage)
	if record == nil || record.Status != runlog.Verified {
		return false
	}
	if record.Commit != commit && !s.StageIn(p, holder, stage).AtBaseline {
		return false
	}
	for id, digest := range record.Read {
		if now, _ := s.Find(holder, id); now == nil || now.Digest != digest {
			return false
		}
	}
	return true
}
