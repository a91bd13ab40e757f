package reducer_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"chassis/domain"
	"chassis/domain/profile"
	"chassis/domain/runlog"
	"chassis/domain/state"
)

// steerable is a queue of items written KEY, KEY<BEFORE or KEY@PATH, with a first stage and a last.
func steerable(items, options string) string {
	return `
inputs:
  goal: {default: first, changeable: {back_to: judge}}
  items: {type: list, default: [` + items + `], changeable: true}
  fixed: {default: 1}
stages:
  - {id: first, run: make, next: {passed: work, failed: bad}}
  - id: work
    for_each:
      in: inputs.items
      key: item.substring(0, 1)
      after: 'item.split("<").slice(1, size(item.split("<")))'
      paths: 'item.split("@").slice(1, size(item.split("@")))'
      ` + options + `
    agent: {prompt: Work., tools: [write]}
    next: {all: judge, some: judge, none: judge}
  - {id: judge, agent: {prompt: Judge.}, next: {met: last}}
  - {id: last, run: make, env: {GOAL: {expr: inputs.goal}}, next: {passed: ok, failed: bad}}`
}

func change(kind runlog.Kind, input, value string) runlog.Event {
	return runlog.Event{Kind: kind, By: "dana", Change: &runlog.Change{Input: input, Value: json.RawMessage(value)}}
}

func adding(items string) runlog.Event { return change(runlog.ItemsAdded, "items", items) }

func unblocking(list, key string) runlog.Event {
	return runlog.Event{Kind: runlog.ItemUnblocked, By: "dana", Note: "Try the other way.", Change: &runlog.Change{List: list, Key: key}}
}

func atQueue(t *testing.T, items, options string) *world {
	w := start(t, steerable(items, options))
	w.finish("first", exits(0))
	return w
}

func TestAnItemIsAddedBeforeDuringAndAfterItsList(t *testing.T) {
	w := start(t, steerable("a", ""))
	w.do(adding(`["b"]`))
	w.wantRefusal(adding(`["b"]`), domain.Invalid)
	w.finish("first", exits(0))
	w.do(adding(`["c<b"]`))
	for _, key := range []string{"a", "b", "c"} {
		w.wantAt("work[" + key + "]")
		w.finish("work["+key+"]", says("done").writing(key))
	}
	late := w.finished(w.launch("judge"), says("met"))
	w.do(adding(`["d"]`))
	w.wantRefusal(late, domain.Stale)
	w.finish("work[d]", says("done").writing("d"))
	w.finish("judge", says("met"))
	w.do(adding(`["e"]`))
	w.want("the verdict from before", w.s.Track(state.Root).Records["judge"], (*state.Record)(nil))
	w.finish("work[e]", says("done"))
	w.finish("judge", says("met"))
	w.finish("last", exits(0))
	w.wantRefusal(adding(`["f"]`), domain.RunClosed)
	w.wantEnd("ok")
	w.wantFiles("a", "b", "c", "d")
}

func TestAChangedInputVoidsWhatWasJudgedUnderTheOld(t *testing.T) {
	w := atQueue(t, "a", "")
	running := w.launch("work[a]")
	w.do(change(runlog.InputChanged, "goal", `"second"`))
	w.want("the work under way", w.work("work[a]").ID, running.ID)
	w.finish("work[a]", says("done"))
	late := w.finished(w.launch("judge"), says("met"))
	w.do(change(runlog.InputChanged, "goal", `"third"`))
	w.wantRefusal(late, domain.Stale)
	w.finish("judge", says("met"))
	w.do(change(runlog.InputChanged, "goal", `"fourth"`))
	w.finish("judge", says("met"))
	w.want("what the last stage gets", string(w.store[w.work("last").Values].Content), `{"command":"make","env":{"GOAL":"fourth"}}`)
}

func TestUnblockingFreesOnlyWhatNothingElseBlocks(t *testing.T) {
	w := atQueue(t, "a, b, c<a, d<c, e<a<b", "")
	w.finish("work[a]", says("failed").writing("half"))
	w.wantRefusal(unblocking("work", "b"), domain.Conflict)
	w.finish("work[b]", says("failed"))
	w.wantRefusal(unblocking("work", "c"), domain.Conflict)
	w.do(unblocking("work", "a"))
	w.want("told", w.told("work[a]"), "evidence")
	w.want("notes", w.s.Track(state.ItemTrack(state.Root, "work", "a")).Item.Notes, []state.Note{{By: "dana", Text: "Try the other way."}})
	for _, key := range []string{"a", "c", "d"} {
		w.finish("work["+key+"]", says("done").writing(key))
	}
	w.wantAt("judge")
	w.wantFiles("a", "c", "d")
	w.want("failed", w.s.Track(state.Root).Records["work"].List.Failed, 2)
}

func TestAChangeIsRefused(t *testing.T) {
	w, nobody := atQueue(t, "a", ""), adding(`["z"]`)
	nobody.By = ""
	for _, tc := range []struct {
		ev   runlog.Event
		code domain.Code
	}{
		{nobody, domain.Invalid},
		{runlog.Event{Kind: runlog.ItemsAdded, By: "dana"}, domain.Invalid},
		{adding(`[]`), domain.Invalid},
		{adding(`["a"]`), domain.Invalid},
		{adding(`["b<z"]`), domain.Invalid},
		{adding(`["b<c", "c<b"]`), domain.Invalid},
		{adding(`["` + strings.Repeat("x", 300_000) + `"]`), domain.TooLarge},
		{change(runlog.ItemsAdded, "goal", `["x"]`), domain.Invalid},
		{change(runlog.InputChanged, "items", `["x"]`), domain.Invalid},
		{change(runlog.InputChanged, "fixed", `2`), domain.Invalid},
		{change(runlog.InputChanged, "goal", `2`), domain.Invalid},
		{change(runlog.InputChanged, "goal", `"first"`), domain.Stale},
		{change(runlog.InputChanged, "other", `2`), domain.NotFound},
		{unblocking("work", "z"), domain.NotFound},
		{unblocking("judge", "a"), domain.NotFound},
	} {
		w.wantRefusal(tc.ev, tc.code)
	}
}

func TestAChangedInputNeverShapesAuthority(t *testing.T) {
	w := start(t, `
inputs: {paths: {default: src/**, changeable: true}}
authority: {write: {expr: 'has(stages.look) ? [inputs.paths] : []'}}
stages:
  - {id: look, run: make, next: {passed: work, failed: bad}}
  - {id: work, agent: {prompt: Work., tools: [write]}, next: {done: ok}}`)
	w.wantRefusal(change(runlog.InputChanged, "paths", `"**"`), domain.Conflict)
	w.finish("look", exits(0))
	w.do(change(runlog.InputChanged, "paths", `"**"`))
	w.want("authority", w.s.Authority.Write, []string{"src/**"})
}

func TestOnlyAListOverAChangeableInputIsReturnedTo(t *testing.T) {
	w := start(t, strings.Replace(steerable("a", ""), ", changeable: true", "", 1))
	w.finish("first", exits(0))
	w.finish("work[a]", says("failed"))
	w.wantRefusal(unblocking("work", "a"), domain.Conflict)
}

func TestItemsWhosePathsOverlapTakeTurnsInOrder(t *testing.T) {
	w := atQueue(t, `a@src/x, "b@src/*.go", c@src/y, d@src2, e`, "parallel: 5")
	w.wantAt("work[a] work[d] work[e]")
	w.finish("work[a]", says("done"))
	w.wantAt("work[d] work[e] work[b]")
	w.finish("work[b]", says("failed"))
	w.wantAt("work[d] work[e] work[c]")
}

func TestAListThatHaltsStartsNothingAfterAFailure(t *testing.T) {
	w := atQueue(t, "a, b, c", "parallel: 2\n      halt_on_failure: true")
	w.finish("work[a]", says("failed"))
	w.wantAt("work[b]")
	w.finish("work[b]", says("done"))
	w.want("outcome", w.s.Track(state.Root).Records["work"].Outcome, "some")
	w.do(unblocking("work", "a"))
	w.wantAt("work[a] work[c]")
}

var literalList = regexp.MustCompile(`in: \[[abc, ]*\]`)

// steerableProfile turns a top-level list of a random profile into one over a changeable input.
func steerableProfile(d dice) string {
	for {
		yaml, _ := randomProfile(d)
		for _, at := range literalList.FindAllStringIndex(yaml, -1) {
			text := fmt.Sprintf("inputs: {goal: {default: 0, changeable: {back_to: s%d}}, items: {type: list, default: %s, changeable: true}}\n%sin: inputs.items%s%s%s",
				d.IntN(3), yaml[at[0]+4:at[1]], yaml[:at[0]],
				d.maybe(30, ", halt_on_failure: true"), d.maybe(40, `, paths: '[item < "c" ? "src" : item]'`), yaml[at[1]:])
			if _, _, err := profile.Load("profile.yaml", []byte(header+text), nil); err == nil {
				return text
			}
		}
	}
}

func (sim *simulation) steer(added int) {
	ev := pick(sim.dice, adding(fmt.Sprintf(`["k%d"]`, added)), adding(`["a"]`), change(runlog.InputChanged, "goal", fmt.Sprint(sim.IntN(3))))
	for _, track := range sim.s.Tracks.All() {
		if item := track.Item; item.Status == state.ItemFailed && sim.chance(60) {
			ev = unblocking(item.List, item.Key)
		}
	}
	_ = sim.try(ev)
}

// wantEveryItemListed checks that the list under way holds each item of its input, and no two active on one path.
func (sim *simulation) wantEveryItemListed() {
	in, _ := sim.def.Profile.Input("items")
	items, err := sim.def.Input(sim.s, "items", sim.evidence)
	sim.must(err)
	for _, v := range sim.s.Visits {
		if v.Stage != in.Changeable.List || v.Phase != state.Listing || v.Track != state.Root {
			continue
		}
		keys, taken := []any{}, []string{}
		for _, id := range v.List.Items {
			item := sim.s.Track(id).Item
			if keys = append(keys, item.Key); item.Status == state.ItemActive {
				taken = append(taken, item.Paths...)
			}
		}
		sim.want("the list's items", keys, items)
		sim.want("paths with one active item", len(slices.Compact(slices.Sorted(slices.Values(taken)))), len(taken))
	}
}

func TestRandomSteeredRunsKeepEveryInvariant(t *testing.T) {
	reached := map[string]int{}
	rapid.Check(t, func(t *rapid.T) {
		d := newDice(rapid.Uint64().Draw(t, "seed"), rapid.Uint64().Draw(t, "stream"))
		if !d.chance(25) {
			return // a quarter as many runs reach all that is new here
		}
		yaml := steerableProfile(d)
		t.Log(yaml)
		sim := &simulation{world: prepare(t), dice: d, faults: pick(d, 15, 40)}
		sim.apply(sim.freeze(yaml, defaultConfig, nil))
		for n := 0; n < 80 && !sim.s.Closed(); n++ {
			if sim.chance(8) {
				sim.steer(n)
			} else {
				sim.move()
			}
			sim.wantEveryItemListed()
		}
		sim.calm()
		sim.tally(reached)
	})
	for _, kind := range []runlog.Kind{runlog.InputChanged, runlog.ItemsAdded, runlog.ItemUnblocked, runlog.StageReopened, runlog.ItemQueued} {
		if t.Log(reached[string(kind)], kind); reached[string(kind)] == 0 {
			t.Errorf("no random run reached %s", kind)
		}
	}
}
