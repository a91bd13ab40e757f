package reducer_test

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"chassis/domain"
	"chassis/domain/reducer"
	"chassis/domain/runlog"
	"chassis/domain/state"
)

// story is a closed run with a false report, an approval and a repair.
func story(t *testing.T) *world {
	w := atRepair(t)
	w.finish("repair", repaired(7).writing("src/a"))
	w.finish("repair", asksFor("docs/**"))
	w.answer(state.Approve)
	w.finish("repair", repaired(1).writing("docs/x").costing(0.5))
	w.finish("retest", exits(0))
	w.wantEnd("ok")
	return w
}

func replay(w *world, log []runlog.Sealed, evidence reducer.Evidence) (*reducer.Replay, error) {
	r := reducer.NewReplay(w.def, nil, evidence)
	for _, e := range log {
		stored, err := runlog.Open(e.Body, e.Hash)
		if err == nil {
			err = r.Next(stored)
		}
		if err != nil {
			return r, err
		}
	}
	return r, nil
}

// forged changes the first entry that holds a text, and hashes the chain afresh from there.
func forged(w *world, old, replacement string) []runlog.Sealed {
	log := slices.Clone(w.log)
	at := slices.IndexFunc(log, func(e runlog.Sealed) bool { return bytes.Contains(e.Body, []byte(old)) })
	if at < 0 {
		w.fail("no entry holds %s", old)
	}
	for i := at; i < len(log); i++ {
		log[i].Body = bytes.Replace(log[i].Body, []byte(old), []byte(replacement), 1)
		hash := domain.DigestOf(log[i].Body)
		old, replacement, log[i].Hash = string(log[i].Hash), string(hash), hash
	}
	return log
}

func TestInvariant2AChangedLogDoesNotReplay(t *testing.T) {
	w := story(t)
	logs := map[string][]runlog.Sealed{
		"a forged route":    forged(w, `"to":"repair"`, `"to":"retest"`),
		"a forged exit":     forged(w, `"exit":1`, `"exit":0`),
		"a forged answer":   forged(w, `"choice":"approve"`, `"choice":"deny"`),
		"a forged role":     forged(w, `"role":"approver"`, `"role":"viewer"`),
		"a forged terminal": forged(w, `"kind":"run_closed","stage":"","outcome":"ok"`, `"kind":"run_closed","stage":"","outcome":"bad"`),
		"a renamed verdict": forged(w, `"of":"evidence"`, `"of":"other"`),
		"an added field":    forged(w, `"kind":"routed"`, `"kind":"routed","note":1`),
		"an entry too many": append(slices.Clone(w.log), w.log[len(w.log)-1]),
	}
	for name, log := range logs {
		if _, err := replay(w, log, w.evidence); !domain.IsRefusal(err, domain.Broken) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	for i := range len(w.log) - 1 {
		swapped := slices.Clone(w.log)
		swapped[i], swapped[i+1] = swapped[i+1], swapped[i]
		for _, log := range [][]runlog.Sealed{swapped, slices.Delete(slices.Clone(w.log), i, i+1)} {
			if _, err := replay(w, log, nil); !domain.IsRefusal(err, domain.Broken) {
				t.Errorf("entry %d out of place: got %v", i+1, err)
			}
		}
	}
}

func TestInvariant2ATruncatedLogIsNotTheRun(t *testing.T) {
	w := story(t)
	for cut := range w.log {
		r, err := replay(w, w.log[:cut], nil)
		w.must(err)
		w.want("whole", r.Whole(), w.log[cut].Event != nil)
		if s := r.State(); s != nil && (s.Head == w.s.Head || s.Closed()) {
			t.Errorf("%d entries pass for the whole run", cut)
		}
	}
}

func TestInvariant2EvidenceMustSupportTheLoggedVerdicts(t *testing.T) {
	w := story(t)
	w.store[w.put(`["a"]`)] = reducer.NewDocument([]byte(`[1,2,3,4,5,6,7]`))
	_, err := replay(w, w.log, w.evidence)
	w.want("broken", domain.IsRefusal(err, domain.Broken), true)
	r, err := replay(w, w.log, nil)
	w.must(err)
	w.want("the state without evidence", w.json(r.State()), w.json(w.s))
}

func TestInvariant2AnyBytesInAnEventReplay(t *testing.T) {
	w := start(t, working)
	crash := fails(domain.Crashed)
	crash.report.Failure.Detail = "\xff\x00 <\u2028"
	w.finish("work", crash)
	done := says("done")
	done.report.Artifacts = map[string]domain.Digest{}
	w.finish("work", done)
	r, err := replay(w, w.log, w.evidence)
	w.must(err)
	w.want("the replayed state", w.json(r.State()), w.json(w.s))
}

func TestInvariant2WorkersTextStaysOutOfTheLog(t *testing.T) {
	w := start(t, working)
	w.finish("work", returns(`{"outcome":"PRIVATE: a token"}`))
	w.finish("work", returns(`{"outcome":"needs_scope","paths":["docs/**"],"reason":"PRIVATE"}`))
	w.answer(state.Deny)
	w.finish("work", returns(`{"outcome":"done","summary":"PRIVATE"}`))
	for _, e := range w.log {
		if bytes.Contains(e.Body, []byte("PRIVATE")) {
			t.Errorf("the log holds %s", e.Body)
		}
	}
}

func TestAForgedVerdictIsRefusedWithoutAPanic(t *testing.T) {
	w := start(t, listing("in: [a]", "ok", ""))
	_, err := replay(w, forged(w, `"key":"a"`, `"key":"a","after":["nowhere"]`), nil)
	w.want("broken", domain.IsRefusal(err, domain.Broken), true)
}

func TestReplayContinuesFromACheckpoint(t *testing.T) {
	w := atRepair(t)
	from, seen := w.s, len(w.log)
	w.finish("repair", says("cannot"))
	r := reducer.NewReplay(w.def, from, nil)
	for _, e := range w.log[seen:] {
		w.must(r.Next(e))
	}
	w.want("state", w.json(r.State()), w.json(w.s))
}

func TestTheSummarysJSON(t *testing.T) {
	w := atRepair(t)
	wantJSON := func(members string) {
		t.Helper()
		var got, want map[string]any
		w.must(json.Unmarshal([]byte(w.json(w.summary().Linked("https://host"))), &got))
		w.must(json.Unmarshal([]byte(members), &want))
		if asked, ok := got["escalation"].(map[string]any); ok {
			got["escalation"] = map[string]any{"id": asked["id"], "digest": asked["digest"], "url": asked["url"]}
		}
		for name, value := range want {
			member, present := got[name]
			w.want(name, []any{member, present}, []any{value, true})
		}
	}
	wantJSON(`{"status": "running", "waiting_on": null, "terminal": null, "escalation": null, "escalations": [], "dispatches": 0}`)
	w.finish("repair", asksFor("docs/**"))
	wantJSON(`{"id": "r1", "profile": "sample", "status": "waiting", "waiting_on": "human", "terminal": null,
		"stage": "repair", "commit": "` + string(w.s.Baseline) + `", "dispatches": 1,
		"gates": {"total": 3, "verified": 1, "unverified": 0, "not_applicable": 0},
		"decisions": {"total": 1, "auto": 1, "elevated": 0, "human": 0},
		"active": [{"stage": "repair", "phase": "asking"}],
		"escalation": {"id": "r1-f1", "digest": "` + string(w.question().Digest) + `", "url": "https://host/e/r1-f1"}}`)

	w = story(t)
	wantJSON(`{"status": "closed", "waiting_on": null, "terminal": "ok", "success": true, "stage": null, "active": [], "branch": "chassis/r1"}`)
	w.want("standing", strings.HasPrefix(w.summary().Standing(), "Done"), true)
}
