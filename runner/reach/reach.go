// Package reach judges, from its text alone, what a phone can do with the address that links begin with.
package reach

import (
	"net/netip"
	"net/url"
	"strings"

	"chassis/domain"
)

// Address is a scheme and a host, such as https://chassis.example.com.
type Address string

// Host is the address's name or IP address, without a port.
func (a Address) Host() string {
	u, err := url.Parse(string(a))
	if err != nil {
		return ""
	}
	return strings.ToLower(u.Hostname())
}

// Encrypted reports whether the address is HTTPS.
func (a Address) Encrypted() bool { return strings.HasPrefix(string(a), "https://") }

func (a Address) localName() bool {
	return strings.HasSuffix("."+strings.TrimSuffix(a.Host(), "."), ".localhost")
}

// Loopback reports whether the address leads each device to itself.
func (a Address) Loopback() bool {
	ip, err := netip.ParseAddr(a.Host())
	return a.localName() || err == nil && (ip.Unmap().IsLoopback() || ip.IsUnspecified())
}

// TakesPasskeys reports whether browsers allow passkeys there: at a name, over HTTPS unless it is localhost.
func (a Address) TakesPasskeys() bool {
	_, notIP := netip.ParseAddr(a.Host())
	return notIP != nil && (a.Encrypted() || a.localName())
}

// Shortfall says what a phone cannot do at the address, and is nil when it can do everything.
func (a Address) Shortfall() *domain.Refusal {
	const remedy = "Put Chassis behind a tailnet or a reverse proxy, or give it certificate files, and set CHASSIS_PUBLIC_URL to the HTTPS address. docs/phone.md has the steps."
	switch {
	case a.Loopback():
		return domain.Refuse(domain.Unavailable, "Links point at %s, which is loopback: a phone cannot open them.", a).Then(remedy)
	case !a.Encrypted():
		return domain.Refuse(domain.Unavailable,
			"Links point at %s, which is plain HTTP: passwords cross the network unencrypted, and a phone gets no app, push or passkey.", a).Then(remedy)
	case !a.TakesPasskeys():
		return domain.Refuse(domain.Unavailable, "Links point at %s, and passkeys do not work at an IP address.", a).
			Then("Give the machine a name, and put that in its certificate and in CHASSIS_PUBLIC_URL.")
	}
	return nil
}
