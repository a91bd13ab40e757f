package reducer

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"chassis/domain"
	"chassis/domain/expr"
	"chassis/domain/runlog"
)

// Evidence looks content up by its digest. A digest has only one content, so
// reading through it keeps the reducer a function of its arguments.
type Evidence func(domain.Digest) (*Document, error)

// Document is a piece of evidence, parsed.
type Document struct {
	Content []byte
	// Value is the content as JSON, unless NotJSON says why it is not.
	Value   any
	NotJSON error
}

// NewDocument parses content.
func NewDocument(content []byte) *Document {
	value, err := expr.DecodeJSON(content)
	return &Document{Content: content, Value: value, NotJSON: err}
}

const (
	// The memory that a parsed JSON object takes, and any other value, roughly.
	objectWeight, valueWeight = 320, 32
	// heaviestValue follows from the limit on the values that work may leave. Marks beyond it are inside text.
	heaviestValue = 16 << 20
)

// Weight estimates the bytes of memory that the document takes.
func (d *Document) Weight() int {
	if d.NotJSON != nil {
		return len(d.Content)
	}
	parsed := objectWeight*bytes.Count(d.Content, []byte("{")) + valueWeight*bytes.Count(d.Content, []byte(","))
	return len(d.Content) + min(parsed, heaviestValue)
}

// Field returns a text member of a JSON object, or "".
func (d *Document) Field(name string) string {
	object, _ := d.Value.(map[string]any)
	text, _ := object[name].(string)
	return text
}

// document may be called only while finding a verdict. Evidence that cannot be
// had fails the whole step: it says nothing about the worker.
func (t *step) document(digest domain.Digest) *Document {
	doc, err := t.evidence(digest)
	if err != nil {
		t.abort(err)
		return &Document{NotJSON: err}
	}
	return doc
}

// keep adds derived evidence to the step.
func (t *step) keep(value any) domain.Digest {
	blob := domain.NewBlob(t.encode(value))
	t.blobs = append(t.blobs, blob)
	return blob.Digest
}

func (t *step) encode(value any) []byte {
	content, err := json.Marshal(value)
	if err != nil {
		t.abort(fmt.Errorf("encode: %w", err))
	}
	return content
}

func (t *step) digest(parts ...any) domain.Digest { return domain.DigestOf(t.encode(parts)) }

const maxReasons = 20

// verdict is the only way in which the reducer learns anything from evidence or
// expressions. What it finds goes into the log, and a replay takes it from
// there, so the state never depends on anything that the log lacks.
func verdict[T any](t *step, of string, find func() (T, []runlog.Reason)) (T, []runlog.Reason) {
	var v runlog.Verdict
	if t.evidence != nil {
		value, reasons := find()
		if more := len(reasons) - maxReasons; more > 0 {
			reasons = append(reasons[:maxReasons:maxReasons], runlog.Because(runlog.MoreReasons, fmt.Sprint(more), ""))
		}
		v = runlog.Verdict{Of: of, Value: t.encode(value), Reasons: reasons}
	}
	if t.replaying {
		v = t.recordedVerdict(of, v)
	}
	t.verdicts = append(t.verdicts, v)
	var value T
	if err := json.Unmarshal(v.Value, &value); err != nil {
		t.abort(domain.Refuse(domain.Broken, "The verdict on %s is not readable.", of))
	}
	return value, v.Reasons
}

// recordedVerdict takes the next verdict from the log. When it was also found
// afresh, the two must agree in all but wording, which libraries may change.
func (t *step) recordedVerdict(of string, found runlog.Verdict) runlog.Verdict {
	i := len(t.verdicts)
	if i >= len(t.recorded) || t.recorded[i].Of != of {
		t.abort(domain.Refuse(domain.Broken, "The verdict on %s is missing.", of))
		return found
	}
	logged := t.recorded[i]
	sameCause := func(a, b runlog.Reason) bool { return a.Cause == b.Cause && a.Check == b.Check }
	if t.evidence != nil && (!bytes.Equal(found.Value, logged.Value) || !slices.EqualFunc(found.Reasons, logged.Reasons, sameCause)) {
		t.abort(domain.Refuse(domain.Broken, "The evidence does not support the logged verdict on %s.", of))
	}
	return logged
}

func because(cause runlog.Cause, subject, detail string) []runlog.Reason {
	return []runlog.Reason{runlog.Because(cause, subject, detail)}
}

func notEvaluable(what string, err error) []runlog.Reason {
	return because(runlog.NotEvaluable, what, err.Error())
}
