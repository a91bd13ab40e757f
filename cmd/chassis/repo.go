package main

import (
	"context"

	"chassis/runner/transport"
	"chassis/runner/workspace"
)

// addRepository registers a remote's URL or a folder of this machine.
func (a *app) addRepository(ctx context.Context, name, location string) error {
	if transport.IsURL(location) {
		url, err := a.runner.AddRemote(ctx, name, location)
		return a.did(err, "Registered %s as %s. Runs fetch it, and push their branches there.", url, name)
	}
	source, err := workspace.Inspect(ctx, location, "")
	if err != nil {
		return err
	}
	return a.did(a.db.AddRepository(ctx, name, source.Root), "Registered %s as %s.", source.Root, name)
}

// repositoryAt returns the name under which runs know the repository at a URL or in a folder.
func repositoryAt(ctx context.Context, location string) (string, error) {
	if transport.IsURL(location) {
		return transport.ParseURL(location)
	}
	source, err := workspace.Inspect(ctx, location, "")
	return source.Root, err
}
