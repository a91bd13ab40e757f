package provider

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"chassis/domain"
	"chassis/domain/config"
	"chassis/domain/transcript"
	"chassis/runner/process"
)

// standIn returns a provider whose program is a shell script, and a request for it.
func standIn(t testing.TB, cli, script string) (Provider, Request) {
	r, bin := newRequest(t), t.TempDir()
	put(t, filepath.Join(bin, cli), "#!/bin/sh\n"+script)
	r.Env = append(r.Env, "PATH="+bin+":/usr/bin:/bin")
	return newProvider(t, config.Provider{CLI: cli}), r
}

// replay dispatches a CLI that prints the stream and exits with the code.
func replay(t *testing.T, cli, stream string, code int) (Response, Request) {
	p, r := standIn(t, cli, "")
	r.Launch = func(_ context.Context, spec process.Spec) process.Exit {
		_, _ = io.WriteString(spec.Stdout, stream)
		return process.Exit{Ending: process.Exited, Code: code}
	}
	return p.Dispatch(t.Context(), r), r
}

func captured(t testing.TB, name string) string {
	stream := content("testdata", name+".jsonl")
	if stream == "" {
		t.Fatalf("no stream %s", name)
	}
	return stream
}

func summary(u domain.Usage) string {
	cost := "unknown"
	if u.Cost != nil {
		cost = fmt.Sprint(u.Cost.USD())
	}
	return fmt.Sprint(u.InputTokens, u.CachedTokens, u.OutputTokens, " ", cost)
}

func TestCapturedStreams(t *testing.T) {
	const verdict = `{"verdict":"pass"}`
	for _, tc := range []struct {
		name          string
		code          int
		want          domain.FailureKind
		usage, answer string
	}{
		{"claude/success", 0, "", "390 1200 60 0.00309", ""},
		{"claude/success", 1, domain.Crashed, "390 1200 60 0.00309", ""},
		{"claude/structured", 0, "", "130 400 20 0.00103", verdict},
		{"claude/structured-missing", 0, "", "260 800 40 0.00206", ""},
		{"claude/max-turns", 1, domain.Crashed, "260 800 40 0.00206", ""},
		{"claude/401", 1, domain.SignedOut, "0 0 0 0", ""},
		{"claude/429", 1, domain.Quota, "0 0 0 0", ""},
		{"claude/429", 0, domain.Quota, "0 0 0 0", ""},
		{"claude/credit", 1, domain.Quota, "0 0 0 0", ""},
		{"claude/overloaded", 1, domain.Outage, "0 0 0 0", ""},
		{"codex/success", 0, "", "300 1200 60 unknown", ""},
		{"codex/structured", 0, "", "100 400 20 unknown", verdict},
		{"codex/structured-invalid", 0, "", "100 400 20 unknown", ""},
		{"codex/401", 1, domain.SignedOut, "0 0 0 unknown", ""},
		{"codex/429", 1, domain.Quota, "0 0 0 unknown", ""},
		{"codex/usage-limit", 1, domain.Quota, "0 0 0 unknown", ""},
		{"codex/500", 1, domain.Outage, "0 0 0 unknown", ""},
		{"gemini/success", 0, "", "300 1200 75 unknown", ""},
		{"gemini/structured", 0, "", "100 400 25 unknown", verdict},
		{"gemini/401", 145, domain.SignedOut, "0 0 0 unknown", ""},
		{"gemini/401", 144, domain.SignedOut, "0 0 0 unknown", ""},
		{"gemini/429", 173, domain.Quota, "0 0 0 unknown", ""},
		{"gemini/usage-limit", 173, domain.Quota, "0 0 0 unknown", ""},
		{"gemini/max-turns", 53, domain.Crashed, "200 800 50 unknown", ""},
		{"gemini/error-exit0", 0, domain.Crashed, "400 1600 100 unknown", ""},
		{"gemini/loop-exit0", 0, domain.Crashed, "400 1600 100 unknown", ""},
		{"opencode/success", 0, "", "390 1200 60 0.002499", ""},
		{"opencode/structured", 0, "", "130 400 20 0.000833", verdict},
		{"opencode/denied-exit0", 0, domain.Crashed, "130 400 20 0.000833", ""},
		{"opencode/401", 1, domain.SignedOut, "0 0 0 unknown", ""},
		{"opencode/429", 1, domain.Quota, "0 0 0 unknown", ""},
	} {
		t.Run(fmt.Sprint(tc.name, " exit ", tc.code), func(t *testing.T) {
			const noise = "not JSON \x00\xff\n" + `{"type": "unheard_of", "message": 1}` + "\n"
			got, _ := replay(t, filepath.Dir(tc.name), noise+captured(t, tc.name), tc.code)
			wantFailure(t, got, tc.want)
			if summary(got.Usage) != tc.usage || string(got.Answer) != tc.answer {
				t.Errorf("usage %s and answer %s, want %s and %s", summary(got.Usage), got.Answer, tc.usage, tc.answer)
			}
			if tc.want == "" && got.Conversation.ID == "" {
				t.Error("no conversation to resume")
			}
		})
	}
}

func TestTokensAtNoCostHaveAnUnknownCost(t *testing.T) {
	free := regexp.MustCompile(`"total_cost_usd":[\d.]+`).ReplaceAllString(captured(t, "claude/success"), `"total_cost_usd":0`)
	if got, _ := replay(t, "claude", free, 0); summary(got.Usage) != "390 1200 60 unknown" {
		t.Errorf("usage %s", summary(got.Usage))
	}
}

func TestEveryCLIGivesTheSameKindOfTranscript(t *testing.T) {
	for _, cli := range clis() {
		_, r := replay(t, cli.name, captured(t, cli.name+"/success"), 0)
		var kinds []transcript.Kind
		all := lines(r)
		for _, line := range all {
			kinds = append(kinds, line.Kind)
		}
		if fmt.Sprint(kinds) != "[tool tool_result tool tool_result text]" || !strings.Contains(all[2].Text, "cat hello.txt") ||
			all[3].Tool != all[2].Tool || strings.TrimSpace(all[3].Text) != "hello" || all[4].Text != "Wrote hello.txt." {
			t.Errorf("%s: %q", cli.name, all)
		}
	}
}

func TestAWorkersWordsCondemnNoService(t *testing.T) {
	const words = "unexpected status 401 [API Error: API key not valid] You’ve hit your usage limit rate_limit 503"
	for _, cli := range clis() {
		stream := strings.NewReplacer("Wrote hello.txt.", words, `"hello`, `"`+words).Replace(captured(t, cli.name+"/success"))
		got, _ := replay(t, cli.name, stream, 0)
		wantFailure(t, got, "")

		unfinished := stream[:strings.LastIndex(strings.TrimSpace(stream), "\n")]
		for _, code := range []int{0, 1, 145} {
			got, _ = replay(t, cli.name, unfinished, code)
			wantFailure(t, got, domain.Crashed)
			if strings.Contains(got.Failure.Detail, "usage limit") {
				t.Errorf("the worker's words are in %q", got.Failure.Detail)
			}
		}
	}
}

func TestQuotaComesWithItsResetTime(t *testing.T) {
	reset := time.Now().Add(30 * time.Hour).Truncate(time.Minute)
	rejected := func(at int64) string {
		return fmt.Sprintf(`{"type":"rate_limit_event","rate_limit_info":{"status":"rejected","resetsAt":%d}}`+"\n", at)
	}
	const notice = `{"type":"assistant","message":{"model":"<synthetic>","content":[{"type":"text","text":"Limit reached"}]}}
{"type":"result","subtype":"success","is_error":false,"result":"Limit reached"}`
	for _, tc := range []struct {
		name, cli, stream string
		want              time.Time
	}{
		{"seconds", "claude", rejected(reset.Unix()) + notice, reset},
		{"milliseconds", "claude", rejected(reset.UnixMilli()) + notice, reset},
		{"no final event", "claude", rejected(reset.Unix()), reset},
		{"only a result", "claude", fmt.Sprintf(`{"type":"result","subtype":"success","result":"Claude AI usage limit reached|%d"}`, reset.Unix()), reset},
		{"only words, half way", "claude", `{"type":"assistant","message":{"content":[{"type":"text","text":"Starting."}]}}` + "\n" +
			strings.ReplaceAll(notice, "Limit reached", "You've hit your limit · resets 3pm"), time.Time{}},
		{"past", "claude", rejected(1) + notice, time.Time{}},
		{"years away", "claude", rejected(reset.Unix()*2) + notice, time.Time{}},
		{"date", "codex", strings.ReplaceAll(captured(t, "codex/usage-limit"), "Dec 26th, 2026 3:46 PM",
			reset.Format("Jan 2th, 2006 3:04 PM")), reset.Add(time.Minute)},
	} {
		t.Run(tc.name, func(t *testing.T) {
			got, _ := replay(t, tc.cli, tc.stream, 0)
			wantFailure(t, got, domain.Quota)
			if !got.Failure.RetryAt.Equal(tc.want) {
				t.Errorf("retry at %v, want %v", got.Failure.RetryAt, tc.want)
			}
		})
	}
	t.Run("the model answers all the same", func(t *testing.T) {
		got, _ := replay(t, "claude", rejected(reset.Unix())+captured(t, "claude/success"), 0)
		wantFailure(t, got, "")
	})
	t.Run("time of day", func(t *testing.T) {
		now := time.Date(2030, 5, 6, 9, 0, 0, 0, time.UTC)
		if got := codexResetTime("Try again at 3:46 PM.", now); got.Sub(now) != 6*time.Hour+47*time.Minute {
			t.Errorf("retry at %v", got)
		}
	})
}

func TestAnswerIn(t *testing.T) {
	for message, want := range map[string]string{
		`{"a": 1}`: `{"a": 1}`,
		"Done.\n```json\n{\n  \"a\": {\"b\": 1}\n}\n```\n": "{\n  \"a\": {\"b\": 1}\n}",
		"Result: `{\"a\": 1}`":                             `{"a": 1}`,
		"{\"a\": 1}\n{\"a\": 2}":                           `{"a": 2}`,
		"{\"a\": 1}\nwould be untrue.":                     "",
		`I cannot say {"a": 1}`:                            "",
		"{\n\"cut\": \"short\",\n\"inner\": {\"a\": 1}":    "",
		`[{"a": 1}]`: "",
		"":           "",
	} {
		if got := string(answerIn(message)); got != want {
			t.Errorf("%q: got %q, want %q", message, got, want)
		}
	}
}

func TestMemoryStaysFlatUnderAFlood(t *testing.T) {
	event := `{"type":"item.completed","item":{"type":"agent_message","text":"` + strings.Repeat("x", 1<<20) + "\"}}\n"
	for name, tc := range map[string]struct {
		piece string
		times int
	}{"one line of 200 MB": {strings.Repeat("\x00\xff", 1<<19), 200}, "many events": {event, 40}} {
		t.Run(name, func(t *testing.T) {
			live := func() int64 {
				var stats runtime.MemStats
				runtime.GC()
				runtime.ReadMemStats(&stats)
				return int64(stats.HeapAlloc)
			}
			p, r := standIn(t, "codex", "")
			r.Transcript = io.Discard
			r.Launch = func(_ context.Context, spec process.Spec) process.Exit {
				before, piece := live(), []byte(tc.piece)
				for range tc.times {
					_, _ = spec.Stdout.Write(piece)
					_, _ = spec.Stderr.Write(piece)
				}
				if held := live() - before; held > 3*maxEvent {
					t.Errorf("%d bytes are held", held)
				}
				_, _ = io.WriteString(spec.Stdout, "\n"+captured(t, "codex/success"))
				return process.Exit{Ending: process.Exited}
			}
			wantFailure(t, p.Dispatch(t.Context(), r), "")
		})
	}
}

func FuzzParsers(f *testing.F) {
	names, _ := filepath.Glob("testdata/*/*.jsonl")
	for _, name := range names {
		f.Add([]byte(content(name)), uint8(0))
	}
	f.Fuzz(func(t *testing.T, stream []byte, code uint8) {
		for _, cli := range clis() {
			var log strings.Builder
			w := newWatch(cli, job{}, nil, transcript.NewWriter(&log))
			stdout := transcript.SplitLines(maxEvent, w.take)
			_, _ = io.MultiWriter(stdout, w.journal).Write(stream)
			stdout.Close()
			exit := process.Exit{Ending: process.Exited, Code: int(code)}
			w.parser.end(exit)

			if w.judge(exit, false) == nil && (code != 0 || !w.report.final) {
				t.Errorf("%s succeeded with exit %d", cli.name, code)
			}
			if usage := w.report.usage; bounded(usage) != usage {
				t.Errorf("%s used %+v", cli.name, usage)
			}
			if len(transcript.Read([]byte(log.String()))) != strings.Count(log.String(), "\n") {
				t.Errorf("%s wrote a broken transcript: %q", cli.name, log.String())
			}
			answerIn(w.report.last)
		}
	})
}
