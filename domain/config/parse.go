package config

import (
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"chassis/domain"
	"chassis/domain/bounds"
	"chassis/domain/contract"
	"chassis/domain/document"
)

// Problems is the error of Parse.
type Problems = document.Problems

const (
	defaultParallel     = 32
	maxParallel         = 256
	defaultIdleTimeout  = 15 * time.Minute
	defaultReadyTimeout = time.Minute
	defaultMinFreeDisk  = 1e9
)

var (
	configKeys = []string{
		"version", "setup", "test", "lint", "build", "write", "protected", "env", "copy", "caches", "services", "network",
		"min_free_disk", "provider", "roles", "providers", "parallel", "idle_timeout", "spend", "structure", "values",
		"database", "clone", "test_report", "detectors", "github", "delivery", "installed",
	}
	serviceKeys = []string{"name", "start", "ready", "stop", "shared", "ready_timeout"}
	spendKeys   = []string{"dispatch", "run", "day"}
	knownCaches = []string{"go", "npm", "pnpm", "pip", "cargo"}

	namePattern = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_-]{0,63}$`)
)

type reader struct{ document.Reader }

// Parse reads a configuration, whose problems it reports under the name file.
// An empty text gives the defaults. The error is Problems.
func Parse(file string, text []byte) (*Config, error) {
	r := &reader{}
	root := r.Fields(r.YAML(file, text), "The configuration", configKeys)
	if version := root.Get("version"); version != nil && version.Text != "1" {
		r.Problem(version, "This release reads version 1 of the configuration, and this is %s.", version.Describe()).
			Then("Write version: 1, or upgrade Chassis.")
	}
	spend := r.Fields(root.Get("spend"), "spend", spendKeys)
	c := &Config{
		Setup:       r.String(root.Get("setup"), "setup"),
		Test:        r.String(root.Get("test"), "test"),
		Lint:        r.String(root.Get("lint"), "lint"),
		Build:       r.String(root.Get("build"), "build"),
		Structure:   r.String(root.Get("structure"), "structure"),
		TestReport:  r.reportPattern(root.Get("test_report")),
		Detectors:   r.detectors(root.Get("detectors")),
		Write:       r.write(root.Get("write")),
		Protected:   r.patterns(root.Get("protected"), "A protected pattern"),
		Copy:        r.patterns(root.Get("copy"), "A pattern to copy"),
		Env:         r.variables(root.Get("env")),
		Caches:      r.caches(root.Get("caches")),
		Services:    r.services(root.Get("services")),
		Network:     r.Bool(root.Get("network"), "network", true),
		MinFreeDisk: r.size(root.Get("min_free_disk")),
		Parallel:    r.Int(root.Get("parallel"), "parallel", 1, maxParallel, defaultParallel),
		IdleTimeout: r.Duration(root.Get("idle_timeout"), "idle_timeout", defaultIdleTimeout),
		Spend:       Spend{Dispatch: r.cap(spend.Get("dispatch")), Run: r.cap(spend.Get("run")), Day: r.cap(spend.Get("day"))},
		Database:    r.database(root),
		GitHub:      r.github(root.Get("github")),
		Delivery:    r.delivery(root.Get("delivery")),
		Installed:   r.String(root.Get("installed"), "installed"),
		Values:      map[string]any{},
	}
	for _, entry := range r.Entries(root.Get("values"), "values") {
		c.Values[entry.Key.Text] = entry.Value.JSON()
	}
	r.providers(root, c)
	if err := r.Err(); err != nil {
		return nil, err
	}
	return c, nil
}

// Value returns what expressions see as config.
func (c *Config) Value() map[string]any {
	values := c.Values
	if values == nil {
		values = map[string]any{}
	}
	return map[string]any{
		"setup": c.Setup, "test": c.Test, "lint": c.Lint, "build": c.Build, "structure": c.Structure,
		"test_report": c.TestReport, "detectors": detectorsValue(c.Detectors),
		"write": list(c.Write), "protected": list(c.Protected), "values": values, "database": c.Database.value(),
		"installed": c.Installed, "delivery": list(contract.Names(c.Dispositions(false))), "issue_delivery": list(contract.Names(c.Dispositions(true))),
	}
}

func list(texts []string) []any {
	items := make([]any, len(texts))
	for i, text := range texts {
		items[i] = text
	}
	return items
}

func (r *reader) write(n *document.Node) []string {
	if n == nil {
		return []string{"**"}
	}
	if n.Is(document.Null) {
		r.Problem(n, "write is empty.").Then("List patterns, write [] to allow nothing, or remove the key to allow all that is not protected.")
	}
	return append([]string{}, r.patterns(n, "A pattern to write")...)
}

func (r *reader) patterns(n *document.Node, what string) []string {
	var patterns []string
	for _, item := range r.Items(n) {
		pattern := r.Filled(item, what)
		if err := bounds.CheckPattern(pattern); pattern != "" && err != nil {
			r.Problem(item, "The pattern %s cannot be used: %v.", document.Quote(pattern), err).
				Then(`Write it from the repository's root, as in "src/**".`)
		}
		patterns = append(patterns, pattern)
	}
	return patterns
}

func (r *reader) variables(n *document.Node) []string {
	var names []string
	for _, item := range r.Items(n) {
		if item.Is(document.Map) {
			r.Problem(item, "env takes names, not values.").Then("Write env: [NAME], and set the variable where Chassis runs.")
		} else if name := r.Filled(item, "A variable's name"); name != "" {
			r.Refuse(item, document.CheckVariable(name))
			names = append(names, name)
		}
	}
	return names
}

func (r *reader) caches(n *document.Node) []string {
	var caches []string
	for _, item := range r.Items(n) {
		cache := r.Filled(item, "A cache")
		switch {
		case cache == "" || slices.Contains(knownCaches, cache):
		case !strings.HasPrefix(cache, "/") && !strings.HasPrefix(cache, "~/"):
			r.Problem(item, "%s is neither a known cache nor a folder's full path.", document.Quote(cache)).
				Then("%s A folder starts with / or ~/.", document.Suggest(cache, knownCaches))
		case slices.Contains(strings.Split(cache, "/"), "..") || path.Clean(cache) == "/" || path.Clean(cache) == "~":
			r.Problem(item, "The cache %s would let work write too much.", document.Quote(cache)).Then("Name the cache's own folder, without ..")
		}
		caches = append(caches, cache)
	}
	return caches
}

func (r *reader) name(n *document.Node, what string) string {
	name := r.Filled(n, what)
	if name != "" && !namePattern.MatchString(name) {
		r.Problem(n, "%s cannot be %s.", what, document.Quote(name)).Then("Use up to 64 letters, digits, _ and -, with a letter first.")
	}
	return name
}

func (r *reader) services(n *document.Node) []Service {
	var entries []document.Entry
	if n.Is(document.List) {
		for _, item := range n.Items {
			entries = append(entries, document.Entry{Value: item})
		}
	} else {
		entries = r.Entries(n, "services")
	}
	var services []Service
	for _, entry := range entries {
		fields := r.Fields(entry.Value, "A service", serviceKeys)
		if entry.Key == nil {
			entry.Key = r.Need(fields, "This service", "name", "postgres")
		} else if name := fields.Get("name"); name != nil && name.Text != entry.Key.Text {
			r.Problem(name, "The service is already named %s by its key.", entry.Key.Describe()).Then("Remove name.")
		}
		service := Service{
			Name:         r.name(entry.Key, "A service's name"),
			Start:        r.Filled(r.Need(fields, "This service", "start", "redis-server"), "start"),
			Ready:        r.String(fields.Get("ready"), "ready"),
			Stop:         r.String(fields.Get("stop"), "stop"),
			Shared:       r.Bool(fields.Get("shared"), "shared", false),
			ReadyTimeout: r.Duration(fields.Get("ready_timeout"), "ready_timeout", defaultReadyTimeout),
		}
		if service.Name != "" && slices.ContainsFunc(services, func(other Service) bool { return other.Name == service.Name }) {
			r.Problem(entry.Key, "Two services are named %s.", entry.Key.Describe()).Then("Rename one.")
		}
		services = append(services, service)
	}
	return services
}

var sizeParts = regexp.MustCompile(`^(\d{1,15}(?:\.\d+)?) ?(?:([kmgt])(i?))?b?$`)

func (r *reader) size(n *document.Node) int64 {
	if n == nil {
		return defaultMinFreeDisk
	}
	if parts := sizeParts.FindStringSubmatch(strings.ToLower(n.Text)); parts != nil {
		size, _ := strconv.ParseFloat(parts[1], 64)
		step := 1000.0
		if parts[3] == "i" {
			step = 1024
		}
		for range strings.Index(" kmgt", parts[2]) {
			size *= step
		}
		if size <= 1e18 {
			return int64(size)
		}
	}
	r.Problem(n, "min_free_disk cannot be %s.", n.Describe()).Then("Write a size such as 500MB, 1GB or 2GiB.")
	return 0
}

func (r *reader) cap(n *document.Node) domain.Cap {
	if n == nil {
		return domain.Cap{}
	}
	limit, refusal := parseCap(n.JSON())
	r.Refuse(n, refusal)
	return limit
}
