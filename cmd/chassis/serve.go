package main

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"
)

const listenUsage = "the `address` to listen on (default " + defaultListen + ")"

func (a *app) serveCommand() *cobra.Command {
	var address string
	cmd := command("serve", "Serve the dashboard and the API, and carry runs on", func(cmd *cobra.Command, _ []string) error {
		return a.serve(cmd.Context(), address, func(ctx context.Context, url string) error {
			if err := a.result(map[string]string{"url": url}, "Chassis is serving at %s", url); err != nil {
				return err
			}
			a.warnOfAddress(url)
			return a.offerSetup(ctx, url, "")
		})
	})
	cmd.Flags().StringVar(&address, "listen", "", listenUsage)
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

	serving, stop := context.WithCancel(ctx)
	defer stop()
	served := make(chan error, 1)
	go func() {
		served <- a.runner.Serve(serving)
		stop()
	}()
	if err = ready(serving, d.url); err == nil {
		select {
		case err = <-d.failed:
		case <-serving.Done():
		}
	}
	stop()
	if err = cmp.Or(<-served, err); ctx.Err() != nil {
		return nil // being told to stop is how a server ends
	}
	return err
}
