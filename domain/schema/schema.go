// Package schema checks JSON values against a JSON Schema that stands alone.
package schema

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"chassis/domain"
)

const (
	location         = "chassis:///schema.json"
	maxSentences     = 20
	maxSentenceBytes = 300
)

// Schema is a compiled JSON Schema. It is safe for concurrent use.
type Schema struct {
	document any
	compiled *jsonschema.Schema
}

type noLoader struct{}

func (noLoader) Load(string) (any, error) { return nil, errors.ErrUnsupported }

// Compile reads a schema, by default of draft 2020-12. A $ref may point only into the document itself.
func Compile(document any) (*Schema, error) {
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(jsonschema.Draft2020)
	compiler.UseLoader(noLoader{})
	if err := compiler.AddResource(location, document); err != nil {
		return nil, explain(err)
	}
	compiled, err := compiler.Compile(location)
	if err != nil {
		return nil, explain(err)
	}
	return &Schema{document: document, compiled: compiled}, nil
}

func explain(err error) error {
	if load, ok := errors.AsType[*jsonschema.LoadURLError](err); ok {
		return fmt.Errorf("it refers to %s, and may refer only to its own parts", short(strings.TrimPrefix(load.URL, "chassis:///")))
	}
	if invalid, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		if causes := sentences(invalid.Err); len(causes) > 0 {
			return errors.New(strings.TrimSuffix(causes[0], "."))
		}
	}
	return errors.New(short(strings.ReplaceAll(err.Error(), location, "")))
}

// Document returns the schema as it was given. The caller must not change it.
func (s *Schema) Document() any { return s.document }

// Check returns a sorted and bounded list of the ways in which value does not fit.
func (s *Schema) Check(value any) []string {
	err := s.compiled.Validate(value)
	if err == nil {
		return nil
	}
	found := sentences(err)
	if extra := len(found) - maxSentences; extra > 0 {
		found = append(found[:maxSentences], fmt.Sprintf("And %d more.", extra))
	}
	return found
}

func sentences(err error) []string {
	root, ok := errors.AsType[*jsonschema.ValidationError](err)
	if !ok {
		return []string{short(err.Error())}
	}
	printer := message.NewPrinter(language.English)
	var found []string
	for pending := []*jsonschema.ValidationError{root}; len(pending) > 0; pending = pending[1:] {
		cause := pending[0]
		if len(cause.Causes) > 0 {
			pending = append(pending, cause.Causes...)
			continue
		}
		// The library lists these in map order.
		if extra, ok := cause.ErrorKind.(*kind.AdditionalProperties); ok {
			slices.Sort(extra.Properties)
		}
		found = append(found, short(jsonPath(cause.InstanceLocation)+": "+cause.ErrorKind.LocalizedString(printer))+".")
	}
	slices.Sort(found)
	return slices.Compact(found)
}

var plainKey = regexp.MustCompile(`^[A-Za-z_$][A-Za-z0-9_]*$`)

func jsonPath(steps []string) string {
	path := "$"
	for _, step := range steps {
		if _, err := strconv.ParseUint(step, 10, 32); err == nil {
			path += "[" + step + "]"
		} else if plainKey.MatchString(step) {
			path += "." + step
		} else {
			path += "[" + strconv.Quote(domain.Clip(step, 60)) + "]"
		}
	}
	return path
}

func short(text string) string { return domain.OneLine(domain.Clip(text, maxSentenceBytes)) }
