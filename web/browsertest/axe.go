package browsertest

import (
	"os"
	"os/exec"
	"path/filepath"
	"sync"
)

var axeSource = sync.OnceValues(func() ([]byte, error) {
	module, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return nil, err
	}
	return os.ReadFile(filepath.Join(filepath.Dir(string(module)), "node_modules", "axe-core", "axe.min.js"))
})

// AccessibilityFindings lists what axe-core finds serious or critical in the page, with every
// section opened. It runs the rules that are named, or all of axe-core's default ones.
func (b *Browser) AccessibilityFindings(rules ...string) []string {
	b.t.Helper()
	source, err := axeSource()
	if err != nil {
		b.t.Fatalf("axe-core is missing. scripts/need.sh node-modules installs it. %v", err)
	}
	if !Eval[bool](b, `"axe" in window`) {
		Eval[bool](b, string(source)+"\n;true")
	}
	only := "undefined"
	if len(rules) > 0 {
		only = quote(rules)
	}
	return Eval[[]string](b, `(async () => {
		const closed = [...document.querySelectorAll("details:not([open])")];
		for (const section of closed) section.open = true;
		const { violations } = await axe.run({ runOnly: `+only+`, resultTypes: ["violations"], preload: false });
		for (const section of closed) section.open = false;
		return violations.flatMap((rule) => rule.nodes
			.filter((node) => node.impact == "serious" || node.impact == "critical")
			.slice(0, 3)
			.map((node) => rule.id + " at " + node.html.slice(0, 200) + ": " + node.failureSummary));
	})()`)
}
