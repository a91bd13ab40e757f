package provider

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"chassis/domain/config"
	"chassis/domain/transcript"
)

func TestAFloodOfShortLinesIsBunchedAndWhole(t *testing.T) {
	var printed, recorded, read bytes.Buffer
	for i := range 2 * floodLines {
		fmt.Fprintln(&printed, i)
	}
	printed.WriteString(strings.Repeat("x", 3*bunchBytes) + "\nthe end\n")
	out := Output(transcript.NewWriter(&recorded))
	for chunk := range slices.Chunk(printed.Bytes(), 32<<10) {
		if n, err := out.Write(chunk); n != len(chunk) || err != nil {
			t.Fatalf("wrote %d of %d: %v", n, len(chunk), err)
		}
	}
	must(t, out.Close())
	got := transcript.Read(recorded.Bytes())
	for _, line := range got {
		fmt.Fprintln(&read, line.Text)
	}
	if whole := bytes.Equal(read.Bytes(), printed.Bytes()); !whole || len(got) > floodLines*11/10 {
		t.Errorf("%d lines, whole: %t", len(got), whole)
	}
}

func TestAnEventOfTooManyValuesIsLeftOut(t *testing.T) {
	event := func(text, more string) string {
		return `{"type":"assistant","message":{"content":[{"type":"text","text":"` + text + `"}` + more + "]}}\n"
	}
	p, r := standIn(t, "claude", `cat "$CHASSIS_OUT/stream"`)
	put(t, r.Out+"/stream", event("crowded", strings.Repeat(",{}", maxEventValues))+
		event(`commas\\\"`+strings.Repeat(",", 2*maxEventValues), "")+captured(t, "claude/success"))
	wantFailure(t, p.Dispatch(t.Context(), r), "")
	if text := written(r); strings.Contains(text, "crowded") || !strings.Contains(text, "commas") || !strings.Contains(text, "left out") {
		t.Errorf("the transcript begins %.300q", text)
	}
}

func TestTheLoginsThatACommandCanReadAreSecrets(t *testing.T) {
	r := newRequest(t)
	put(t, getenv(r.Env, "HOME")+"/.codex/auth.json", `{"tokens": {"access_token": "made-up-token"}}`)
	if access := newProvider(t, config.Provider{Command: "true"}).Access(r.Env); !slices.Contains(access.Secrets, "made-up-token") {
		t.Errorf("access: %+v", access)
	}
}
