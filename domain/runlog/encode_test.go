package runlog_test

import (
	"encoding/json"
	"reflect"
	"testing"
	"time"

	"pgregory.net/rapid"

	"chassis/domain/runlog"
)

// The members are filled by reflection, so a new one that Seal does not write fails here.
func TestSealWritesWhatEncodingJSONDoes(t *testing.T) {
	texts := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"plain", `"`, `\`, "<", ">", "&", "\x7f", "\x1f", "\xff", "\u2028"}))
	rapid.Check(t, func(t *rapid.T) {
		var e runlog.Entry
		for field, value := range reflect.ValueOf(&e).Elem().Fields() {
			if rapid.Bool().Draw(t, field.Name+" is empty") {
				continue
			}
			switch {
			case field.Type == reflect.TypeFor[time.Time]():
				value.Set(reflect.ValueOf(time.Unix(0, rapid.Int64().Draw(t, field.Name)).UTC()))
			case value.Kind() == reflect.String:
				value.SetString(texts.Draw(t, field.Name))
			case value.CanInt():
				value.SetInt(int64(rapid.Int32().Draw(t, field.Name)))
			case value.Kind() == reflect.Slice:
				n := rapid.IntRange(0, 2).Draw(t, field.Name)
				value.Set(reflect.MakeSlice(field.Type, n, n))
			case value.Kind() == reflect.Pointer:
				value.Set(reflect.New(field.Type.Elem()))
			default:
				t.Fatalf("this test cannot fill %s", field.Name)
			}
		}
		want, wantErr := json.Marshal(e)
		sealed, err := runlog.Seal(e)
		if err != nil || wantErr != nil || string(sealed.Body) != string(want) {
			t.Fatalf("got %s (%v), want %s (%v)", sealed.Body, err, want, wantErr)
		}
	})
	if _, err := runlog.Seal(runlog.Entry{At: time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC)}); err == nil {
		t.Error("a time that JSON cannot hold was sealed")
	}
}
