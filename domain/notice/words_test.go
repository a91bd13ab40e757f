package notice

import (
	"strings"
	"testing"
	"time"

	"chassis/domain/state"
)

func undelivered() state.Summary {
	return state.Summary{
		ID: strings.Repeat("r", 64), Terminal: new("candidate_only"), Success: new(true), Scripted: true, Unconfined: true,
		Gates:    state.GateCounts{Total: 9, Verified: 5, Unverified: 1, NotApplicable: 3},
		Delivery: &state.Delivery{State: new(state.CandidateVerified), Headline: "verified, not integrated"},
	}
}

func says(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q does not say %q", text, part)
		}
	}
}

func TestAClosingMessageSaysHowFarTheWorkCame(t *testing.T) {
	sum := undelivered()
	sum.Delivery.Installation, sum.Delivery.InstallationSays = state.InstallationUnconfirmed, "another commit is running"
	m := closed(Message{}, sum)
	says(t, m.Title, "Done: ", "(verified, not integrated)")
	says(t, m.Body, "5 of 9 gates verified, 1 unverified, 3 not applicable.", "another commit is running")
}

func TestADigestCallsOnlyMovingRunsUnderWay(t *testing.T) {
	working := []state.Active{{Stage: "repair"}}
	m := DigestOf([]state.Summary{
		{ID: "moving", Active: working},
		{ID: "busy", Active: working, Escalation: &state.Asked{Question: "Ship it?"}},
		{ID: "merging", WaitingOn: new(state.OnRemote)},
		{ID: "paused", WaitingOn: new(state.OnPause)},
		{ID: "stranded", Active: working, Stranded: []string{"No node is up."}},
		undelivered(),
	}, false, time.Time{}, time.Time{})
	says(t, m.Title, "1 waiting for you, 1 done, 0 not done, 1 under way, 3 waiting on something else")
	says(t, m.Body, "busy · Waiting for you: Ship it?", "Done: verified, not integrated.")
}

func TestWordOfAStrandedRunIsStaleOnceThatHasMovedOn(t *testing.T) {
	causes := []string{"No node is up."}
	m := StrandedOf(state.Summary{ID: "run", Seq: 3, Stranded: causes}, 0, time.Time{})
	says(t, m.Stale(state.Summary{Seq: 4}, m.At), "no longer waited for a node")
	for _, waiting := range []state.Summary{{Seq: 3}, {Seq: 4, Stranded: causes}} {
		if why := m.Stale(waiting, m.At); why != "" {
			t.Errorf("at entry %d: %s", waiting.Seq, why)
		}
	}
}

func TestWordOfManyStrandedRunsOutlastsTheFirstOfThem(t *testing.T) {
	m := StrandedOf(state.Summary{ID: "run", Seq: 3, Stranded: []string{"No node is up."}}, 40, time.Time{})
	if why := m.Stale(state.Summary{Seq: 4}, time.Time{}); why != "" {
		t.Errorf("it is stale: %s", why)
	}
}
