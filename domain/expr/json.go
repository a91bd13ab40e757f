package expr

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"

	"chassis/domain"
	"chassis/domain/document"
)

// MaxJSONDepth is how deeply a JSON value may nest.
const MaxJSONDepth = 64

var errTooDeep = fmt.Errorf("values nest more than %d deep", MaxJSONDepth)

// DecodeJSON reads exactly one JSON value. Whole numbers become int64. An error
// is one line, which starts with the number of the line at fault.
func DecodeJSON(content []byte) (any, error) {
	text, err := document.Text(content)
	if err != nil {
		return nil, err
	}
	at := func(offset int64, cause string) error {
		line := 1 + strings.Count(text[:max(0, min(int(offset)-1, len(text)))], "\n")
		return &document.TextError{Line: line, Cause: domain.OneLine(cause)}
	}
	if strings.TrimSpace(text) == "" {
		return nil, at(0, "there is no JSON value")
	}
	// Only a scan of the whole text reports where a syntax error is.
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(text), new(ignored))); ok {
		switch cause := syntax.Error(); {
		case strings.HasSuffix(cause, "exceeded max depth"):
			return nil, at(syntax.Offset, errTooDeep.Error())
		case strings.HasSuffix(cause, "after top-level value"):
			return nil, at(syntax.Offset, "more data follows the JSON value")
		default:
			return nil, at(syntax.Offset, cause)
		}
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	value, err := decodeValue(decoder, 0)
	if err != nil {
		return nil, at(decoder.InputOffset(), err.Error())
	}
	return value, nil
}

type ignored struct{}

func (*ignored) UnmarshalJSON([]byte) error { return nil }

func decodeValue(decoder *json.Decoder, depth int) (any, error) {
	token, err := decoder.Token()
	if err != nil {
		return nil, err
	}
	switch token := token.(type) {
	case json.Number:
		return decodeNumber(token)
	case json.Delim:
		if depth == MaxJSONDepth {
			return nil, errTooDeep
		}
		if token == '[' {
			return decodeList(decoder, depth+1)
		}
		return decodeObject(decoder, depth+1)
	}
	return token, nil
}

func decodeList(decoder *json.Decoder, depth int) (any, error) {
	list := []any{}
	for decoder.More() {
		item, err := decodeValue(decoder, depth)
		if err != nil {
			return nil, err
		}
		list = append(list, item)
	}
	_, err := decoder.Token()
	return list, err
}

func decodeObject(decoder *json.Decoder, depth int) (any, error) {
	object := map[string]any{}
	for decoder.More() {
		token, err := decoder.Token()
		if err != nil {
			return nil, err
		}
		key, _ := token.(string)
		if _, repeated := object[key]; repeated {
			return nil, fmt.Errorf("the key %s appears twice", document.Quote(key))
		}
		if object[key], err = decodeValue(decoder, depth); err != nil {
			return nil, err
		}
	}
	_, err := decoder.Token()
	return object, err
}

func decodeNumber(number json.Number) (any, error) {
	if whole, err := number.Int64(); err == nil {
		return whole, nil
	}
	value, err := number.Float64()
	if err != nil {
		return nil, fmt.Errorf("the number %s is too large", domain.Clip(number.String(), 30))
	}
	if value == math.Trunc(value) && math.Abs(value) <= 1<<53 {
		return int64(value), nil
	}
	return value, nil
}
