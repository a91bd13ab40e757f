package profile

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"chassis/domain"
	"chassis/domain/bounds"
	"chassis/domain/config"
	"chassis/domain/document"
	"chassis/domain/expr"
)

// shape describes a value in which any part may be {expr: CEL}.
type shape struct {
	want expr.Type
	// keys, when set, closes a map's keys. Otherwise each is the shape of its values, or of a list's items.
	keys     map[string]shape
	required []string
	each     *shape
	// check judges a scalar that is written out, and checkKey a key of a map.
	check    func(value any) *domain.Refusal
	checkKey func(key string) *domain.Refusal
}

var (
	anyShape      = shape{want: expr.Any}
	textShape     = shape{want: expr.String}
	textsShape    = shape{want: expr.Strings, each: &textShape}
	filledShape   = shape{want: expr.String, check: checkFilled}
	patternsShape = shape{want: expr.Strings, each: &shape{want: expr.String, check: checkPattern}}
	envShape      = shape{want: expr.Map, each: &shape{want: expr.String | expr.Number | expr.Bool}, checkKey: document.CheckVariable}
	spendShape    = shape{want: expr.Number | expr.Map, check: checkCap, keys: map[string]shape{
		"usd": {want: expr.Number, check: checkCap}, "tokens": wholeShape(1, 1e15),
	}}
	widensShape    = shape{want: expr.Map, keys: map[string]shape{"write": patternsShape, "spend": spendShape, "deliver": textShape}}
	authorityShape = shape{want: expr.Map, keys: map[string]shape{
		"write": patternsShape, "protect": patternsShape, "protect_existing": patternsShape, "spend": spendShape, "deliver": textShape,
	}}
)

func invalid(format string, args ...any) *domain.Refusal {
	return domain.Refuse(domain.Invalid, format, args...)
}

func asRefusal(err error) *domain.Refusal {
	refusal, _ := errors.AsType[*domain.Refusal](err)
	return refusal
}

func wholeShape(least, most int64) shape {
	// An expression may give a double, as a number input does, and must then give a whole one.
	return shape{want: expr.Number, check: func(value any) *domain.Refusal {
		n, whole := value.(int64)
		if !whole {
			return invalid("%v is not a whole number.", value).Then("Write a whole number from %d to %d.", least, most)
		}
		if n < least || n > most {
			return invalid("%d is out of range.", n).Then("Write a whole number from %d to %d.", least, most)
		}
		return nil
	}}
}

func checkFilled(value any) *domain.Refusal {
	if text, _ := value.(string); strings.TrimSpace(text) == "" {
		return invalid("The text is empty.").Then("Give it a value.")
	}
	return nil
}

func checkPattern(value any) *domain.Refusal {
	pattern, _ := value.(string)
	if err := bounds.CheckPattern(pattern); err != nil {
		return invalid("The pattern %s cannot be used: %v.", document.Quote(pattern), err).Then(`Write it from the repository's root, as in "src/**".`)
	}
	return nil
}

func checkCap(value any) *domain.Refusal {
	_, err := config.ParseCap(value)
	return asRefusal(err)
}

// typeOf returns the types that a plain JSON value has.
func typeOf(value any) expr.Type {
	switch value.(type) {
	case bool:
		return expr.Bool
	case int64:
		return expr.Int
	case float64:
		return expr.Float
	case string:
		return expr.String
	case []any:
		return expr.List | expr.Strings
	case map[string]any:
		return expr.Map
	}
	return expr.Null
}

// expression compiles CEL that is written as text or as {expr: CEL}.
func (p *parser) expression(n *node, what string, scope expr.Scope, want expr.Type) *expr.Expr {
	if source := n.Get("expr"); source != nil {
		if len(n.Entries) > 1 {
			p.Problem(n, "expr must be the only key of its map.").Then("Remove the other keys. In {braces}, put an expression that holds a comma in quotes.")
			return nil
		}
		n = source
	}
	source := p.Filled(n, what)
	if source == "" {
		return nil
	}
	compiled, err := p.env.Compile(source, scope, want)
	p.Refuse(n, asRefusal(err))
	return compiled
}

func (p *parser) value(n *node, what string, scope expr.Scope, s shape) *expr.Value {
	if n == nil {
		return nil
	}
	return expr.NewValue(p.tree(n, what, scope, s))
}

func (p *parser) valueOr(n *node, what string, scope expr.Scope, s shape, absent any) *expr.Value {
	if n == nil {
		return expr.NewValue(absent)
	}
	return p.value(n, what, scope, s)
}

func (p *parser) tree(n *node, what string, scope expr.Scope, s shape) any {
	each := anyShape
	if s.each != nil {
		each = *s.each
	}
	switch {
	case n.Get("expr") != nil:
		if compiled := p.expression(n, what, scope, s.want); compiled != nil {
			return compiled
		}
		return nil
	case n.Get("from_file") != nil && len(n.Entries) == 1 && s.want&expr.String != 0:
		text, _, _ := p.file(n.Get("from_file"), "from_file")
		return text
	case n.Is(document.Map) && s.want&expr.Map != 0, n.Is(document.Null) && s.want == expr.Map:
		return p.mapTree(n, what, scope, s, each)
	case n.Is(document.List) && s.want&(expr.List|expr.Strings) != 0, n.Is(document.Scalar) && s.want == expr.Strings:
		list := []any{}
		for _, item := range p.Items(n) {
			list = append(list, p.tree(item, "An item of "+what, scope, each))
		}
		return list
	}
	value := n.JSON()
	// Where text will do, a number or a boolean stays as it was written: 1.10 is not 1.1.
	if n.Is(document.Scalar) && s.want&expr.String != 0 && s.want != expr.Any {
		value = n.Text
	}
	if typeOf(value)&s.want == 0 {
		p.Problem(n, "%s cannot be %s.", what, n.Describe()).Then("Write %s.", document.Either(append(s.want.Names(), "{expr: CEL}")))
		return nil
	}
	if s.check != nil {
		p.Refuse(n, s.check(value))
	}
	return value
}

func (p *parser) mapTree(n *node, what string, scope expr.Scope, s, each shape) any {
	if s.keys != nil {
		n = p.Fields(n, what, slices.Sorted(maps.Keys(s.keys)))
	}
	for _, key := range s.required {
		p.Need(n, what, key, "{expr: CEL}")
	}
	object := map[string]any{}
	for _, entry := range n.Entries {
		key := entry.Key.Text
		if s.keys != nil {
			each = s.keys[key]
		}
		if s.checkKey != nil {
			p.Refuse(entry.Key, s.checkKey(key))
		}
		object[key] = p.tree(entry.Value, what+"."+domain.Clip(key, 40), scope, each)
	}
	return object
}
