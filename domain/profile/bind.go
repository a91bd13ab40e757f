package profile

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"chassis/domain"
	"chassis/domain/document"
	"chassis/domain/expr"
)

// The limits on a run's inputs.
const (
	MaxInputBytes  = 1 << 20
	maxInputsBytes = 4 << 20
)

// Given is an input as it was supplied.
type Given struct {
	// Text is from the command line, or holds a file's bytes when FromFile is set.
	Text     string
	FromFile bool
	// File is that file's name, for messages. It may be empty.
	File string
	// Value stands in place of Text when Typed is set. It is a JSON value.
	Value any
	Typed bool
}

// BindInputs returns a plain JSON value for every input, taking defaults from
// config where none is given. Its error is one *domain.Refusal that names each fault.
func (p *Profile) BindInputs(given map[string]Given, config map[string]any) (map[string]any, error) {
	var names, reasons, remedies []string
	refuse := func(refusal *domain.Refusal) {
		reasons = append(reasons, refusal.Reason)
		if !slices.Contains(remedies, refusal.Remedy) {
			remedies = append(remedies, refusal.Remedy)
		}
	}
	bound, total := map[string]any{}, 0
	for _, input := range p.Inputs {
		names = append(names, input.Name)
		value, size, refusal := input.bind(given, config, nil)
		if bound[input.Name], total = value, total+size; refusal != nil {
			refuse(refusal)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if !slices.Contains(names, name) && len(reasons) < 20 {
			refuse(invalid("The profile %s has no input %s.", p.Name, document.Quote(name)).Then("%s", document.Suggest(name, names)))
		}
	}
	if total > maxInputsBytes {
		refuse(invalid("The inputs are larger than %d MiB together.", maxInputsBytes>>20).Then(passAPath))
	}
	if reasons != nil {
		return nil, invalid("%s", strings.Join(reasons, " ")).Then("%s", domain.OneLine(strings.Join(remedies, " ")))
	}
	return bound, nil
}

const passAPath = "Commit large data to the repository, and pass its path."

var errTooLarge = fmt.Errorf("it is larger than %d MiB", MaxInputBytes>>20)

func (in Input) bind(all map[string]Given, config map[string]any, earlier any) (value any, size int, refusal *domain.Refusal) {
	given, supplied := all[in.Name]
	subject := "The input " + in.Name
	var err error
	switch {
	case !supplied && in.Default == nil:
		about := ""
		if in.Description != "" {
			about = " (" + domain.OneLine(domain.Clip(strings.TrimRight(in.Description, ". \n"), 200)) + ")"
		}
		return nil, 0, invalid("%s%s is required.", subject, about).Then("Pass --input %s=VALUE or --input %s=@FILE.", in.Name, in.Name)
	case !supplied:
		subject = "The default of the input " + in.Name
		value, err = in.Default.Eval(expr.Vars{Config: config})
	case given.Typed:
		value = given.Value
	case in.Type != Tasks:
		value, err = in.convert(given)
	}
	if err == nil && in.Type == Tasks {
		given.Value, given.Typed = value, given.Typed || !supplied
		value, err = in.readTasks(given, earlier)
		if problems, ok := errors.AsType[Problems](err); ok {
			return nil, 0, in.refuseTasks(problems, !given.Typed)
		}
	}
	if err == nil {
		value, size, err = normalise(value)
	}
	switch text, _ := value.(string); {
	case errors.Is(err, errTooLarge):
		return nil, 0, invalid("%s cannot be used: %v.", subject, err).Then(passAPath)
	case err != nil:
		return nil, 0, invalid("%s cannot be read: %v.", subject, err).Then("Give %s %s.", in.Name, in.Type.advice())
	case typeOf(value)&in.Type.values() == 0:
		return nil, 0, invalid("%s is %s, and its type is %s.", subject, typeOf(value).Names()[0], in.Type).Then("Give %s %s.", in.Name, in.Type.advice())
	case in.Changeable != nil && in.Default == nil && in.Type == String && strings.TrimSpace(text) == "":
		return nil, 0, invalid("%s is empty.", subject).Then("Give it some text.")
	case in.Enum != nil && !slices.Contains(in.Enum, text):
		return nil, 0, invalid("%s cannot be %s.", subject, document.Quote(text)).Then("%s", document.Suggest(text, in.Enum))
	}
	return value, size, nil
}

func (t InputType) advice() string {
	return map[InputType]string{
		String: "UTF-8 text", Integer: "a whole number, such as 3", Number: "a number, such as 2.5", Boolean: "true or false",
		List: "a list in JSON, JSON Lines or YAML, or words with commas between them", Object: "an object in JSON or YAML",
		Tasks: "a list of tasks in JSON, JSON Lines or YAML",
	}[t]
}

// normalise returns the value as it will read back from JSON, and its size.
func normalise(value any) (plain any, size int, err error) {
	if err := checkTexts(value, 0); err != nil {
		return nil, 0, err
	}
	if text, ok := value.(string); ok && len(text) <= MaxInputBytes {
		return text, len(text), nil
	}
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return nil, 0, errors.New("it is not a JSON value")
	}
	if encoded.Len() > MaxInputBytes {
		return nil, 0, errTooLarge
	}
	plain, err = expr.DecodeJSON([]byte(encoded.String()))
	return plain, encoded.Len(), err
}

func checkTexts(value any, depth int) error {
	var parts []any
	switch value := value.(type) {
	case string:
		return document.CheckText(value)
	case []any:
		parts = value
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			parts = append(parts, key, value[key])
		}
	}
	if depth > expr.MaxJSONDepth {
		return fmt.Errorf("values nest more than %d deep", expr.MaxJSONDepth)
	}
	for _, part := range parts {
		if err := checkTexts(part, depth+1); err != nil {
			return err
		}
	}
	return nil
}
