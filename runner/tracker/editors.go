package tracker

import (
	"slices"
	"strings"
	"time"
)

// OnlyEditedByAny is OnlyEditedBy for several people, whose logins are in lower case.
func (h History) OnlyEditedByAny(logins []string, since time.Time) bool {
	h.edits = slices.DeleteFunc(slices.Clone(h.edits), func(e edit) bool { return slices.Contains(logins, strings.ToLower(e.Editor.Login)) })
	return len(logins) > 0 && h.OnlyEditedBy(logins[0], since)
}
