package runlog

import (
	"encoding/json"
	"fmt"

	"chassis/domain"
)

// The events by which a person steers an open run's work.
const (
	InputChanged  Kind = "input_changed"
	ItemsAdded    Kind = "items_added"
	ItemUnblocked Kind = "item_unblocked"
)

// The entries that follow from them.
const (
	// StageReopened takes the run back to a top-level stage.
	StageReopened Kind = "stage_reopened"
	// ItemQueued makes an item wait for its turn: a new one, or one that had failed.
	ItemQueued Kind = "item_queued"
)

// Change is what a person does to an input, or to an item.
type Change struct {
	// Value is the input's new value, or the list of items to add to it.
	Input string          `json:"input,omitempty"`
	Value json.RawMessage `json:"value,omitempty"`
	// List and Key name a failed item of a top-level list.
	List string `json:"list,omitempty"`
	Key  string `json:"key,omitempty"`
}

func (e Entry) changeSentence(who string, c *Change) string {
	switch e.Kind {
	case ItemUnblocked:
		return fmt.Sprintf("%s unblocked item %s of %s.", who, c.Key, quoted(c.List)) + noted(e.Event.Note)
	case ItemsAdded:
		var items []json.RawMessage
		_ = json.Unmarshal(c.Value, &items) // the reducer has taken it as a list
		return fmt.Sprintf("%s added %s to the input %s.", who, domain.Plural(len(items), "item"), quoted(c.Input))
	}
	var text string
	if json.Unmarshal(c.Value, &text) != nil {
		text = string(c.Value)
	}
	return fmt.Sprintf("%s changed the input %s to %s.", who, quoted(c.Input), quoted(domain.Clip(text, maxParticular)))
}
