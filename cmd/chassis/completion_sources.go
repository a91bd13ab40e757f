package main

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"chassis/domain/config"
	"chassis/domain/profile"
	"chassis/domain/state"
	"chassis/runner/catalog"
	"chassis/runner/perform"
	"chassis/storage"
	"chassis/storage/cluster"
)

const (
	maxOffered = 100
	// recentRunsFile, in the data folder, stands in for an embedded database that has stopped.
	recentRunsFile = "recent-runs.json"
)

// peek reads from a database that is up already.
func peek(ctx context.Context, listing storage.Listing) ([][]byte, error) {
	address := os.Getenv("CHASSIS_DATABASE_URL")
	if address == "" {
		dir, err := home()
		if err == nil {
			address, err = cluster.Running(dir)
		}
		if err != nil {
			return nil, err
		}
	}
	return storage.Peek(ctx, address, listing, maxOffered)
}

func stored(listing storage.Listing) completer {
	return offering(func(ctx context.Context, _ typing) []string {
		if throughServer() {
			return nil
		}
		names, _ := peek(ctx, listing)
		return converted(names, func(name []byte) string { return string(name) })
	})
}

// recentRun is the part of a run's summary that is completed.
type recentRun struct {
	ID          string        `json:"id"`
	Profile     string        `json:"profile"`
	Status      state.Status  `json:"status"`
	Escalations []state.Asked `json:"escalations"`
}

func briefly(s state.Summary) recentRun { return recentRun{s.ID, s.Profile, s.Status, s.Escalations} }

func recentRuns(ctx context.Context) (runs []recentRun) {
	if throughServer() {
		server, err := newClient()
		if err != nil {
			return nil
		}
		summaries, _, _ := server.List(ctx, storage.Filter{Limit: maxOffered})
		return converted(summaries, briefly)
	}
	summaries, err := peek(ctx, storage.RunSummaries)
	if path, embedded := recentRunsPath(); err != nil && embedded {
		remembered, _ := os.ReadFile(path)
		_ = json.Unmarshal(remembered, &runs)
	}
	for _, summary := range summaries {
		if run := (recentRun{}); json.Unmarshal(summary, &run) == nil {
			runs = append(runs, run)
		}
	}
	return runs
}

func recentRunsPath() (path string, embedded bool) {
	dir, err := home()
	return filepath.Join(dir, recentRunsFile), err == nil && os.Getenv("CHASSIS_DATABASE_URL") == ""
}

// rememberRuns notes the newest runs after a command that is likely to have changed them.
func (a *app) rememberRuns(ctx context.Context, after *cobra.Command) {
	path, embedded := recentRunsPath()
	if a.runner == nil || !embedded || !slices.Contains(strings.Fields("run resume rerun continue cancel answer submit stop list serve restore"), after.Name()) {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), completionTime)
	defer cancel()
	if summaries, _, err := a.runner.List(ctx, storage.Filter{Limit: maxOffered}); err == nil {
		content, _ := json.Marshal(converted(summaries, briefly))
		_ = os.WriteFile(path, content, 0o600) // without it, Tab offers less
	}
}

func runsThat(statuses ...state.Status) completer {
	return offering(func(ctx context.Context, _ typing) (ids []string) {
		for _, run := range recentRuns(ctx) {
			if slices.Contains(statuses, run.Status) {
				ids = append(ids, run.ID+"\t"+run.Profile+", "+string(run.Status))
			}
		}
		return ids
	})
}

func openQuestions(ctx context.Context, _ typing) (ids []string) {
	for _, run := range recentRuns(ctx) {
		for _, asked := range run.Escalations {
			ids = append(ids, asked.ID+"\t"+asked.Question)
		}
	}
	return ids
}

func questionChoices(ctx context.Context, t typing) []string {
	for _, run := range recentRuns(ctx) {
		for _, asked := range run.Escalations {
			if asked.ID == t.arg("ESCALATION") {
				return asked.Choices
			}
		}
	}
	return nil
}

func (t typing) git(ctx context.Context, args ...string) string {
	out, _ := exec.CommandContext(ctx, "git", append([]string{"-C", cmp.Or(t.flag("repo"), ".")}, args...)...).Output()
	return strings.TrimSpace(string(out))
}

func (t typing) repository(ctx context.Context) catalog.Files {
	return catalog.Dir(cmp.Or(t.git(ctx, "rev-parse", "--show-toplevel"), t.flag("repo"), "."))
}

// profile is the one that the line names, or that its run has the name of. One that cannot be read is empty.
func (t typing) profile(ctx context.Context) *profile.Profile {
	loaded, err := catalog.Loaded{}, os.ErrNotExist
	if name := t.arg("PROFILE"); name != "" {
		loaded, err = catalog.Find(name, t.repository(ctx))
	} else {
		for _, run := range recentRuns(ctx) {
			if run.ID == t.arg("RUN") {
				loaded, err = catalog.Named(run.Profile, t.repository(ctx))
			}
		}
	}
	if err != nil {
		return &profile.Profile{}
	}
	return loaded.Profile
}

func refNames(ctx context.Context, t typing) []string {
	return strings.Fields(t.git(ctx, "for-each-ref", "--count=1000", "--format=%(refname:short)", "refs/heads", "refs/tags", "refs/remotes"))
}

func profileNames(ctx context.Context, t typing) []string {
	names, _ := catalog.Names(t.repository(ctx))
	return names
}

func gateNames(ctx context.Context, t typing) []string {
	return converted(t.profile(ctx).Gates, func(g profile.Gate) string { return g.ID + "\t" + g.Title })
}

func stageNames(ctx context.Context, t typing) []string {
	return converted(t.profile(ctx).Stages, func(s *profile.Stage) string { return s.ID + "\t" + s.Title })
}

func inputNames(ctx context.Context, t typing) (words []string) {
	for _, input := range t.profile(ctx).Inputs {
		if !strings.HasPrefix(t.word, input.Name+"=") {
			words = append(words, input.Name+"=\t"+input.Description)
			continue
		}
		for _, value := range input.Enum {
			words = append(words, input.Name+"="+value)
		}
	}
	return words
}

func providerNames(ctx context.Context, t typing) []string {
	names := slices.Concat(config.AgentCLIs(), []string{perform.HandoffProvider})
	if c, _, err := catalog.Config(t.repository(ctx)); err == nil {
		names = slices.AppendSeq(names, maps.Keys(c.Providers))
	}
	slices.Sort(names)
	return slices.Compact(names)
}
