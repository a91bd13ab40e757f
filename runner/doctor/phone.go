package doctor

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path/filepath"
	"runtime"
	"time"

	"chassis/runner/reach"
)

const (
	probeTime   = 5 * time.Second
	renewalTime = 14 * 24 * time.Hour
)

// Site is where the dashboard is, or would be.
type Site struct {
	Address reach.Address
	// Expected says that the address was configured or announced, so that something should answer there.
	Expected bool
	// CertFile and KeyFile are empty unless Chassis itself serves HTTPS.
	CertFile, KeyFile string
}

// phone checks the way from a question to a person. A run can go ahead without it, so it only warns.
func (e *examination) phone(ctx context.Context) {
	site, err := e.Site(ctx)
	if !e.passed("address", err, "") {
		return
	}
	if shortfall := site.Address.Shortfall(); shortfall != nil {
		e.warn("address", shortfall.Reason, shortfall.Remedy)
	} else {
		e.ok("address", "Links point at %s, where a phone can install the app and use push and passkeys.", site.Address)
	}
	e.certificate(site)
	if site.Expected {
		e.report(probe(ctx, site.Address))
	}
	const pauses = "A closed laptop pauses both the work and the approvals: no question is sent, and no link opens, until it wakes."
	if batteries, _ := filepath.Glob("/sys/class/power_supply/BAT*"); len(batteries) > 0 || runtime.GOOS == "darwin" {
		e.warn("sleep", pauses, "Keep it open, plugged in and awake, or run Chassis on a machine that stays on. docs/phone.md says how.")
	} else {
		e.ok("sleep", "No battery was found, so this machine probably stays awake. %s", pauses)
	}
}

func (e *examination) certificate(site Site) {
	const check = "certificate"
	c, err := reach.LoadCertificate(site.CertFile, site.KeyFile)
	if err != nil {
		f := failure(check, err, "")
		e.warn(check, f.Detail, f.Remedy)
	}
	if c == nil {
		return
	}
	leaf := c.Current().Leaf
	ends := leaf.NotAfter.Format(time.DateOnly)
	switch {
	case site.Expected && leaf.VerifyHostname(site.Address.Host()) != nil:
		e.warn(check, "The certificate is not for "+site.Address.Host()+".", "Get one for that name, or change CHASSIS_PUBLIC_URL.")
	case time.Until(leaf.NotAfter) < renewalTime:
		e.warn(check, "The certificate expires on "+ends+".", "Renew it. A running server picks the new files up by itself.")
	default:
		e.ok(check, "It matches its key, and lasts until %s.", ends)
	}
}

// probe asks for /healthz as a browser on this machine would.
func probe(ctx context.Context, address reach.Address) Finding {
	ctx, cancel := context.WithTimeout(ctx, probeTime)
	defer cancel()
	f := Finding{Check: "server", Status: Warning, Remedy: "Start chassis serve, and check that the proxy or tailnet forwards to the address that it listens on."}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, string(address)+"/healthz", nil)
	var reply *http.Response
	if err == nil {
		client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
		reply, err = client.Do(request)
	}
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		f.Detail = fmt.Sprintf("This machine does not trust the certificate at %s: %v.", address, untrusted.Err)
		f.Remedy = "Use one from a public authority, with its chain, or install your own authority on each device."
		return f
	} else if err != nil {
		f.Detail = fmt.Sprintf("Nothing answers at %s: %v.", address, err)
		return f
	}
	defer reply.Body.Close()
	var health struct{ Status string }
	if json.NewDecoder(io.LimitReader(reply.Body, 1<<10)).Decode(&health) != nil || reply.StatusCode != http.StatusOK || health.Status != "ok" {
		f.Detail = fmt.Sprintf("%s answers with the status %d, and not as a healthy Chassis does.", address, reply.StatusCode)
		return f
	}
	return Finding{Check: f.Check, Status: OK, Detail: fmt.Sprintf("Chassis answers at %s, as seen from this machine.", address)}
}
