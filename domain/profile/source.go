package profile

import (
	"errors"
	"path"
	"strings"

	"chassis/domain/document"
	"chassis/domain/expr"
	"chassis/domain/schema"
)

// Problem is one thing wrong with a profile.
type Problem = document.Problem

// Problems is the error of Load and Parse.
type Problems = document.Problems

const maxSourceBytes = 8 << 20

// Source is all the text of a profile, as it is frozen into a run.
type Source struct {
	// Name is the main file's name, as problems show it.
	Name string `json:"name"`
	Main string `json:"main"`
	// Files holds the files that Main names, by their path from its folder.
	Files map[string]string `json:"files,omitempty"`
}

// Load reads a profile and the files that it names. It calls read once for each,
// with a clean, slash-separated path that stays within the profile's folder;
// read must not follow a link out of it. A nil read has no files.
func Load(name string, main []byte, read func(relative string) ([]byte, error)) (*Profile, Source, error) {
	if read != nil {
		read = onceEach(read)
	}
	if earlier, found := recallUnchanged(name, main, read); found {
		return earlier.profile, earlier.source, nil
	}
	profile, source, err := load(name, main, read)
	if err == nil {
		remember(source, profile)
	}
	return profile, source, err
}

func load(name string, main []byte, read func(relative string) ([]byte, error)) (*Profile, Source, error) {
	p := &parser{source: Source{Name: name}, read: read}
	if text, ok := p.Text(name, main); ok {
		p.source.Main = text
		p.parse(p.YAML(name, []byte(text)))
	}
	if err := p.Err(); err != nil {
		return nil, p.source, err
	}
	return p.profile, p.source, nil
}

// Parse reads a frozen profile.
func Parse(source Source) (*Profile, error) {
	if profile := recall(source); profile != nil {
		return profile, nil
	}
	profile, err := ParseUnshared(source)
	if err == nil {
		remember(source, profile)
	}
	return profile, err
}

// ParseUnshared is Parse for a caller that changes the profile. Nobody else is ever given it.
func ParseUnshared(source Source) (*Profile, error) {
	profile, _, err := load(source.Name, []byte(source.Main), func(relative string) ([]byte, error) {
		text, ok := source.Files[relative]
		if !ok {
			return nil, errNoFile
		}
		return []byte(text), nil
	})
	return profile, err
}

var errNoFile = errors.New("the profile has no such file")

// localPath reads a path that must stay within a folder. It is "" when wrong.
func (p *parser) localPath(n *node, what, folder string) string {
	text := p.Filled(n, what)
	clean := path.Clean(text)
	if text == "" {
		return ""
	}
	if path.IsAbs(clean) || clean == "." || strings.HasPrefix(clean+"/", "../") || strings.ContainsAny(clean, "\\\n\r\t") {
		p.Problem(n, "%s is not a file within %s.", n.Describe(), folder).Then("Write a relative path with / between its parts, and no ..")
		return ""
	}
	return clean
}

// file returns the text of the file that n names, and the name under which to report its problems.
func (p *parser) file(n *node, what string) (text, shown string, ok bool) {
	relative := p.localPath(n, what, "the profile's folder")
	if relative == "" {
		return "", "", false
	}
	shown = path.Join(path.Dir(p.source.Name), relative)
	if text, ok = p.source.Files[relative]; ok || p.fileBytes > maxSourceBytes {
		return text, shown, ok
	}
	content, err := []byte(nil), errNoFile
	if p.read != nil {
		content, err = p.read(relative)
	}
	if err != nil {
		p.Problem(n, "%s cannot be read: %s.", n.Describe(), strings.TrimSuffix(err.Error(), ".")).Then("Put the file in the profile's folder, or correct its name.")
		return "", "", false
	}
	if p.fileBytes += len(content); p.fileBytes > maxSourceBytes {
		p.Problem(n, "The profile's files are larger than %d MiB together.", maxSourceBytes>>20).Then("Shorten them.")
		return "", "", false
	}
	if text, ok = p.Text(shown, content); ok {
		if p.source.Files == nil {
			p.source.Files = map[string]string{}
		}
		p.source.Files[relative] = text
	}
	return text, shown, ok
}

// prose reads text that is given either under key, or in the file named under key_file.
func (p *parser) prose(fields *node, key string) string {
	inline, named := fields.Get(key), fields.Get(key+"_file")
	if named == nil {
		return p.Filled(inline, key)
	}
	if inline != nil {
		p.Problem(named, "Both %s and %s_file are set.", key, key).Then("Keep one of them.")
	}
	text, _, ok := p.file(named, key+"_file")
	if ok && strings.TrimSpace(text) == "" {
		p.Problem(named, "%s is empty.", named.Describe()).Then("Write the %s in it.", key)
	}
	return text
}

// returns reads a JSON Schema that is written in place, or in a JSON or YAML file.
func (p *parser) returns(n *node) *schema.Schema {
	if n == nil {
		return nil
	}
	tree, ok := n.JSON(), true
	if _, named := tree.(string); named {
		tree, ok = p.schemaFile(n)
	}
	if !ok {
		return nil
	}
	compiled, err := schema.Compile(tree)
	if err != nil {
		p.Problem(n, "returns is not a valid JSON Schema: %v.", err).Then("Correct the schema; its draft is 2020-12 unless $schema says otherwise.")
	}
	return compiled
}

func (p *parser) schemaFile(n *node) (tree any, ok bool) {
	text, shown, ok := p.file(n, "returns")
	if !ok {
		return nil, false
	}
	if !strings.EqualFold(path.Ext(shown), ".json") {
		root := p.YAML(shown, []byte(text))
		if root == nil {
			return nil, false
		}
		return root.JSON(), true
	}
	tree, err := expr.DecodeJSON([]byte(text))
	if bad, ok := errors.AsType[*document.TextError](err); ok {
		p.Problem(&node{File: shown, Line: bad.Line}, "This is not valid JSON: %s.", bad.Cause).Then("Correct the JSON.")
	}
	return tree, err == nil
}
