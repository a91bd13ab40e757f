package reader

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func TestTools(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	root := t.TempDir()
	for name, text := range map[string]string{
		"repo/a.go": "one\ntwo\n", "repo/sub/b.txt": "two\n", "repo/.git/config": "two\n", "repo/image": "two\x00",
		"out/long": strings.Repeat("line\n", 10_000), "private": "two\n",
	} {
		must(os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o700))
		must(os.WriteFile(filepath.Join(root, name), []byte(text), 0o600))
	}
	must(os.Symlink("../private", root+"/repo/link"))

	near, far := mcp.NewInMemoryTransports()
	_, err := newServer(folders{root + "/repo", root + "/out"}).Connect(t.Context(), far, nil)
	must(err)
	client, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), near, nil)
	must(err)
	defer client.Close()

	type args = map[string]any
	for _, tc := range []struct {
		tool string
		args args
		// want is the reply, or its end when it begins with an ellipsis. It is empty for a refusal.
		want string
	}{
		{"read_file", args{"path": "a.go"}, "1\tone\n2\ttwo\n"},
		{"read_file", args{"path": "a.go", "from_line": 2}, "2\ttwo\n"},
		{"read_file", args{"path": root + "/out/long"}, "…line\n[There is more. Go on with from_line.]"},
		{"read_file", args{"path": "../private"}, ""},
		{"read_file", args{"path": "link"}, ""},
		{"read_file", args{"path": "image"}, ""},
		{"read_file", args{"path": "sub"}, ""},
		{"list_files", args{}, "a.go\nimage\nlink\nsub/b.txt\n"},
		{"list_files", args{"path": "sub", "glob": "*.txt"}, "sub/b.txt\n"},
		{"list_files", args{"path": root}, ""},
		{"search_files", args{"pattern": "^tw"}, "a.go:2:two\nsub/b.txt:1:two\n"},
		{"search_files", args{"pattern": "two", "path": "a.go"}, "a.go:2:two\n"},
		{"search_files", args{"pattern": "two", "glob": "**/*.md"}, "[Nothing.]"},
		{"search_files", args{"pattern": "("}, ""},
	} {
		result, err := client.CallTool(t.Context(), &mcp.CallToolParams{Name: tc.tool, Arguments: tc.args})
		must(err)
		got := result.Content[0].(*mcp.TextContent).Text
		end, partial := strings.CutPrefix(tc.want, "…")
		matches := got == tc.want || partial && strings.HasSuffix(got, end)
		if result.IsError != (tc.want == "") || !result.IsError && !matches {
			t.Errorf("%s %v: got %.200q, want %q", tc.tool, tc.args, got, tc.want)
		}
	}
}
