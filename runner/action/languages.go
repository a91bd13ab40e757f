package action

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/lexer"
	yamlparser "github.com/goccy/go-yaml/parser"
	yamltoken "github.com/goccy/go-yaml/token"
)

const (
	maxSourceBytes = 8 << 20
	maxYAMLBytes   = 1 << 20
	maxYAMLDepth   = 200
)

// language is a kind of file that the structure action parses itself.
type language struct {
	maxBytes int64
	parse    func(content []byte) (declared map[string]bool, err error)
}

var languages = map[string]language{
	".go":   {maxSourceBytes, parseGo},
	".json": {maxSourceBytes, parseJSON},
	".yaml": {maxYAMLBytes, parseYAML},
	".yml":  {maxYAMLBytes, parseYAML},
}

var byteOrderMark = []byte("\uFEFF")

func parseJSON(content []byte) (map[string]bool, error) {
	err := json.Unmarshal(bytes.TrimPrefix(content, byteOrderMark), new(json.RawMessage))
	var syntax *json.SyntaxError
	if errors.As(err, &syntax) {
		return nil, fmt.Errorf("line %d: %w", 1+bytes.Count(content[:syntax.Offset], []byte("\n")), err)
	}
	return nil, err
}

// parseYAML builds no values, so aliases are never expanded.
func parseYAML(content []byte) (map[string]bool, error) {
	tokens := lexer.Tokenize(string(bytes.TrimPrefix(content, byteOrderMark)))
	// The parser's memory grows with the square of the depth.
	brackets, openers, line := 0, 0, 0
	for _, t := range tokens {
		if t.Position.Line != line {
			openers, line = 0, t.Position.Line
		}
		switch t.Type {
		case yamltoken.SequenceStartType, yamltoken.MappingStartType:
			brackets++
		case yamltoken.SequenceEndType, yamltoken.MappingEndType:
			brackets = max(0, brackets-1)
		case yamltoken.SequenceEntryType, yamltoken.MappingKeyType:
			openers++
		}
		if brackets+openers > maxYAMLDepth {
			return nil, fmt.Errorf("line %d: nested more than %d deep", line, maxYAMLDepth)
		}
	}
	if _, err := yamlparser.Parse(tokens, 0); err != nil {
		return nil, errors.New(yaml.FormatError(err, false, false))
	}
	return nil, nil
}

// parseGo returns the top-level names, and methods as Type.Method.
func parseGo(content []byte) (map[string]bool, error) {
	file, err := parser.ParseFile(token.NewFileSet(), "", content, parser.SkipObjectResolution)
	declared := map[string]bool{}
	for _, declaration := range file.Decls {
		switch d := declaration.(type) {
		case *ast.FuncDecl:
			if d.Recv == nil || len(d.Recv.List) == 0 {
				declared[d.Name.Name] = true
			} else {
				declared[receiverName(d.Recv.List[0].Type)+"."+d.Name.Name] = true
			}
		case *ast.GenDecl:
			for _, spec := range d.Specs {
				declare(declared, spec)
			}
		}
	}
	return declared, err
}

func declare(declared map[string]bool, spec ast.Spec) {
	switch s := spec.(type) {
	case *ast.ValueSpec:
		for _, name := range s.Names {
			declared[name.Name] = true
		}
	case *ast.TypeSpec:
		declared[s.Name.Name] = true
		if methods, ok := s.Type.(*ast.InterfaceType); ok {
			for _, method := range methods.Methods.List {
				for _, name := range method.Names {
					declared[s.Name.Name+"."+name.Name] = true
				}
			}
		}
	}
}

// receiverName returns the T of T, *T or *T[K, V].
func receiverName(receiver ast.Expr) string {
	for node := range ast.Preorder(receiver) {
		if name, ok := node.(*ast.Ident); ok {
			return name.Name
		}
	}
	return ""
}
