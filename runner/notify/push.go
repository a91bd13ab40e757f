package notify

import (
	"context"
	"crypto/ecdh"
	"encoding/base64"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"syscall"
	"time"

	webpush "github.com/SherClockHolmes/webpush-go"

	"chassis/domain"
	"chassis/runner/reach"
	"chassis/storage"
)

// PushSubscription is what a browser's PushSubscription.toJSON returns.
type PushSubscription struct {
	Endpoint       string   `json:"endpoint"`
	ExpirationTime *float64 `json:"expirationTime"`
	Keys           PushKeys `json:"keys"`
}

// PushKeys are a device's, in base64url.
type PushKeys struct {
	P256dh string `json:"p256dh"`
	Auth   string `json:"auth"`
}

func (k PushKeys) valid() bool {
	decode := func(text string) []byte {
		value, err := base64.RawURLEncoding.DecodeString(strings.TrimRight(text, "="))
		if err != nil {
			return nil
		}
		return value
	}
	_, err := ecdh.P256().NewPublicKey(decode(k.P256dh))
	return err == nil && len(decode(k.Auth)) == 16
}

// PushKey returns the applicationServerKey that a browser subscribes with.
func (n *Notifier) PushKey() (string, error) {
	k, err := n.key()
	if err != nil {
		return "", err
	}
	public, _, err := k.vapid()
	return public, err
}

// Subscribe has a user's device told of what every channel is told, and returns
// the subscription's ID. session and device say which one it is, in the list of devices.
func (n *Notifier) Subscribe(ctx context.Context, user, session, device string, s PushSubscription) (string, error) {
	const remedy = "Send the JSON of the browser's PushSubscription as it is."
	u, err := url.Parse(s.Endpoint)
	if err != nil || len(s.Endpoint) > maxURL || u.Scheme != "https" || u.Hostname() == "" || u.User != nil {
		return "", domain.Refuse(domain.Invalid, "The endpoint is not an https URL.").Then(remedy)
	}
	if !s.Keys.valid() {
		return "", domain.Refuse(domain.Invalid, "The keys are not a P-256 point and a secret of 16 bytes.").Then(remedy)
	}
	k, err := n.key()
	if err != nil {
		return "", err
	}
	id := storage.SubscriptionID(s.Endpoint)
	sealed, err := k.seal(id, target{URL: s.Endpoint, Keys: s.Keys})
	if err != nil {
		return "", err
	}
	return id, n.db.Subscribe(ctx, storage.Subscription{ID: id, User: user, Session: session, Device: device, Host: u.Host}, sealed)
}

var push = service{
	dead: []int{http.StatusNotFound, http.StatusGone},
	send: func(ctx context.Context, client *http.Client, l letter) (*http.Response, error) {
		public, private, err := l.key.vapid()
		if err != nil {
			return nil, err
		}
		options := webpush.Options{
			HTTPClient: client, VAPIDPublicKey: public, VAPIDPrivateKey: private, Subscriber: contact(l.base),
			TTL: int(shelfLife.Seconds()), Urgency: webpush.UrgencyNormal,
			// A phone that was off gets the answer in place of the question.
			Topic: string(domain.DigestOf([]byte(l.Subject())))[:32],
		}
		if l.urgent() {
			options.Urgency = webpush.UrgencyHigh
		}
		// A subscription belongs to the address at which it was made, so the link is only a path.
		payload := encode(object{"title": l.Title, "body": lines(l.Body, l.Proof()), "url": l.Path, "tag": l.Subject()})
		return webpush.SendNotificationWithContext(ctx, payload,
			&webpush.Subscription{Endpoint: l.to.URL, Keys: webpush.Keys{P256dh: l.to.Keys.P256dh, Auth: l.to.Keys.Auth}}, &options)
	},
}

// contact is whom a push service is told to turn to. Apple refuses one at localhost.
func contact(base string) string {
	if address := reach.Address(base); address.Encrypted() && !address.Loopback() {
		return base
	}
	return "chassis@example.com"
}

var errNotPublic = errors.New("the address is not public")

// publicTransport keeps an endpoint, which any user may name, from reaching into the
// server's own network. It judges the address that is dialled, and so uses no proxy.
func publicTransport() http.RoundTripper {
	dialer := &net.Dialer{Control: func(_, address string, _ syscall.RawConn) error {
		if to, err := netip.ParseAddrPort(address); err != nil || !isPublic(to.Addr()) {
			return errNotPublic
		}
		return nil
	}}
	return &http.Transport{DialContext: dialer.DialContext, ForceAttemptHTTP2: true, IdleConnTimeout: time.Minute}
}

// innerNetworks are not public, though netip does not call them private. Tailnets use the second.
var innerNetworks = []netip.Prefix{
	netip.MustParsePrefix("0.0.0.0/8"), netip.MustParsePrefix("100.64.0.0/10"), netip.MustParsePrefix("192.0.0.0/24"),
	netip.MustParsePrefix("198.18.0.0/15"), netip.MustParsePrefix("240.0.0.0/4"), netip.MustParsePrefix("64:ff9b:1::/48"),
}

func isPublic(address netip.Addr) bool {
	address = address.Unmap()
	return address.IsGlobalUnicast() && !address.IsPrivate() &&
		!slices.ContainsFunc(innerNetworks, func(network netip.Prefix) bool { return network.Contains(address) })
}
