package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"chassis/domain"
	"chassis/domain/notice"
	"chassis/runner/notify"
	"chassis/runner/reach"
)

const (
	elevationsUsage = "also tell it of the forks that go to the operator"
	digestUsage     = "send a digest each day at this `time`: 07:30, or \"07:30 Europe/Berlin\""
)

func (a *app) channelCommand() *cobra.Command {
	return family("channel", "Manage where notifications go", a.addChannelCommand(), a.setChannelCommand(),
		command("test NAME", "Send a test message; exit 1 unless the service accepts it", a.asAdmin(a.testChannel)),
		command("remove NAME", "Remove a channel, with what it has yet to send", a.asAdmin(func(ctx context.Context, _ string, args []string) error {
			return a.did(a.db.RemoveChannel(ctx, args[0]), "Removed %s.", args[0])
		})),
		command("list", "List the channels and how each fares, without their URLs", a.asAdmin(func(ctx context.Context, _ string, _ []string) error {
			channels, err := a.runner.Notifier().Channels(ctx)
			if err != nil {
				return err
			}
			return listing(a, channels, "No channels. Add one with chassis channel add KIND URL.", []string{"NAME", "KIND", "HOST", "ALSO", "STATUS"}, channelRow)
		})),
	)
}

func (a *app) asAdmin(run func(ctx context.Context, by string, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		by, err := a.openAs(cmd.Context(), domain.Admin)
		if err != nil {
			return err
		}
		return run(cmd.Context(), by, args)
	}
}

func (a *app) addChannelCommand() *cobra.Command {
	var c notify.NewChannel
	cmd := command("add KIND URL", "Add a slack, discord, teams, telegram, ntfy or webhook channel; the URL - is read from standard input",
		a.asAdmin(func(ctx context.Context, _ string, args []string) (err error) {
			if c.Kind, c.URL = args[0], args[1]; c.URL == "-" {
				if c.URL, err = a.readURL(ctx); err != nil {
					return err
				}
			}
			added, err := a.runner.Notifier().Add(ctx, c)
			if err != nil {
				return err
			}
			if err := a.result(added, "Added %s. Try it with chassis channel test %s.", added.Name, added.Name); err != nil {
				return err
			}
			if added.Secret != "" && !a.json {
				a.say("Its signing secret, shown only now: %s", added.Secret)
			}
			if base := a.baseURL(ctx); reach.Address(base).Loopback() {
				a.say("Links will begin with %s, which only this machine can open. Set CHASSIS_PUBLIC_URL to an address that your phone reaches.", base)
			}
			return nil
		}))
	cmd.Flags().StringVar(&c.Name, "name", "", "the channel's `name` (default its kind)")
	cmd.Flags().BoolVar(&c.Elevations, "elevations", false, elevationsUsage)
	cmd.Flags().StringVar(&c.Digest, "digest-time", "", digestUsage)
	return cmd
}

func (a *app) setChannelCommand() *cobra.Command {
	var elevations bool
	var digest string
	cmd := command("set NAME", "Change what a channel is told", nil)
	cmd.RunE = a.asAdmin(func(ctx context.Context, _ string, args []string) error {
		var change notify.Change
		if cmd.Flags().Changed("elevations") {
			change.Elevations = &elevations
		}
		if cmd.Flags().Changed("digest-time") {
			change.Digest = &digest
		}
		if change == (notify.Change{}) {
			return domain.Refuse(domain.Invalid, "There is nothing to change.").Then("Give --elevations, --elevations=false, --digest-time TIME or --digest-time=''.")
		}
		c, err := a.runner.Notifier().Set(ctx, args[0], change)
		if err != nil {
			return err
		}
		return a.result(c, "Changed %s.", c.Name)
	})
	cmd.Flags().BoolVar(&elevations, "elevations", false, elevationsUsage)
	cmd.Flags().StringVar(&digest, "digest-time", "", digestUsage)
	return cmd
}

func (a *app) testChannel(ctx context.Context, by string, args []string) error {
	d, err := a.runner.Notifier().Test(ctx, args[0], by)
	if err != nil {
		return err
	}
	if err := a.result(d, "%s", d.TestResult()); err != nil || d.Status == notice.Accepted {
		return err
	}
	return exitStatus(exitNo)
}

func channelRow(c notice.Channel) []string {
	var also []string
	if c.Elevations {
		also = append(also, "elevations")
	}
	if c.Digest != "" {
		also = append(also, "digest at "+c.Digest)
	}
	status := "nothing sent yet"
	switch {
	case c.Problem != "":
		status = "stopped. " + c.Problem
	case len(c.Deliveries) > 0:
		last := c.Deliveries[0]
		status = strings.TrimSpace(fmt.Sprintf("%s, %s. %s", last.Status, last.UpdatedAt.Local().Format("Jan 2 15:04"), last.Detail))
	}
	return []string{c.Name, string(c.Kind), c.Host, strings.Join(also, ", "), status}
}

// messageBase is what a notification's link begins with. A command that would
// serve a question's page starts doing so first, since only then is its address known.
func (a *app) messageBase(ctx context.Context, kind notice.Kind) string {
	h := a.hosting.Load()
	// A question in a run's first step is queued a moment before there is a host.
	for h == nil && kind.Asks() && a.willHost.Load() && sleep(ctx, 10*time.Millisecond) {
		h = a.hosting.Load()
	}
	if h != nil && kind.Asks() {
		h.ensureUnlessStopped(ctx)
	}
	if public, _ := publicURL(); public == "" && kind == notice.Closed && h != nil && h.serving() {
		// That dashboard ends with the run.
		return usualURL()
	}
	return a.baseURL(ctx)
}

func (h *host) ensureUnlessStopped(ctx context.Context) {
	select {
	case <-h.done:
	default:
		h.ensure(ctx)
	}
}

func (h *host) serving() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.dashboard != nil
}
