package main

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/http"
	"os"
	"sync"
	"time"

	"chassis/domain"
	"chassis/runner/reach"
	"chassis/web"
)

const (
	announcement  = 6 * time.Second
	setupLinkLife = 30 * time.Minute
	drainTime     = 3 * time.Second
)

// dashboard is the web app, listening.
type dashboard struct {
	url string
	// failed receives the error that ends it early.
	failed             chan error
	stop, closeSockets func()
}

func listen(address string) (net.Listener, error) {
	address = cmp.Or(address, os.Getenv("CHASSIS_LISTEN"), defaultListen)
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, domain.Refuse(domain.Unavailable, "Cannot listen on %s: %v.", address, cmp.Or(errors.Unwrap(err), err)).
			Then("Choose another address, as --listen HOST:PORT.")
	}
	return listener, nil
}

// serveDashboard serves on the listener, and tells other processes where to link to.
func (a *app) serveDashboard(ctx context.Context, listener net.Listener) (*dashboard, error) {
	public, err := publicURL()
	if err != nil {
		return nil, err
	}
	certificate, err := reach.LoadCertificate(a.tls.named())
	if err != nil {
		return nil, err
	}
	url, err := dashboardURL(public, listener, certificate)
	if err != nil {
		return nil, err
	}
	handler, err := web.New(web.Options{DB: a.db, Runner: a.runner, PublicURL: public, Log: a.logger()})
	if err != nil {
		return nil, err
	}
	d := &dashboard{url: url, failed: make(chan error, 1), closeSockets: handler.CloseSockets}
	announce := func(ctx context.Context) error {
		if a.runner.Role() == domain.RunnerNode {
			return nil // no link may lead here
		}
		return a.db.AnnounceServer(ctx, a.runner.Node(), d.url, announcement)
	}
	if err := announce(ctx); err != nil {
		return nil, err
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	running.Go(func() {
		if certificate != nil {
			d.failed <- a.serveHTTPS(ctx, server, listener, certificate)
		} else {
			d.failed <- server.Serve(listener)
		}
	})
	running.Go(func() {
		for sleep(ctx, announcement/3) {
			_ = announce(ctx) // the next round tries again
		}
	})
	d.stop = sync.OnceFunc(func() {
		cancel()
		drain, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTime)
		defer cancel()
		handler.Close()
		if server.Shutdown(drain) != nil {
			_ = server.Close()
		}
		running.Wait()
		_ = a.db.WithdrawServer(drain, a.runner.Node()) // it lapses by itself
	})
	return d, nil
}

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// offerSetup prints the link that creates the first user, while there is none. It leads on to the page next.
func (a *app) offerSetup(ctx context.Context, base, next string) error {
	token, err := a.db.CreateSetupLink(ctx, setupLinkLife)
	if domain.IsRefusal(err, domain.Conflict) {
		return nil
	} else if err != nil {
		return err
	}
	a.say("Nobody can sign in yet. This link creates the first admin. It works once, for %d minutes:", int(setupLinkLife.Minutes()))
	a.say("  %s%s", base, web.SetupPath(token, next))
	a.say("  or run: chassis user add NAME --role admin")
	return nil
}
