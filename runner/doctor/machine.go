package doctor

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"chassis/domain"
	"chassis/domain/config"
	"chassis/runner/perform"
	"chassis/runner/workspace"
)

func (e *examination) git(ctx context.Context) {
	const remedy = "Install git 2.38 or later."
	version, err := workspace.GitVersion(ctx)
	if !e.passed("git", err, remedy) {
		return
	}
	var major, minor int
	_, _ = fmt.Sscanf(version, "%d.%d", &major, &minor) // what is no version counts as too old
	switch release := major*1000 + minor; {
	case release < 2032:
		e.passed("git", domain.Refuse(domain.Unavailable, "Version %s is too old.", version), remedy)
	case release < 2038:
		e.warn("git", "Version "+version+" cannot combine parallel work.", remedy)
	default:
		e.ok("git", "Version %s.", version)
	}
}

func (e *examination) database(ctx context.Context) {
	which, err := e.Database(ctx)
	if e.passed("database", err, "Check CHASSIS_DATABASE_URL, or unset it to use the embedded Postgres.") {
		e.ok("database", "%s answers, and its schema is current.", which)
		e.switches(ctx)
	}
}

func (e *examination) switches(ctx context.Context) {
	off, err := e.SwitchesOff(ctx)
	if e.passed("switches", err, "Run chassis doctor again.") && len(off) > 0 {
		e.warn("switches", "A run may have to wait, because these kill switches are off: "+strings.Join(off, ", ")+".", "chassis switch on NAME turns one on.")
	}
}

func (e *examination) disk(c *config.Config) bool {
	err := workspace.CheckDisk(e.Home, c.MinFreeDisk)
	if e.passed("disk", err, "Set CHASSIS_HOME to a folder that you can write.") {
		e.ok("disk", "%s has the free space that min_free_disk asks for.", e.Home)
	}
	return err == nil
}

func (e *examination) sandbox(ctx context.Context) bool {
	const remedy = "Set CHASSIS_HOME to a folder that you can write."
	box, err := e.performer.Sandbox()
	if !e.passed("sandbox", err, remedy) {
		return false
	}
	limits := strings.Join(box.Limits(), "\n")
	if !box.Confined() {
		e.warn("sandbox", "Work runs unconfined. "+limits, "Unset CHASSIS_SANDBOX.")
		return true
	}
	if !e.passed("sandbox", e.performer.TrySandbox(ctx), remedy) {
		return false
	}
	f := Finding{Check: "sandbox", Status: OK, Detail: "Under " + box.Name() + ", a trial command could neither read a hidden file nor write outside its folders."}
	if limits != "" {
		f.Status, f.Output, f.Remedy = Warning, limits, "Runs can go ahead within these limits. A current bubblewrap, on Linux, has none of them."
	}
	e.report(f)
	return true
}

// providers checks each that is named, and the fallbacks behind them.
func (e *examination) providers(ctx context.Context, c *config.Config) {
	// A provider given for a run replaces the configuration's, so those cannot keep it from going ahead.
	needed := []string{e.Provider}
	named := append([]string{c.Provider}, slices.Sorted(maps.Values(c.Roles))...)
	if e.Provider == "" {
		needed = named
	}
	var seen []string
	for i, given := range slices.Concat(needed, named, slices.Sorted(maps.Keys(c.Providers))) {
		if name, _, _ := strings.Cut(given, ":"); name != "" && !slices.Contains(seen, name) {
			seen = append(seen, name)
			e.provider(ctx, c, name, i < len(needed))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.Providers)) {
		if fallback := c.Providers[name].Fallback; fallback != "" && !slices.Contains(seen, fallback) {
			seen = append(seen, fallback)
			e.provider(ctx, c, fallback, false)
		}
	}
	if cmp.Or(needed...) == "" {
		e.warn("provider", "None is named, and Chassis never picks one. "+installed(e.Environ),
			"Set provider in "+config.Path+", or give --provider to chassis run and chassis doctor.")
	}
}

func installed(environ []string) string {
	if names := perform.Installed(environ); len(names) > 0 {
		return "Installed: " + strings.Join(names, ", ") + "."
	}
	return "No agent CLI is on PATH."
}

func (e *examination) provider(ctx context.Context, c *config.Config, name string, needed bool) {
	check := "provider " + name
	if name == perform.HandoffProvider {
		e.ok(check, "Dispatches wait for chassis submit.")
		return
	}
	p, err := perform.Resolve(c, name)
	var detail string
	if err == nil {
		detail, err = e.tryProvider(ctx, c, p)
	}
	if err != nil {
		f := failure(check, err, "Correct the provider in "+config.Path+".")
		if !needed {
			f.Status = Warning
		}
		e.report(f)
		return
	}
	caps := []domain.Cap{c.Spend.Dispatch, c.Spend.Run, c.Spend.Day}
	moneyOnly := slices.ContainsFunc(caps, func(limit domain.Cap) bool { return limit.USD > 0 && limit.Tokens == 0 })
	if moneyOnly && (p.CLI == "codex" || p.CLI == "gemini") {
		e.warn(check, detail+" It reports no cost, so a cap in dollars never stops it.", "Add tokens to each cap under spend.")
		return
	}
	e.ok(check, "%s", detail)
}

func (e *examination) tryProvider(ctx context.Context, c *config.Config, p config.Provider) (string, error) {
	status, err := e.performer.CheckProvider(ctx, p)
	switch {
	case err != nil:
		return "", err
	case p.Command != "":
		return "Its command parses. It was not run.", nil
	}
	if box, err := e.performer.Sandbox(); err == nil && box.Confined() && !c.Network {
		return "", domain.Refuse(domain.Invalid, "With the network off, %s cannot reach its model.", p.CLI).Then("Remove network from %s.", config.Path)
	}
	kind := "the credential in"
	if status.Subscription {
		kind = "the subscription in"
	}
	return fmt.Sprintf("Version %s at %s, with %s %s. The service was not asked whether it accepts that.", status.Version, status.Path, kind, status.Credential), nil
}
