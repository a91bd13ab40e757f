//go:build chaos && linux

package chaos

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"
)

// shape is a kind of run. All runs of one shape must end alike.
type shape struct {
	name, profile string
	// refusals is an input of the profile fan, and choice the answer to its question.
	refusals int
	choice   string
	terminal string
	// entries is about how long its log gets, which paces the faults.
	entries int
}

var shapes = []shape{
	{name: "accepted", profile: "fan", refusals: 2, choice: "accept", terminal: "accepted", entries: 45},
	{name: "rejected", profile: "fan", refusals: 1, choice: "reject", terminal: "rejected", entries: 40},
	{name: "stubborn", profile: "fan", refusals: 3, terminal: "gave_up", entries: 30},
	{name: "loop", profile: "loop", terminal: "unanswered", entries: 40},
	{name: "costly", profile: "costly", terminal: "out_of_money", entries: 20},
	{name: "propose", profile: "propose", terminal: "proposed", entries: 40},
	{name: "land", profile: "land", terminal: "landed", entries: 30},
}

var single = shape{name: "single", profile: "single", terminal: "written"}

// job is one run of the workload.
type job struct {
	shape
	id string
	// pause is how long each of its workers takes.
	pause time.Duration
	// via is the node that is asked first, and viewer the one that streams its log.
	via, viewer int
}

type faultKind string

const (
	killed         faultKind = "SIGKILL"
	frozen         faultKind = "SIGSTOP"
	restarted      faultKind = "Postgres restart"
	crashed        faultKind = "immediate Postgres restart"
	dropped        faultKind = "dropped connections"
	repliesLost    faultKind = "lost replies"
	partitioned    faultKind = "partition"
	homeLost       faultKind = "lost home"
	diskFull       faultKind = "full disk"
	nodeCount                = 3
	mostRunsInWave           = 20
)

var faultKinds = []faultKind{killed, frozen, restarted, crashed, dropped, repliesLost, partitioned, homeLost, diskFull}

// fault strikes one node, all connections or the database, once its wave's logs have come so far.
type fault struct {
	kind    faultKind
	node    int
	percent int
	// times is how often it repeats or how many seconds it lasts, where that applies.
	times int
	// skew is the clock that a killed node comes back with.
	skew time.Duration
}

// wave is runs that start together, and all close before the next wave. It has one
// fault for each node, and a fault costs a visit one loss at most. That keeps every
// visit at three, and the reducer gives up at five.
type wave struct {
	jobs   []job
	faults [nodeCount]fault
}

// plan is all that a seed decides.
type plan struct {
	// control has one run of each shape, and no fault.
	control []job
	skews   [nodeCount]time.Duration
	waves   []wave
}

// skews are larger than the time that the profile fan gives its question.
var skews = []time.Duration{-time.Hour, 0, time.Hour}

func newPlan(seed uint64, runs int) plan {
	random := rand.New(rand.NewPCG(seed, 0))
	newJob := func(prefix string, s shape) job {
		return job{
			shape: s, id: prefix + "-" + s.name, pause: time.Duration(200+random.IntN(700)) * time.Millisecond,
			via: random.IntN(nodeCount), viewer: random.IntN(nodeCount),
		}
	}
	var p plan
	for _, s := range shapes {
		p.control = append(p.control, newJob("control", s))
	}
	copy(p.skews[:], dealt(random, skews, nodeCount))
	p.waves = make([]wave, max(len(faultKinds)/nodeCount, (runs+mostRunsInWave-1)/mostRunsInWave))
	for i, s := range dealt(random, shapes, runs) {
		w := &p.waves[i*len(p.waves)/runs]
		w.jobs = append(w.jobs, newJob(fmt.Sprintf("r%03d", i+1), s))
	}
	for i, kind := range dealt(random, faultKinds, nodeCount*len(p.waves)) {
		p.waves[i/nodeCount].faults[i%nodeCount] = fault{
			kind: kind, node: i % nodeCount, percent: 5 + random.IntN(55), times: 4 + random.IntN(5), skew: skews[random.IntN(len(skews))],
		}
	}
	return p
}

// dealt draws from a deck that is shuffled again only when it is used up, so every card comes once before any comes twice.
func dealt[T any](random *rand.Rand, deck []T, count int) (cards []T) {
	for len(cards) < count {
		round := slices.Clone(deck)
		random.Shuffle(len(round), func(i, j int) { round[i], round[j] = round[j], round[i] })
		cards = append(cards, round...)
	}
	return cards[:count]
}
