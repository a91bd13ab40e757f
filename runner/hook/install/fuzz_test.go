package install

import (
	"bytes"
	"reflect"
	"testing"

	"github.com/tailscale/hujson"
)

// A user's settings are either refused or kept: installing twice is as once, and uninstalling leaves them readable and without Chassis.
func FuzzSettings(f *testing.F) {
	for _, seed := range []string{
		"", "{\n\t// mine\n\t\"hooks\": {\"Stop\": [{\"hooks\": [{\"command\": \"x\"}]},]},\n}\r\n", `{"permissions": {"deny": ["a"]}, "mcpServers": {"other": {}}}`,
		"model = 'a' # b\n[mcp_servers.other]\ncommand = \"\"\"\n[c]\n\"\"\"\n", "mcp_servers = {a = {}}",
	} {
		f.Add([]byte(seed))
	}
	s := Setup{Program: "/opt/my tools/chassis", Home: "/data", Getenv: func(name string) string { return map[string]string{"HOME": "/home/user"}[name] }}
	var edits []edit
	for _, plan := range []func() ([]edit, []string){s.claude, s.codex, s.gemini} {
		more, _ := plan()
		edits = append(edits, more...)
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		for _, e := range edits {
			added, _, err := e.apply(text, true)
			if err != nil || e.own {
				continue
			}
			if again, _, err := e.apply(added, true); err != nil || !bytes.Equal(again, added) {
				t.Fatalf("%s: installing again gives %q after %q: %v", e.path, again, added, err)
			}
			removed, _, err := e.apply(added, false)
			if err != nil || bytes.Count(removed, []byte(s.Program)) > bytes.Count(text, []byte(s.Program)) {
				t.Fatalf("%s: uninstalling gives %q: %v", e.path, removed, err)
			}
			before, err := hujson.Parse(bytes.Clone(text))
			if err != nil || bytes.Contains(bytes.ToLower(text), []byte("chassis")) {
				continue
			}
			after, err := hujson.Parse(removed)
			if err != nil || !reflect.DeepEqual(leaves(plain(before)), leaves(plain(after))) {
				t.Fatalf("%s: the settings became %q: %v", e.path, removed, err)
			}
		}
	})
}

// leaves is a value without its empty objects and lists, which uninstalling may take along.
func leaves(value any) any {
	switch value := value.(type) {
	case object:
		for key, member := range value {
			if value[key] = leaves(member); value[key] == nil {
				delete(value, key)
			}
		}
		if len(value) == 0 {
			return nil
		}
	case []any:
		if len(value) == 0 {
			return nil
		}
	}
	return value
}
