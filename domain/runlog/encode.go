package runlog

import (
	"cmp"
	"encoding/json"
	"strconv"
	"time"
)

// encode returns the bytes that json.Marshal gives for an entry, without its reflection.
// Every entry is encoded when it is written, and again whenever it is replayed.
func (e *Entry) encode() ([]byte, error) {
	w := encoder{out: strconv.AppendInt(append(make([]byte, 0, 320), `{"seq":`...), e.Seq, 10)}
	w.text("prev", string(e.Prev))
	w.time("at", e.At)
	w.text("kind", string(e.Kind))
	w.text("stage", e.Stage)
	w.anyText("item", e.Item)
	w.anyNumber("work", e.Work)
	w.anyText("work_kind", string(e.WorkKind))
	w.anyText("role", e.Role)
	w.anyNumber("attempt", e.Attempt)
	w.anyText("fork", e.Fork)
	w.anyText("fork_name", e.ForkName)
	w.anyText("digest", string(e.Digest))
	w.anyText("outcome", e.Outcome)
	w.anyText("status", string(e.Status))
	w.anyText("to", e.To)
	w.anyText("decided_by", string(e.DecidedBy))
	w.anyText("person", e.Person)
	w.anyText("commit", string(e.Commit))
	anyList(&w, "paths", e.Paths)
	if !e.Until.IsZero() {
		w.time("until", e.Until)
	}
	anyList(&w, "reasons", e.Reasons)
	if e.Event != nil {
		w.value("event", e.Event)
	}
	anyList(&w, "verdicts", e.Verdicts)
	return append(w.out, '}'), w.err
}

// encoder adds members to an object that has one already. What begins with "any" leaves an empty value out.
type encoder struct {
	out []byte
	err error
}

func (w *encoder) key(name string) { w.out = append(append(append(w.out, `,"`...), name...), `":`...) }

func (w *encoder) value(name string, value any) {
	content, err := json.Marshal(value)
	w.key(name)
	w.out, w.err = append(w.out, content...), cmp.Or(w.err, err)
}

// text leaves all escaping to encoding/json.
func (w *encoder) text(name, text string) {
	for i := range len(text) {
		if c := text[i]; c < ' ' || c > '~' || c == '"' || c == '\\' || c == '<' || c == '>' || c == '&' {
			w.value(name, text)
			return
		}
	}
	w.key(name)
	w.out = append(append(append(w.out, '"'), text...), '"')
}

func (w *encoder) time(name string, at time.Time) {
	w.key(name)
	out, err := at.AppendText(append(w.out, '"'))
	out = append(out, '"')
	w.out, w.err = out, cmp.Or(w.err, err)
}

func (w *encoder) anyText(name, text string) {
	if text != "" {
		w.text(name, text)
	}
}

func (w *encoder) anyNumber(name string, n int) {
	if n != 0 {
		w.key(name)
		w.out = strconv.AppendInt(w.out, int64(n), 10)
	}
}

func anyList[T any](w *encoder, name string, list []T) {
	if len(list) > 0 {
		w.value(name, list)
	}
}
