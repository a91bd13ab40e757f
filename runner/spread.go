package runner

import (
	"slices"
	"time"

	"chassis/storage"
)

// courtesy is how long a run is left to a node that has more room.
const courtesy = 2 * time.Second

// hasRoom reports whether a node is below its share of the runs, those that are owned and those that wait
// for an owner, among the nodes that have not declined this one. Shares go by each node's parallel limit.
// They are rounded up, so some node always has room.
func hasRoom(own storage.Peer, peers []storage.Peer, run string, unowned int) bool {
	runs, places := own.Runs+unowned, own.Parallel
	for _, peer := range peers {
		if !slices.Contains(peer.Declined, run) {
			runs, places = runs+peer.Runs, places+peer.Parallel
		}
	}
	return own.Runs*places < runs*own.Parallel
}

func (r *Runner) load() storage.Peer {
	r.mu.Lock()
	defer r.mu.Unlock()
	return storage.Peer{Runs: len(r.drivers), Parallel: r.performer.Parallel}
}
