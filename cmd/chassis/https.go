package main

import (
	"cmp"
	"context"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"chassis/domain"
	"chassis/runner/doctor"
	"chassis/runner/reach"
)

// certificateCheck is how often a server reads its certificate files again.
const certificateCheck = time.Minute

// certificateFiles are the values of the flags, which go before the environment's.
type certificateFiles struct{ cert, key string }

func (f *certificateFiles) addFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.cert, "tls-cert", "", "the PEM `file` of a certificate and its chain, for HTTPS (default $CHASSIS_TLS_CERT)")
	cmd.Flags().StringVar(&f.key, "tls-key", "", "the PEM `file` of its private key (default $CHASSIS_TLS_KEY)")
}

func (f *certificateFiles) named() (cert, key string) {
	return cmp.Or(f.cert, os.Getenv("CHASSIS_TLS_CERT")), cmp.Or(f.key, os.Getenv("CHASSIS_TLS_KEY"))
}

// dashboardURL is what the links of a dashboard on this listener begin with. certificate may be nil.
func dashboardURL(public string, listener net.Listener, certificate *reach.Certificate) (string, error) {
	switch {
	case certificate == nil:
		return cmp.Or(public, reachableURL(listener)), nil
	case public != "" && !reach.Address(public).Encrypted():
		return "", domain.Refuse(domain.Invalid, "There is a certificate, and CHASSIS_PUBLIC_URL is %s.", public).Then("Begin it with https://.")
	case public != "":
		return public, nil
	}
	u, err := url.Parse(reachableURL(listener))
	if err != nil {
		return "", err
	}
	names := certificate.Current().Leaf.DNSNames
	if i := slices.IndexFunc(names, func(name string) bool { return !strings.HasPrefix(name, "*") }); i >= 0 {
		u.Host = net.JoinHostPort(names[i], u.Port())
	}
	return "https://" + strings.TrimSuffix(u.Host, ":443"), nil
}

// serveHTTPS serves until the server is shut down, and picks up a renewed certificate until ctx ends.
func (a *app) serveHTTPS(ctx context.Context, server *http.Server, listener net.Listener, certificate *reach.Certificate) error {
	log := a.logger()
	go func() {
		for failing := false; sleep(ctx, certificateCheck); {
			err := certificate.Reload()
			if err != nil && !failing {
				log.Warn("the last good certificate stays in use", "error", err)
			}
			failing = err != nil
		}
	}()
	// Every port scan fails a handshake, which is nothing to tell the user of.
	server.ErrorLog = slog.NewLogLogger(log.Handler(), slog.LevelDebug)
	server.TLSConfig = certificate.Config()
	return server.ServeTLS(listener, "", "")
}

// site tells the doctor where links point, also when the database could not be opened.
func (a *app) site(ctx context.Context) (doctor.Site, error) {
	address, err := publicURL()
	if address == "" && a.db != nil {
		address, _ = a.serverURL(ctx)
	}
	site := doctor.Site{Address: reach.Address(cmp.Or(address, usualURL())), Expected: address != ""}
	site.CertFile, site.KeyFile = a.tls.named()
	return site, err
}
