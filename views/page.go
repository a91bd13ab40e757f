// Package views turns data into HTML. It reads no clock and no database, and
// every text that a user or a worker wrote passes through line or text.
package views

import (
	"time"

	"github.com/a-h/templ"

	"chassis/domain"
)

// Viewer is who looks at a page, and when. User is zero when nobody is signed in.
type Viewer struct {
	User domain.User
	CSRF string
	Now  time.Time
}

func (v Viewer) can(role domain.Role) bool { return v.User.Role.Includes(role) }

// Page is what goes into the layout.
type Page struct {
	Title string
	Body  templ.Component
	// Fragments are the parts of Body that change by themselves. Each is one element with an id.
	Fragments []templ.Component
	// Rows is the log rows that the page was given, and Seq the entry that it is current to.
	Rows templ.Component
	Seq  int64
	// Done says that nothing will change again, and Busy that something changes between entries.
	Done, Busy bool
	// Socket is the path that the fragments' updates come from.
	Socket string
}

// FullTitle is the text of the browser's tab.
func (p Page) FullTitle() string { return line(p.Title) + " · Chassis" }

// A tone is the colour of a state. It always comes with an icon or a word.
type tone string

const (
	plain  tone = "tone-plain"
	accent tone = "tone-accent"
	good   tone = "tone-good"
	warn   tone = "tone-warn"
	bad    tone = "tone-bad"
)

// A glyph is path data on a 16 by 16 grid.
type glyph string

const (
	ring = "M8 1.75a6.25 6.25 0 1 0 0 12.5 6.25 6.25 0 0 0 0-12.5"

	iconDone    glyph = ring + "M5.5 8.2l1.8 1.8 3.2-3.7"
	iconFailed  glyph = ring + "M6 6l4 4M10 6l-4 4"
	iconAsk     glyph = ring + "M6.3 6.4a1.7 1.7 0 1 1 2.4 1.6c-.5.2-.7.5-.7.9M8 11.1v.1"
	iconAlert   glyph = ring + "M8 5v3.5M8 11v.1"
	iconWorking glyph = ring + "M6.8 5.8v4.4L10.3 8z"
	iconPaused  glyph = ring + "M6.6 6v4M9.4 6v4"
	iconClock   glyph = ring + "M8 5v3.2l2 1.3"
	iconSkipped glyph = ring + "M5.5 8h5"
	iconPending glyph = ring
	iconDot     glyph = "M8 7.2a.8.8 0 1 0 0 1.6.8.8 0 0 0 0-1.6"
	iconArrow   glyph = "M3.5 8h9M9 4.5L12.5 8 9 11.5"
	iconChevron glyph = "M6 4l4 4-4 4"
	iconPerson  glyph = "M8 2.5a2.6 2.6 0 1 0 0 5.2 2.6 2.6 0 0 0 0-5.2M3 13.5c.6-2.3 2.5-3.4 5-3.4s4.4 1.1 5 3.4"
	iconFork    glyph = "M8 2l6 6-6 6-6-6z"
	iconShield  glyph = "M8 1.8l5 1.9v4c0 3-2 5.2-5 6.5-3-1.3-5-3.5-5-6.5v-4z"
	iconScript  glyph = "M3 4.5L6.5 8 3 11.5M8.5 12H13"
	iconPlus    glyph = "M8 3.5v9M3.5 8h9"
)

// sign is how a state shows.
type sign struct {
	tone  tone
	glyph glyph
	word  string
}

func (s sign) class() string { return string(s.tone) }
