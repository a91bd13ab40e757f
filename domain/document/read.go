package document

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"chassis/domain"
)

// Entries reads a map with any keys. In this and the methods below, what names the node in messages.
func (r *Reader) Entries(n *Node, what string) []Entry {
	if n == nil {
		return nil
	}
	if n.Kind != Map && n.Kind != Null {
		r.Problem(n, "%s must be a map, and is %s.", what, n.Describe()).Then("Write key: value pairs, with a space after each colon.")
	}
	return n.Entries
}

// Fields reads a map with a closed set of keys, and returns a map node that has
// only those. A misspelt key stands in for the right one, so that one slip is
// one problem. The result is Broken when n is of another shape.
func (r *Reader) Fields(n *Node, what string, keys []string) *Node {
	if n == nil {
		return nil
	}
	fields := &Node{Kind: Map, File: n.File, Line: n.Line, Column: n.Column}
	if n.Kind != Map && n.Kind != Null {
		r.Problem(n, "%s must be a map, and is %s.", what, n.Describe()).Then("Write key: value pairs. Its keys may be %s.", Either(keys))
		fields.Kind = Broken
	}
	for _, entry := range n.Entries {
		if name := entry.Key.Text; !slices.Contains(keys, name) {
			r.Problem(entry.Key, "%s has no key %s.", what, Quote(name)).Then("%s", Suggest(name, keys))
			meant := *entry.Key
			if meant.Text = Nearest(name, keys); meant.Text == "" || n.Get(meant.Text) != nil {
				continue
			}
			entry.Key = &meant
		}
		fields.Entries = append(fields.Entries, entry)
	}
	return fields
}

// Need returns the value of a key that must be there.
func (r *Reader) Need(n *Node, what, key, example string) *Node {
	value := n.Get(key)
	if n != nil && value == nil {
		r.Problem(n, "%s has no %s.", what, key).Then("Add it, as in %s: %s", key, example)
	}
	return value
}

// Items reads a list. One value alone counts as a list of one.
func (r *Reader) Items(n *Node) []*Node {
	switch {
	case n == nil || n.Kind == Null:
		return nil
	case n.Kind == List:
		return n.Items
	}
	return []*Node{n}
}

// String reads any scalar as it was written. It is "" when absent or empty.
func (r *Reader) String(n *Node, what string) string {
	if n == nil {
		return ""
	}
	if n.Kind == List || n.Kind == Map {
		r.Problem(n, "%s must be text, and is %s.", what, n.Describe()).Then("%s", quoteIt)
	}
	return n.Text
}

// Filled is String for text that may be absent, but not blank.
func (r *Reader) Filled(n *Node, what string) string {
	text := r.String(n, what)
	if (n.Is(Null) || n.Is(Scalar)) && strings.TrimSpace(text) == "" {
		r.Problem(n, "%s is empty.", what).Then("Give it a value.")
		return ""
	}
	return text
}

// Choice reads one of the valid words. It is "" when absent or wrong.
func (r *Reader) Choice(n *Node, what string, valid []string) string {
	text := r.Filled(n, what)
	if text != "" && !slices.Contains(valid, text) {
		r.Problem(n, "%s cannot be %s.", what, Quote(text)).Then("%s", Suggest(text, valid))
		return ""
	}
	return text
}

// ParseBool reads true, yes and on, and their opposites, in any case.
func ParseBool(text string) (value, ok bool) {
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return true, true
	case "false", "no", "off":
		return false, true
	}
	return false, false
}

// Bool reads a switch.
func (r *Reader) Bool(n *Node, what string, absent bool) bool {
	if n == nil {
		return absent
	}
	value, ok := ParseBool(n.Text)
	if !ok {
		r.Problem(n, "%s must be true or false, and is %s.", what, n.Describe()).Then("Write true or false.")
	}
	return value
}

// Int reads a whole number from least to most.
func (r *Reader) Int(n *Node, what string, least, most, absent int) int {
	if n == nil {
		return absent
	}
	value, ok := plainValue(n.Text).(int64)
	if !ok || value < int64(least) || value > int64(most) {
		r.Problem(n, "%s cannot be %s.", what, n.Describe()).Then("Write a whole number from %d to %d.", least, most)
		return absent
	}
	return int(value)
}

const day = 24 * time.Hour

var durationParts = regexp.MustCompile(`^(?:(\d{1,4})d)?(\d.*[a-z])?$`)

// Duration reads a length of time, such as 20m, 1h30m or 2d.
func (r *Reader) Duration(n *Node, what string, absent time.Duration) time.Duration {
	if n == nil {
		return absent
	}
	if parts := durationParts.FindStringSubmatch(strings.ReplaceAll(n.Text, " ", "")); parts != nil {
		days, _ := strconv.Atoi(parts[1])
		rest, err := time.ParseDuration("0s" + parts[2])
		if total := time.Duration(days)*day + rest; err == nil && total >= time.Millisecond && total <= 365*day {
			return total
		}
	}
	r.Problem(n, "%s cannot be %s.", what, n.Describe()).Then("Write a length of time with its unit, such as 90s, 20m, 1h30m or 2d, above zero and at most 365d.")
	return absent
}

var variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// CheckVariable refuses a name that work may not get as an environment variable.
func CheckVariable(name string) *domain.Refusal {
	// What follows an = may be a secret.
	if before, _, found := strings.Cut(name, "="); found {
		name = before + "=…"
	}
	switch {
	case !variableName.MatchString(name):
		return domain.Refuse(domain.Invalid, "%s is not the name of an environment variable.", Quote(name)).
			Then("Write the name alone, in letters, digits and _, with no digit first.")
	case strings.HasPrefix(strings.ToUpper(name), "CHASSIS_"):
		return domain.Refuse(domain.Invalid, "%s starts with CHASSIS_, as only Chassis's own variables may.", Quote(name)).Then("Use another name.")
	}
	return nil
}
