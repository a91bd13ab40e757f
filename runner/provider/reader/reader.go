// Package reader serves, over MCP, tools that read files and can do nothing else.
// They are for an agent CLI that would otherwise need a shell in order to read.
package reader

import (
	"context"
	"fmt"
	"os"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const marker = "__read-files"

// Args returns the arguments with which this program serves the given folders and
// single files. Relative paths are taken to be in the first.
func Args(places ...string) []string { return append([]string{marker}, places...) }

// Main serves standard input and exits, if this program was started with Args.
func Main() {
	if len(os.Args) < 3 || os.Args[1] != marker {
		return
	}
	if err := newServer(os.Args[2:]).Run(context.Background(), &mcp.StdioTransport{}); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

func newServer(within folders) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "files", Version: "1"}, nil)
	addTool(server, "read_file", "Read a text file, with line numbers.", within.read)
	addTool(server, "list_files", "List the files under a folder, at any depth.", within.list)
	addTool(server, "search_files", "Find the lines that match a regular expression in the files under a folder.", within.search)
	return server
}

func addTool[In any](server *mcp.Server, name, description string, run func(In) (string, error)) {
	tool := &mcp.Tool{Name: name, Description: description, Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}}
	mcp.AddTool(server, tool, func(_ context.Context, _ *mcp.CallToolRequest, in In) (*mcp.CallToolResult, any, error) {
		text, err := run(in)
		if err != nil {
			return nil, nil, err
		}
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil, nil
	})
}
