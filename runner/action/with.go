package action

import (
	"encoding/json"
	"errors"
	"slices"

	"chassis/domain"
)

// argument reads one key of With as a T, or returns nil when it is absent.
// Going through JSON makes YAML's, CEL's and JSON's numbers and lists alike.
func argument[T any](request Request, key, kind string) (*T, error) {
	raw, given := request.With[key]
	if !given {
		return nil, nil
	}
	var value *T
	encoded, err := json.Marshal(raw)
	if err != nil || json.Unmarshal(encoded, &value) != nil || value == nil {
		return nil, domain.Refuse(domain.Invalid, "with.%s must be %s, not %s.", key, kind, domain.Clip(string(encoded), 80)).
			Then("Correct it in the profile.")
	}
	return value, nil
}

// required is argument for a key that must be there.
func required[T any](request Request, key, kind string) (value T, err error) {
	found, err := argument[T](request, key, kind)
	if err != nil {
		return value, err
	}
	if found == nil {
		return value, domain.Refuse(domain.Invalid, "with.%s is missing.", key).Then("Give it %s.", kind)
	}
	return *found, nil
}

const textsKind = "a string or a list of strings"

// texts is a list of strings that may be written as one string.
type texts []string

func (t *texts) UnmarshalJSON(encoded []byte) error {
	var one string
	if json.Unmarshal(encoded, &one) == nil {
		*t = texts{one}
		return nil
	}
	var list []*string
	if err := json.Unmarshal(encoded, &list); err != nil {
		return err
	}
	if slices.Contains(list, nil) {
		return errors.New("null in a list of strings")
	}
	for _, text := range list {
		*t = append(*t, *text)
	}
	return nil
}
