package main

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"chassis/domain"
)

const listenUsage = "the `address` to listen on (default " + defaultListen + ")"

// defaultDrain leaves time to release the claims within the 30 seconds that supervisors commonly allow.
const defaultDrain = 20 * time.Second

// nodeFlags say what kind of node a server is.
type nodeFlags struct {
	role      domain.NodeRole
	providers []string
	drain     time.Duration
}

func (n nodeFlags) check() error {
	switch {
	case !slices.Contains([]domain.NodeRole{domain.AllNode, domain.WebNode, domain.RunnerNode}, n.role):
		return domain.Refuse(domain.Invalid, "%q is not a node's role.", n.role).Then("Use all, web or runner.")
	case n.role == domain.WebNode && len(n.providers) > 0:
		return domain.Refuse(domain.Invalid, "A web node takes no work, so it has no providers.").Then("Give --providers to the nodes that drive runs.")
	case n.drain < 0:
		return domain.Refuse(domain.Invalid, "--drain cannot be %s.", n.drain).Then("Give a length of time such as 10m, or 0 to stop at once.")
	}
	return nil
}

func (a *app) serveCommand() *cobra.Command {
	var address string
	var node nodeFlags
	cmd := command("serve", "Serve the dashboard and the API, and carry runs on", func(cmd *cobra.Command, _ []string) error {
		if err := node.check(); err != nil {
			return err
		}
		a.node = node
		return a.serve(cmd.Context(), address, func(ctx context.Context, url string) error {
			if node.role == domain.RunnerNode {
				return a.result(map[string]string{"url": url}, "Chassis is driving runs, with /healthz and /metrics at %s", url)
			}
			if err := a.result(map[string]string{"url": url}, "Chassis is serving at %s", url); err != nil {
				return err
			}
			a.warnOfAddress(url)
			return a.offerSetup(ctx, url, "")
		})
	})
	cmd.Flags().StringVar(&address, "listen", "", listenUsage)
	cmd.Flags().StringVar((*string)(&node.role), "role", string(domain.AllNode), "this node's `role`: all, web (drives no run) or runner (serves no page)")
	cmd.Flags().StringSliceVar(&node.providers, "providers", nil, "take dispatches for these `names` only, where handoff is one (default all that are here)")
	cmd.Flags().DurationVar(&node.drain, "drain", defaultDrain, "the `time` that work under way gets to finish after SIGTERM")
	a.tls.addFlags(cmd)
	return cmd
}

// serve runs the dashboard and the runner until ctx ends. It calls ready once they are up.
func (a *app) serve(ctx context.Context, address string, ready func(ctx context.Context, url string) error) error {
	listener, err := listen(address)
	if err != nil {
		return err
	}
	defer listener.Close()
	if err := a.open(ctx); err != nil {
		return err
	}
	d, err := a.serveDashboard(ctx, listener)
	if err != nil {
		return err
	}
	defer d.stop()

	// The runner outlives ctx for as long as it drains.
	driving, stopDriving := context.WithCancel(context.WithoutCancel(ctx))
	defer stopDriving()
	serving, stop := context.WithCancel(ctx)
	defer stop()
	served := make(chan error, 1)
	go func() {
		served <- a.runner.Serve(driving)
		stop()
		stopDriving()
	}()
	if err = ready(serving, d.url); err == nil {
		select {
		case err = <-d.failed:
		case <-serving.Done():
		}
	}
	if a.node.drain > 0 && errors.Is(context.Cause(ctx), exitStatus(128+syscall.SIGTERM)) {
		a.drain(driving, d)
	}
	stopDriving()
	if err = cmp.Or(<-served, err); ctx.Err() != nil {
		return nil // being told to stop is how a server ends
	}
	return err
}

// drain sends viewers and runs to other nodes, and waits for the work under way.
func (a *app) drain(ctx context.Context, d *dashboard) {
	ctx, cancel := context.WithTimeout(ctx, a.node.drain)
	defer cancel()
	a.runner.BeginDrain()
	a.say("Draining: work under way has %s to finish. Another signal ends it at once.", a.node.drain)
	d.closeSockets()
	a.runner.Drain(ctx)
}
