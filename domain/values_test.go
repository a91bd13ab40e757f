package domain_test

import (
	"encoding/json"
	"fmt"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"chassis/domain"
)

func TestPrintable(t *testing.T) {
	for text, want := range map[string]string{
		"plain é\ttext\r\n": "plain é\ttext\n",
		"\x1b[2J\x00\r":     `\x1b[2J\x00\x0d`,
		"\xff\uFFFD":        `\xff` + "\uFFFD",
		"a\u202eb\u009b":    `a\u202eb\u009b`,
	} {
		if got := domain.Printable(text); got != want {
			t.Errorf("Printable(%q) = %q, want %q", text, got, want)
		}
	}
	if got := domain.OneLine("a\nb"); got != `a\nb` {
		t.Errorf("OneLine gave %q", got)
	}
}

// A replay clips what was clipped before, and must get the same.
func TestClipIsValidBoundedAndIdempotent(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.String().Draw(t, "text") + string(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes"))
		limit := rapid.IntRange(0, 20).Draw(t, "limit")
		got := domain.Clip(text, limit)
		if !utf8.ValidString(got) || len(got) > limit+len("…") || domain.Clip(got, limit) != got {
			t.Fatalf("got %q", got)
		}
	})
}

func TestMoneySurvivesJSON(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := domain.Money(rapid.Int64Range(0, 1e15).Draw(t, "millionths"))
		var got domain.Money
		text, err := json.Marshal(want)
		if err != nil || json.Unmarshal(text, &got) != nil || got != want {
			t.Fatalf("%d came back as %d (%v)", want, got, err)
		}
	})
}

func TestCaps(t *testing.T) {
	both := domain.Cap{USD: domain.Dollars(2), Tokens: 100}
	for _, tc := range []struct{ got, want any }{
		{domain.Cap{}.Reached(domain.Dollars(99), 1e9), false},
		{both.Reached(domain.Dollars(1.99), 99), false},
		{both.Reached(domain.Dollars(2), 0), true},
		{both.Reached(0, 100), true},
		{both.Within(domain.Cap{Tokens: 10}), domain.Cap{USD: both.USD, Tokens: 10}},
		{both.Left(domain.Dollars(1), 20, 2), domain.Cap{USD: domain.Dollars(0.5), Tokens: 40}},
		{both.Left(domain.Dollars(9), 900, 1), domain.Cap{USD: 1, Tokens: 1}},
		{both.String(), "$2.00 and 100 tokens"},
		{domain.Dollars(0.0042).String(), "$0.0042"},
	} {
		if tc.got != tc.want {
			t.Errorf("got %v, want %v", tc.got, tc.want)
		}
	}
}

func TestARoleIncludesThoseBeforeIt(t *testing.T) {
	if !domain.Admin.Includes(domain.Approver) || domain.Member.Includes(domain.Approver) ||
		domain.Role("root").Includes(domain.Viewer) || domain.Admin.Includes("") {
		t.Error("roles are out of order, or an unknown one counts")
	}
	if _, err := domain.ParseRole("root"); !domain.IsRefusal(fmt.Errorf("add a user: %w", err), domain.Invalid) {
		t.Errorf("got %v", err)
	}
}
