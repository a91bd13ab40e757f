package profile

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"chassis/domain/document"
	"chassis/domain/expr"
)

// convert reads an input's text by its declared type.
func (in Input) convert(given Given) (any, error) {
	if len(given.Text) > MaxInputBytes {
		return nil, errTooLarge
	}
	text, err := given.Text, error(nil)
	if given.FromFile {
		text, err = document.Text([]byte(text))
	} else {
		err = document.CheckText(text)
	}
	if err != nil {
		return nil, err
	}
	trimmed := strings.TrimSpace(text)
	switch in.Type {
	case Integer, Number:
		if value, err := expr.DecodeJSON([]byte(trimmed)); err == nil && typeOf(value)&expr.Number != 0 {
			return value, nil
		}
		return nil, fmt.Errorf("%s is not a number", document.Quote(trimmed))
	case Boolean:
		if value, ok := document.ParseBool(trimmed); ok || trimmed == "0" || trimmed == "1" {
			return value || trimmed == "1", nil
		}
		return nil, fmt.Errorf("%s is neither true nor false", document.Quote(trimmed))
	case List:
		return in.convertList(text, given.FromFile)
	case Object:
		return structured(text)
	}
	if in.Enum != nil && given.FromFile {
		return trimmed, nil
	}
	return text, nil
}

var (
	// Text that starts as JSON is held to JSON's rules: YAML would misread some of its mistakes.
	startsAsJSON = regexp.MustCompile(`^\s*(//|/\*|(\[[\s\[]*\{?|\{)\s*")`)
	hasStructure = regexp.MustCompile(`\n|^\[|^- |^#|^\{\}$|: |^\{\s*"`)
)

func (in Input) convertList(text string, fromFile bool) (any, error) {
	trimmed := strings.TrimSpace(text)
	if trimmed == "" && fromFile {
		return nil, errors.New("the file is empty (an empty list is [])")
	}
	if !hasStructure.MatchString(trimmed) {
		return splitCommas(trimmed), nil
	}
	value, err := structured(text)
	object, isObject := value.(map[string]any)
	if list, ok := object[in.Name].([]any); ok {
		return list, nil
	}
	if err == nil && !isObject && typeOf(value) != expr.String {
		return value, nil
	}
	// The text is JSON Lines if its first line is a value.
	first, _, _ := strings.Cut(trimmed, "\n")
	if _, notLines := expr.DecodeJSON([]byte(first)); notLines == nil {
		return jsonLines(text)
	}
	return value, err
}

func structured(text string) (any, error) {
	if value, err := expr.DecodeJSON([]byte(text)); err == nil || startsAsJSON.MatchString(text) {
		return value, err
	}
	var reader document.Reader
	root := reader.YAML("", []byte(text))
	if problems, ok := errors.AsType[Problems](reader.Err()); ok {
		cause := strings.TrimSuffix(problems[0].Message, ".")
		if !strings.HasPrefix(cause, "YAML") {
			cause = strings.ToLower(cause[:1]) + cause[1:]
		}
		return nil, &document.TextError{Line: problems[0].Line, Cause: cause}
	}
	return root.JSON(), nil
}

func jsonLines(text string) (any, error) {
	list := []any{}
	for i, line := range strings.Split(text, "\n") {
		if strings.TrimSpace(line) == "" {
			continue
		}
		value, err := expr.DecodeJSON([]byte(line))
		if bad, ok := errors.AsType[*document.TextError](err); ok {
			return nil, &document.TextError{Line: i + 1, Cause: bad.Cause}
		}
		list = append(list, value)
	}
	return list, nil
}

// splitCommas splits a line at the commas that are not inside braces, so *.{go,md} stays whole.
func splitCommas(line string) []any {
	list, depth, start := []any{}, 0, 0
	for i := 0; i <= len(line); i++ {
		switch {
		case i == len(line) || line[i] == ',' && depth == 0:
			if item := strings.TrimSpace(line[start:i]); item != "" {
				list = append(list, item)
			}
			start = i + 1
		case line[i] == '{':
			depth++
		case line[i] == '}' && depth > 0:
			depth--
		}
	}
	return list
}
