package storage

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"chassis/domain"
	"chassis/domain/notice"
)

// The statuses that storage acts on. The third is "waiting".
const (
	statusRunning = "running"
	statusClosed  = "closed"
)

// Entry is one entry of a run's log: the exact bytes that were hashed.
type Entry struct {
	Seq  int64
	Hash domain.Digest
	Body []byte
}

// Transition is everything that one step of a run writes. All of it is stored, or none.
type Transition struct {
	Run string
	// After is the seq that the transition follows. Entries are numbered on from it.
	After   int64
	Entries []Entry
	// Status is "running", "waiting" or "closed". Closing ends the claim and is final.
	Status, WaitingOn, Terminal string
	Summary                     []byte
	// State becomes the checkpoint at the last entry. Nil keeps the earlier checkpoint.
	State []byte
	// Evidence is stored and linked to the run with the kind "log".
	Evidence []domain.Blob
	// Due is the time from which the run needs an owner, or zero when it needs
	// none. It is indexed, so an unchanged value makes the write cheaper.
	Due time.Time
	// Wake enqueues a wake-up for Due. It does nothing when Due is zero or the run closes.
	Wake  bool
	Spend *Spend
	// Notices are queued for every channel that wants them.
	Notices []notice.Notice
}

func (t *Transition) last() int64 { return t.After + int64(len(t.Entries)) }

func (t *Transition) wakes() bool { return t.Wake && !t.Due.IsZero() && t.Status != statusClosed }

// plain reports whether write_step can store all of the transition.
func (t *Transition) plain() bool {
	return t.Status == statusRunning && t.WaitingOn == "" && t.Terminal == "" && len(t.Entries) > 0 &&
		t.State == nil && t.Spend == nil && !t.Wake && len(t.Evidence)+len(t.Notices) == 0
}

const writeStep = `SELECT write_step($1, $2, $3, $4, $5, $6, $7, $8)`

func (t *Transition) stepArgs(claim Claim) []any {
	hashes, bodies := make([]string, len(t.Entries)), make(pgtype.FlatArray[[]byte], len(t.Entries))
	for i, entry := range t.Entries {
		hashes[i], bodies[i] = string(entry.Hash), notNull(entry.Body)
	}
	return []any{t.Run, claim.Node, claim.Fence, t.After, t.dueAt(), hashes, bodies, notNull(t.Summary)}
}

func (t *Transition) dueAt() pgtype.Timestamptz {
	return pgtype.Timestamptz{Time: t.Due, Valid: !t.Due.IsZero()}
}

// size is roughly how many bytes the transition sends.
func (t *Transition) size() int {
	size := len(t.Summary) + len(t.State)
	for _, entry := range t.Entries {
		size += len(entry.Body)
	}
	for _, blob := range t.Evidence {
		size += len(blob.Content)
	}
	return size
}

// bind ties the transition to its run and checks it.
func (t *Transition) bind(run string) error {
	if t.Run != "" && t.Run != run {
		return fmt.Errorf("a transition of run %q was given for run %q", t.Run, run)
	}
	t.Run = run
	for i, entry := range t.Entries {
		if want := t.After + int64(i) + 1; entry.Seq != want {
			return fmt.Errorf("run %q: entry %d stands where entry %d belongs", run, entry.Seq, want)
		}
	}
	return checkBlobs(t.Evidence)
}

const writeTransitions = `SELECT enqueue_notices(write_transitions(
	$1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20, $21, $22, $23, $25), $24)`

// batch holds transitions as the columns that write_transitions takes.
type batch struct {
	ids, statuses, waits, terminals []string
	nodes, heads                    pgtype.FlatArray[pgtype.Text]
	fences, afters, lasts           []int64
	summaries                       spans
	states                          pgtype.FlatArray[[]byte]
	hasState                        bool
	dues                            pgtype.FlatArray[pgtype.Timestamptz]
	wakes                           pgtype.FlatArray[bool]

	entryMembers, entrySeqs []int64
	entryHashes             []string
	entryBodies             spans

	// packed holds the summaries and the bodies. As the statement's last argument
	// it is copied twice on its way, where an array would be copied many times.
	packed []byte

	blobMembers  []int64
	blobDigests  []string
	blobContents [][]byte

	spends  []spendRow
	notices []noticeRow
}

// spans are places in a batch's packed bytes, counted from 1.
type spans struct{ starts, lengths []int32 }

func (b *batch) pack(into *spans, content []byte) {
	into.starts, into.lengths = append(into.starts, int32(len(b.packed)+1)), append(into.lengths, int32(len(content)))
	b.packed = append(b.packed, content...)
}

// add appends a member. The zero claim writes without a fence.
func (b *batch) add(claim Claim, t *Transition) {
	b.ids = append(b.ids, t.Run)
	member := int64(len(b.ids))
	var head pgtype.Text
	for _, entry := range t.Entries {
		head = pgtype.Text{String: string(entry.Hash), Valid: true}
		b.entryMembers = append(b.entryMembers, member)
		b.entrySeqs = append(b.entrySeqs, entry.Seq)
		b.entryHashes = append(b.entryHashes, string(entry.Hash))
		b.pack(&b.entryBodies, entry.Body)
	}
	for _, blob := range t.Evidence {
		b.blobMembers = append(b.blobMembers, member)
		b.blobDigests = append(b.blobDigests, string(blob.Digest))
		b.blobContents = append(b.blobContents, notNull(blob.Content))
	}
	if t.Spend != nil {
		b.spends = append(b.spends, t.Spend.row(member, t.Run))
	}
	for _, n := range t.Notices {
		b.notices = append(b.notices, noticeRow{member, n})
	}
	b.nodes = append(b.nodes, pgtype.Text{String: claim.Node, Valid: claim != Claim{}})
	b.fences = append(b.fences, claim.Fence)
	b.afters = append(b.afters, t.After)
	b.lasts = append(b.lasts, t.last())
	b.heads = append(b.heads, head)
	b.statuses = append(b.statuses, t.Status)
	b.waits = append(b.waits, t.WaitingOn)
	b.terminals = append(b.terminals, t.Terminal)
	b.pack(&b.summaries, t.Summary)
	b.states = append(b.states, t.State)
	b.hasState = b.hasState || t.State != nil
	b.dues = append(b.dues, t.dueAt())
	b.wakes = append(b.wakes, t.wakes())
}

// args returns the arguments of writeTransitions. A part that no member has is
// NULL, and the function skips its statement.
func (b *batch) args() (args []any, err error) {
	var states pgtype.FlatArray[[]byte]
	if b.hasState {
		states = b.states
	}
	var spends []byte
	if b.spends != nil {
		if spends, err = json.Marshal(b.spends); err != nil {
			return nil, err
		}
	}
	var notices []byte
	if b.notices != nil {
		if notices, err = json.Marshal(b.notices); err != nil {
			return nil, err
		}
	}
	return []any{
		b.ids, b.nodes, b.fences, b.afters, b.lasts, b.heads,
		b.statuses, b.waits, b.terminals, b.summaries.starts, b.summaries.lengths, states, b.dues, b.wakes,
		b.entryMembers, b.entrySeqs, b.entryHashes, b.entryBodies.starts, b.entryBodies.lengths,
		b.blobMembers, b.blobDigests, b.blobContents, spends, notices, notNull(b.packed),
	}, nil
}

// unfenced returns the arguments that write one transition for a caller who holds the run's row.
func unfenced(t *Transition) ([]any, error) {
	var b batch
	b.add(Claim{}, t)
	return b.args()
}

const wordWritten = "written"

// verdict turns what write_transitions says of a member into its error.
func verdict(word string) error {
	switch word {
	case wordWritten:
		return nil
	case "behind":
		return ErrBehind
	default:
		return ErrFenced
	}
}
