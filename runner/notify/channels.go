package notify

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // A digest's time zone must mean the same on a node that has no zone files.

	"chassis/domain"
	"chassis/domain/notice"
	"chassis/storage"
)

const maxURL = 4096

var channelName = regexp.MustCompile(`^[a-z0-9][a-z0-9-]{0,39}$`)

// NewChannel is what an admin asks for. Its JSON is a promise.
type NewChannel struct {
	Kind string `json:"kind"`
	URL  string `json:"url"`
	// Name is the kind by default, with a number after the first.
	Name       string `json:"name"`
	Elevations bool   `json:"elevations"`
	Digest     string `json:"digest_time"`
}

// Added is a new channel.
type Added struct {
	notice.Channel
	// Secret is what a webhook's receiver checks signatures with. It cannot be read again.
	Secret string `json:"secret,omitempty"`
}

// Add stores a channel, with its URL encrypted. It sends nothing.
func (n *Notifier) Add(ctx context.Context, c NewChannel) (added Added, err error) {
	added.Channel = notice.Channel{Name: c.Name, Elevations: c.Elevations, Digest: strings.TrimSpace(c.Digest), CreatedAt: time.Now(), Deliveries: []notice.Delivery{}}
	if added.Kind, err = notice.ParseService(c.Kind); err != nil {
		return Added{}, err
	}
	u, err := parseURL(added.Kind, c.URL)
	if err != nil {
		return Added{}, err
	}
	digestAt, err := nextDigest(added.Digest, added.CreatedAt)
	if err != nil {
		return Added{}, err
	}
	if added.Name, err = n.nameFor(ctx, c.Name, added.Kind); err != nil {
		return Added{}, err
	}
	if added.Host = u.Host; added.Kind == notice.Webhook {
		added.Secret = newWebhookSecret()
	}
	k, err := n.key()
	if err != nil {
		return Added{}, err
	}
	sealed, err := k.seal(added.Name, target{URL: u.String(), Secret: added.Secret})
	if err != nil {
		return Added{}, err
	}
	if err := n.db.AddChannel(ctx, added.Channel, sealed, digestAt); err != nil {
		return Added{}, err
	}
	return added, nil
}

// parseURL never quotes the URL, which is a secret.
func parseURL(kind notice.Service, address string) (*url.URL, error) {
	s := services[kind]
	u, err := url.Parse(strings.TrimSpace(address))
	if err != nil || len(address) > maxURL || u.Scheme != "https" && u.Scheme != "http" || u.Hostname() == "" || s.check != nil && !s.check(u) {
		return nil, domain.Refuse(domain.Invalid, "That is not the URL of a %s channel.", kind).Then("Give one like this: %s", s.example)
	}
	if u.Scheme == "http" && !s.selfHosted && u.Hostname() != "localhost" && !net.ParseIP(u.Hostname()).IsLoopback() {
		return nil, domain.Refuse(domain.Invalid, "The URL is a secret, and http would send it in the clear.").Then("Begin it with https.")
	}
	u.Fragment = ""
	return u, nil
}

func (n *Notifier) nameFor(ctx context.Context, given string, kind notice.Service) (string, error) {
	if given != "" {
		if !channelName.MatchString(given) {
			return "", domain.Refuse(domain.Invalid, "That cannot name a channel.").Then("Use up to 40 small letters, digits and hyphens.")
		}
		return given, nil
	}
	channels, err := n.db.Channels(ctx)
	name := string(kind)
	for i := 2; slices.ContainsFunc(channels, func(c storage.ChannelRow) bool { return c.Name == name }); i++ {
		name = fmt.Sprintf("%s-%d", kind, i)
	}
	return name, err
}

// nextDigest returns the first time after now that a setting such as "07:30 Europe/Berlin" names, and zero for "".
func nextDigest(setting string, now time.Time) (time.Time, error) {
	if setting == "" {
		return time.Time{}, nil
	}
	clock, place, zoned := strings.Cut(setting, " ")
	at, err := time.Parse("15:04", clock)
	zone := time.Local
	if err == nil && zoned {
		zone, err = time.LoadLocation(strings.TrimSpace(place))
	}
	if err != nil {
		return time.Time{}, domain.Refuse(domain.Invalid, "The digest's time cannot be read.").Then("Write it as 07:30, or as 07:30 Europe/Berlin.")
	}
	year, month, day := now.In(zone).Date()
	next := time.Date(year, month, day, at.Hour(), at.Minute(), 0, 0, zone)
	if !next.After(now) {
		next = time.Date(year, month, day+1, at.Hour(), at.Minute(), 0, 0, zone)
	}
	return next, nil
}

// Channels lists the channels that are not devices.
func (n *Notifier) Channels(ctx context.Context) ([]notice.Channel, error) {
	rows, err := n.db.Channels(ctx)
	channels := make([]notice.Channel, len(rows))
	for i, row := range rows {
		if row.Problem != "" {
			row.Problem += " It gets nothing more until a test succeeds."
		}
		if err := n.canOpen(row); err != nil {
			row.Problem = err.Error()
		}
		channels[i] = row.Channel
	}
	return channels, err
}

func (n *Notifier) canOpen(row storage.ChannelRow) error {
	k, err := n.key()
	if err == nil && k.id() != row.KeyID {
		return domain.Refuse(domain.Conflict, "The channel was added under another secret key, so this process cannot send to it.").
			Then("Set %s to that key, or remove the channel and add it again.", KeyVariable)
	}
	return err
}

func (n *Notifier) channel(ctx context.Context, name string) (storage.ChannelRow, error) {
	rows, err := n.db.Channels(ctx)
	if err != nil {
		return storage.ChannelRow{}, err
	}
	if i := slices.IndexFunc(rows, func(c storage.ChannelRow) bool { return c.Name == name }); i >= 0 {
		return rows[i], nil
	}
	return storage.ChannelRow{}, storage.NoSuchChannel()
}

// Change holds the settings to change. Its JSON is a promise.
type Change struct {
	Elevations *bool   `json:"elevations"`
	Digest     *string `json:"digest_time"`
}

// Set changes what a channel is told.
func (n *Notifier) Set(ctx context.Context, name string, change Change) (notice.Channel, error) {
	c, err := n.channel(ctx, name)
	if err != nil {
		return notice.Channel{}, err
	}
	if change.Elevations != nil {
		c.Elevations = *change.Elevations
	}
	if change.Digest != nil {
		c.Digest = strings.TrimSpace(*change.Digest)
	}
	now := time.Now()
	digestAt, err := nextDigest(c.Digest, now)
	if err != nil {
		return notice.Channel{}, err
	}
	return c.Channel, n.db.SetChannel(ctx, c.Channel, digestAt, now)
}

// Test sends a message the way that all others go, and waits to see how it fares.
// It returns a pending delivery if the channel is held up for longer than a send may take.
func (n *Notifier) Test(ctx context.Context, name, by string) (notice.Delivery, error) {
	c, err := n.channel(ctx, name)
	if err == nil {
		err = n.canOpen(c)
	}
	if err != nil {
		return notice.Delivery{}, err
	}
	return n.test(ctx, name, "", by)
}

// TestDevice is Test for one of a user's own push subscriptions.
func (n *Notifier) TestDevice(ctx context.Context, user, id string) (notice.Delivery, error) {
	return n.test(ctx, id, user, user)
}

func (n *Notifier) test(ctx context.Context, name, owner, by string) (notice.Delivery, error) {
	id, err := n.db.Enqueue(ctx, name, owner, notice.TestBy(by, time.Now()))
	if err != nil {
		return notice.Delivery{}, err
	}
	n.Wake()
	for deadline := time.Now().Add(lease); ; time.Sleep(lastLook / 2) {
		d, err := n.db.Delivery(ctx, id)
		if err != nil || d.Status != notice.Pending || time.Now().After(deadline) || time.Until(d.NextAt) > lease {
			return d, err
		}
	}
}
