package config

import (
	"errors"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"chassis/domain"
	"chassis/domain/document/documenttest"
	"chassis/domain/expr"
	"chassis/domain/surface/drift"
)

const everyKey = `
version: 1
setup: true
test: t
lint: l
build: b
structure: s
write: []
protected: db/
env: [A]
copy: [.env.test]
caches: [go, ~/.gradle]
services:
  - {name: db, start: up, ready: ping, stop: down, shared: true, ready_timeout: 2m}
network: off
min_free_disk: 1.5 GiB
provider: local:big:v2
roles: {auditor: handoff, fixer: command}
providers:
  claude:
  command: {command: ./work}
  local: {cli: codex, model: m, env: B, parallel: 2, fallback: gemini}
parallel: 3
idle_timeout: 1h
spend: {dispatch: 0.5, day: {usd: 9, tokens: 1_000}}
values: {depth: 2}
database:
  migrations: ./db/migrations/
  format: goose
  production: eu-west
  exposed_roles: anon
  ignore: [audit.*, {pattern: tmp_*, kind: role, reason: Short-lived.}]
  accept: [{id: 0123, reason: Known.}]
clone: {command: up, migrate: apply, setup: db/roles.sql}
`

func TestParse(t *testing.T) {
	defaults := &Config{
		Write: []string{"**"}, Network: true, MinFreeDisk: 1e9, Parallel: 32, IdleTimeout: 15 * time.Minute,
		Roles: map[string]string{}, Providers: map[string]Provider{}, Values: map[string]any{},
	}
	for text, want := range map[string]*Config{"": defaults, "# nothing\n": defaults, everyKey: {
		Setup: "true", Test: "t", Lint: "l", Build: "b", Structure: "s", Write: []string{}, Protected: []string{"db/"},
		Env: []string{"A"}, Copy: []string{".env.test"}, Caches: []string{"go", "~/.gradle"}, MinFreeDisk: 3 << 29,
		Services: []Service{{Name: "db", Start: "up", Ready: "ping", Stop: "down", Shared: true, ReadyTimeout: 2 * time.Minute}},
		Provider: "local:big:v2", Roles: map[string]string{"auditor": "handoff", "fixer": "command"},
		Providers: map[string]Provider{
			"claude": {CLI: "claude"}, "command": {Command: "./work"},
			"local": {CLI: "codex", Model: "m", Env: []string{"B"}, Parallel: 2, Fallback: "gemini"},
		},
		Parallel: 3, IdleTimeout: time.Hour, Values: map[string]any{"depth": int64(2)},
		Spend: Spend{Dispatch: domain.Cap{USD: 500_000}, Day: domain.Cap{USD: 9_000_000, Tokens: 1000}},
		Database: Database{
			Migrations: "db/migrations", Format: "goose", Production: Production{Name: "eu-west"}, ExposedRoles: []string{"anon"},
			Exceptions: drift.Options{
				Ignore: []drift.Rule{{Pattern: "audit.*"}, {Pattern: "tmp_*", Kind: "role", Reason: "Short-lived."}},
				Accept: []drift.Accepted{{ID: "0123", Reason: "Known."}},
			},
			Clone: Clone{Command: "up", Migrate: "apply", Setup: []string{"db/roles.sql"}},
		},
	}} {
		if got, err := Parse(Path, []byte(text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, %v\nwant %+v", got, err, want)
		}
	}
}

func TestParseFindsOneProblem(t *testing.T) {
	for text, want := range map[string]string{
		"tset: x":                                  `Did you mean "test"?`,
		"- a":                                      "must be a map",
		"database: {migrations: ../db}":            "outside the repository",
		"database: {format: gose}":                 `Did you mean "goose"?`,
		"database: {production: {}}":               "has no snapshot",
		"database: {accept: [{id: a}]}":            "has no reason",
		"{clone: {}, database: {clone: {}}}":       "both here and under",
		"version: 2":                               "reads version 1",
		"test: [a]":                                "must be text",
		"write:":                                   "write is empty",
		"protected: [/etc]":                        "not relative",
		"env: [CHASSIS_TOKEN]":                     "starts with CHASSIS_",
		"env: [KEY=secret]":                        `"KEY=…" is not`,
		"env: {KEY: secret}":                       "names, not values",
		"caches: [carg]":                           `Did you mean "cargo"?`,
		"caches: [~/]":                             "too much",
		"network: maybe":                           "true or false",
		"min_free_disk: lots":                      "500MB",
		"parallel: 0":                              "from 1 to 256",
		"idle_timeout: 15":                         "with its unit",
		"spend: {run: 0}":                          "above zero",
		"spend: {run: {token: 1}}":                 `Did you mean "tokens"?`,
		"services: {db: {stop: x}}":                "has no start",
		"services: [{start: x}]":                   "has no name",
		"provider: cluade:opus":                    `Did you mean "claude"?`,
		"roles: {fixer: command}":                  "no command to run",
		"providers: {mine: {}}":                    "neither cli nor command",
		"providers: {codex: {cli: claude}}":        "cannot use claude",
		"providers: {a: {cli: codex, command: x}}": "both cli and command",
		"providers: {codex: {fallback: claude}, claude: {fallback: codex}}": "claude -> codex -> claude",
		"services: [{name: a, start: x}, {name: a, start: x}]":              "Two services",
	} {
		_, err := Parse(Path, []byte(text))
		if problems, _ := errors.AsType[Problems](err); len(problems) != 1 || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestProductionURLIsRefusedAndNotRepeated(t *testing.T) {
	for _, value := range []string{
		"postgres://app:hunter2@db/app", "host=db password=hunter2", "{url: 'postgres://app:hunter2@db/app'}", "{snapshot: 'postgres://app:hunter2@db'}",
	} {
		_, err := Parse(Path, []byte("database:\n  production: "+value))
		if err == nil || strings.Contains(err.Error(), "hunter2") || !strings.Contains(err.Error(), ProductionVariable) {
			t.Errorf("%s: got %v", value, err)
		}
	}
	if got := (Production{Name: "eu-west"}).Variable(); got != "CHASSIS_PRODUCTION_URL_EU_WEST" {
		t.Errorf("got %s", got)
	}
}

func TestExpressionsSeeEveryValue(t *testing.T) {
	c, err := Parse(Path, []byte(everyKey))
	if err != nil {
		t.Fatal(err)
	}
	env := expr.NewEnv(nil, nil)
	for field, want := range c.Value() {
		e, err := env.Compile("config."+field, expr.Scope{}, expr.Any)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := e.Eval(expr.Vars{Config: c.Value()}); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %v, %v", field, got, err)
		}
	}
}

func TestDocsAndSchemaAgreeWithParse(t *testing.T) {
	page, err := os.ReadFile("../../docs/configuration.md")
	published, err2 := os.ReadFile("../../docs/schema/config.json")
	if err := errors.Join(err, err2); err != nil {
		t.Fatal(err)
	}
	examples := append(documenttest.Examples(t, page), everyKey, "")
	for _, example := range examples {
		if _, err := Parse(Path, []byte(example)); err != nil {
			t.Error(err)
		}
	}
	documenttest.Agree(t, published, map[string][]string{
		"": configKeys, "service": serviceKeys, "provider": providerKeys, "spend": spendKeys, "cap": capKeys,
		"database": databaseKeys, "snapshot": productionKeys, "clone": cloneKeys, "acceptance": acceptKeys, "rule": ignoreKeys,
		"github": githubKeys,
	}, examples)
}
