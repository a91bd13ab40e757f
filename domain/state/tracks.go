package state

import (
	"cmp"
	"encoding/json"
	"iter"
	"maps"

	"github.com/benbjohnson/immutable"
)

// Tracks is a persistent map of tracks. A changed copy shares nearly all of the
// original, so a transition costs the same however many items a run has.
type Tracks struct {
	tree *immutable.SortedMap[TrackID, *Track]
}

type trackOrder struct{}

func (trackOrder) Compare(a, b TrackID) int { return cmp.Compare(a, b) }

// Track returns a track, or nil.
func (s *State) Track(id TrackID) *Track {
	if s.Tracks.tree == nil {
		return nil
	}
	track, _ := s.Tracks.tree.Get(id)
	return track
}

// With returns a copy that holds the track.
func (t Tracks) With(track *Track) Tracks {
	if t.tree == nil {
		t.tree = immutable.NewSortedMap[TrackID, *Track](trackOrder{})
	}
	return Tracks{t.tree.Set(track.ID, track)}
}

// Len counts the tracks.
func (t Tracks) Len() int {
	if t.tree == nil {
		return 0
	}
	return t.tree.Len()
}

// All yields every track, in the order of their ids.
func (t Tracks) All() iter.Seq2[TrackID, *Track] {
	return func(yield func(TrackID, *Track) bool) {
		if t.tree == nil {
			return
		}
		for all := t.tree.Iterator(); !all.Done(); {
			if id, track, _ := all.Next(); !yield(id, track) {
				return
			}
		}
	}
}

// MarshalJSON writes an object with a member for each track.
func (t Tracks) MarshalJSON() ([]byte, error) { return json.Marshal(maps.Collect(t.All())) }

// UnmarshalJSON reads what MarshalJSON wrote.
func (t *Tracks) UnmarshalJSON(content []byte) error {
	var all map[TrackID]*Track
	if err := json.Unmarshal(content, &all); err != nil {
		return err
	}
	t.tree = immutable.NewSortedMapOf(trackOrder{}, all)
	return nil
}
