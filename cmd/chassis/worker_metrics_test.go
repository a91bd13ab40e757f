package main

import (
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"chassis/domain/metrics"
	"chassis/domain/runlog"
	"chassis/runner"
	"chassis/runner/workspace/gittest"
)

const checksFirst = `
version: 1
name: checks
inputs: {pattern: {default: "[a-z]+"}, most: {default: 10}, version: {default: "1.4.0"}, symbol: {default: Total}}
terminals: {finished: success, unsafe: failure, too_big: failure, too_old: failure, misshapen: failure}
stages:
  - {id: regex, use: regex_safety, with: {patterns: [{expr: inputs.pattern}]}, next: {passed: size, failed: unsafe}}
  - {id: size, use: capacity, with: {paths: "src/**", max_files: {expr: inputs.most}}, next: {passed: version, failed: too_big}}
  - {id: version, use: semver, with: {version: {expr: inputs.version}, constraint: ^1.2}, next: {passed: shape, failed: too_old}}
  - {id: shape, use: structure, with: {paths: "src/*.*", symbols: [{expr: inputs.symbol}]}, next: {passed: help, failed: misshapen}}
  - {id: help, agent: {role: helper, prompt: Help.}, next: {done: finished}}
`

func checkingNight(t *testing.T) night {
	return newNight(t, "structure: sh structure.sh", gittest.Files{
		".chassis/profiles/checks.yaml": checksFirst, "src/cart.go": "package cart\n\nfunc Total() {}\n", "src/tax.py": "def rate(): pass\n",
		"structure.sh": `note parsed "$CHASSIS_FILES"; for symbol in $CHASSIS_SYMBOLS; do grep -q "def $symbol" $CHASSIS_FILES || exit 1; done`,
		"worker.sh":    `note dispatched; leave usage '{"input_tokens": 100, "cached_tokens": 20, "output_tokens": 3, "cost_usd": 0.25}'; finish`,
	})
}

func TestChecksComeBeforeTokens(t *testing.T) {
	t.Parallel()
	n := checkingNight(t)
	for input, terminal := range map[string]string{"pattern=(a+)+": "unsafe", "most=2": "too_big", "version=0.9.0": "too_old", "symbol=absent": "misshapen"} {
		n.same(input, n.summary(1, "run", "checks", "--input", input).Terminal, terminal)
	}
	n.same("dispatches", len(n.notes("dispatched")), 0)
	for range 2 {
		n.run(0, "run", "checks", "--input", "symbol=rate")
	}
	n.same("what the configured command parsed, given the cache", n.notes("parsed"), []string{"src/tax.py", "src/tax.py"})
	n.repo.Commit(gittest.Files{"src/tax.py": "def other(): pass\n"})
	n.same("after the file has changed", n.summary(1, "run", "checks", "--input", "symbol=rate").Terminal, "misshapen")
}

func TestMetricsAgree(t *testing.T) {
	t.Parallel()
	n := checkingNight(t).approver()
	n.run(0, "run", "checks")

	// A run that nobody drives is left to the server, whose metrics count what it does itself.
	r, err := runner.New(n.db, runner.Options{Home: n.getenv("CHASSIS_HOME"), Environ: n.env})
	must(t, err)
	defer r.Close()
	plan, err := runner.Prepare(t.Context(), runner.Request{Profile: "checks", Repository: n.repo.Dir, ID: "r"})
	must(t, err)
	_, _, err = r.Start(t.Context(), plan)
	must(t, err)
	url := n.start("serve").await(`serving at (http\S+)`)
	var scraped string
	poll(func() bool {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url+"/metrics", nil)
		must(t, err)
		request.Header.Set("Authorization", "Bearer "+n.getenv("CHASSIS_TOKEN"))
		response, err := http.DefaultClient.Do(request)
		must(t, err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		must(t, err)
		scraped = string(body)
		return response.StatusCode != http.StatusOK || strings.Contains(scraped, `chassis_runs{status="closed"} 2`) && strings.Contains(scraped, "chassis_cost_usd_total")
	})
	n.holds("/metrics", scraped, `chassis_deterministic_total{result="cached"} 4`, `chassis_cost_usd_total{provider="main"} 0.25`,
		`chassis_tokens_total{kind="input",provider="main"} 100`, `chassis_dispatch_duration_seconds_count{provider="main",result="result",role="helper"} 1`)

	var counter metrics.Counter
	must(t, r.Log(t.Context(), "r", 0, func(e runlog.Sealed) error {
		counter.Add(e.Entry)
		return nil
	}))
	m := counter.Run()
	n.same("deterministic work", []any{m.Attempts, m.Successes, m.CacheHitRate()}, []any{4, 4, 1})
	n.same("tokens", []int64{m.InputTokens, m.CachedTokens, m.OutputTokens}, []int64{100, 20, 3})
	took := n.reports("r")[0].DurationMS
	n.same("the helper", []any{m.Roles[0].Role, m.Roles[0].MeanMS, m.Roles[0].P95MS}, []any{"helper", took, took})

	archive := filepath.Join(t.TempDir(), "run.tar.gz")
	n.run(0, "export", "r", archive)
	lines := strings.Split(n.repo.Sh("tar -xzOf '"+archive+"' metrics.jsonl"), "\n")
	n.same("samples", len(lines), 5)
	n.holds("the first sample", lines[0], `"stage":"regex"`, `"cached":true`)
	n.holds("the last sample", lines[len(lines)-1], `"role":"helper"`, `"provider":"main"`, `"cost_usd":0.25`)
}
