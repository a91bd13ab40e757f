package main

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"chassis/web/mcpserver"
)

const promisedFile = "testdata/promised.txt"

var promise = flag.Bool("promise", false, "add the new names to "+promisedFile)

// What programs may rely on is listed, so that a name cannot go, or be promised, by accident.
func TestNoPromisedNameIsLost(t *testing.T) {
	t.Parallel()
	offered := names{}
	offered.addCommands((&app{}).root())
	offered.addTools(t)
	for _, file := range []string{"../../web/openapi.yaml", "../../docs/schema/config.json", "../../docs/schema/profile.json", "../../docs/schema/rehearsal.json"} {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		offered.addDocument(t, strings.TrimSuffix(filepath.Base(file), filepath.Ext(file)), text)
	}
	text, err := os.ReadFile(promisedFile)
	if err != nil {
		t.Fatal(err)
	}
	promised := names{}
	for line := range strings.Lines(string(text)) {
		name := strings.TrimSpace(line)
		if promised[name] = true; !offered[name] {
			t.Errorf("this was promised, and is gone: %s", name)
		}
	}
	if *promise {
		maps.Copy(promised, offered)
		if err := os.WriteFile(promisedFile, []byte(strings.Join(slices.Sorted(maps.Keys(promised)), "\n")+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(offered)) {
		if !promised[name] {
			t.Errorf("this is new; once it is named for good, run the test with -promise: %s", name)
		}
	}
}

func TestFlagsAreAlikeInAllCommands(t *testing.T) {
	t.Parallel()
	type use struct{ command, kind string }
	first := map[string]use{}
	eachCommand((&app{}).root(), func(cmd *cobra.Command) {
		cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
			this := use{cmd.CommandPath(), f.Value.Type()}
			if other, seen := first[f.Name]; !seen {
				first[f.Name] = this
			} else if other.kind != this.kind {
				t.Errorf("--%s is a %s in %s, and a %s in %s", f.Name, other.kind, other.command, this.kind, this.command)
			}
			if this.kind != "bool" && !strings.Contains(f.Usage, "`") {
				t.Errorf("the help of %s --%s does not name its value", this.command, f.Name)
			}
		})
	})
}

func eachCommand(cmd *cobra.Command, visit func(*cobra.Command)) {
	visit(cmd)
	for _, member := range cmd.Commands() {
		eachCommand(member, visit)
	}
}

type names map[string]bool

func (n names) addCommands(root *cobra.Command) {
	eachCommand(root, func(cmd *cobra.Command) {
		n[cmd.CommandPath()] = true
		cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
			n[fmt.Sprintf("%s --%s %s", cmd.CommandPath(), f.Name, f.Value.Type())] = true
			if f.Shorthand != "" {
				n[cmd.CommandPath()+" -"+f.Shorthand] = true
			}
		})
	})
}

func (n names) addTools(t *testing.T) {
	t.Helper()
	near, far := mcp.NewInMemoryTransports()
	if _, err := mcpserver.New(mcpserver.Options{}).Connect(t.Context(), far, nil); err != nil {
		t.Fatal(err)
	}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), near, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = session.Close() }()
	for tool, err := range session.Tools(t.Context(), nil) {
		if err != nil {
			t.Fatal(err)
		}
		n["mcp "+tool.Name] = true
		n.addSchema("mcp "+tool.Name, tool.InputSchema)
	}
}

func (n names) addDocument(t *testing.T, name string, text []byte) {
	t.Helper()
	var document any
	if err := yaml.Unmarshal(text, &document); err != nil {
		t.Fatal(err)
	}
	n.addSchema(name, document)
}

// addSchema lists the routes, parameters, members and fixed values in a JSON Schema or an OpenAPI description.
func (n names) addSchema(path string, node any) {
	switch node := node.(type) {
	case []any:
		for _, item := range node {
			n.addSchema(path, item)
		}
	case map[string]any:
		if node["in"] == "query" {
			path = fmt.Sprint(path, " ?", node["name"])
			n[path] = true
		}
		for key, child := range node {
			switch key {
			case "enum":
				values, _ := child.([]any)
				for _, value := range values {
					n[fmt.Sprint(path, " = ", value)] = true
				}
			case "get", "post", "put", "patch", "delete":
				n[path+" "+strings.ToUpper(key)] = true
				n.addSchema(path+" "+strings.ToUpper(key), child)
			case "paths", "schemas", "$defs", "properties":
				members, _ := child.(map[string]any)
				for name, member := range members {
					if key == "properties" {
						n[path+" "+name] = true
					}
					n.addSchema(path+" "+name, member)
				}
			default:
				n.addSchema(path, child)
			}
		}
	}
}
