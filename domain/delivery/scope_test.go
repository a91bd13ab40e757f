package delivery_test

import (
	"fmt"
	"strings"
	"testing"

	"chassis/domain/bounds"
	"chassis/domain/delivery"
)

func TestAScopeNeverExceedsTheConfiguration(t *testing.T) {
	for _, tc := range []struct{ scope, write, want string }{
		{"src/**", "**", "[src/**] []"},
		{"**", "src/** docs/**", "[src/** docs/**] [**]"},
		{"src/a/** lib/**", "src/**", "[src/a/**] [lib/**]"},
		{"src/** .github/workflows/** AGENTS.md", "**", "[src/**] [.github/workflows/** AGENTS.md]"},
		{"**", "src/** .github/workflows/**", "[src/**] [**]"},
		{".github/workflows/ci.yml", ".github/workflows/**", "[.github/workflows/ci.yml] []"},
		{"contracts/** contracts/this.md", "**", "[contracts/**] [contracts/this.md]"},
	} {
		capped, cut := delivery.CapScope(strings.Fields(tc.scope), bounds.Bounds{Write: strings.Fields(tc.write), Protect: []string{"contracts/this.md"}})
		if got := fmt.Sprint(capped, cut); got != tc.want {
			t.Errorf("%s within %s: got %s, want %s", tc.scope, tc.write, got, tc.want)
		}
	}
}
