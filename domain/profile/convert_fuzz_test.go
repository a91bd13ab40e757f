package profile

import (
	"encoding/json"
	"testing"

	"chassis/domain"
	"chassis/domain/expr"
)

// An input is frozen as JSON, so whatever its text is read as must survive that.
func FuzzInputText(f *testing.F) {
	for _, seed := range []string{"src/**, *.{go,md}", "- a\n- b: 1", `{"tasks": [{"id": 1}]}`, "{\"a\": 1}\n{\"a\": 2}", " 1.5e3 ", "yes", "[1,", "\xff\xfe1\x00"} {
		f.Add(seed, false)
		f.Add(seed, true)
	}
	f.Fuzz(func(t *testing.T, text string, fromFile bool) {
		for _, kind := range []InputType{String, Integer, Number, Boolean, List, Object} {
			value, err := Input{Name: "tasks", Type: kind}.convert(Given{Text: text, FromFile: fromFile})
			if err != nil {
				if said := err.Error(); said != domain.OneLine(said) || len(said) > 1000 {
					t.Fatalf("unhelpful error %q", said)
				}
				continue
			}
			frozen, err := json.Marshal(value)
			if err == nil {
				_, err = expr.DecodeJSON(frozen)
			}
			if err != nil {
				t.Fatalf("as %v, it cannot be frozen and read again: %v", kind, err)
			}
		}
	})
}
