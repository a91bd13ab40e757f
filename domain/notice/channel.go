package notice

import (
	"slices"
	"time"

	"chassis/domain"
)

// Service is the kind of a channel.
type Service string

// The kinds of channel. One of the kind Push is a user's device, which subscribes itself.
const (
	Slack    Service = "slack"
	Discord  Service = "discord"
	Teams    Service = "teams"
	Telegram Service = "telegram"
	Ntfy     Service = "ntfy"
	Webhook  Service = "webhook"
	Push     Service = "push"
)

// Services lists the kinds of channel that an admin can add.
func Services() []Service { return []Service{Slack, Discord, Teams, Telegram, Ntfy, Webhook} }

// ParseService reads a kind of channel. It does not quote a wrong one, which may be a URL in the wrong place.
func ParseService(name string) (Service, error) {
	if !slices.Contains(Services(), Service(name)) {
		return "", domain.Refuse(domain.Invalid, "That is not a kind of channel.").Then("Use slack, discord, teams, telegram, ntfy or webhook.")
	}
	return Service(name), nil
}

// Channel is a place that messages go to, without its secrets. Its JSON is a promise.
type Channel struct {
	Name string  `json:"name"`
	Kind Service `json:"kind"`
	Host string  `json:"host"`
	// Elevations says that it is also told of the forks that go to the operator.
	Elevations bool `json:"elevations"`
	// Digest is a time of day and maybe a time zone, or empty for no digest.
	Digest string `json:"digest_time"`
	// Problem says why nothing is sent to it, or is empty.
	Problem   string    `json:"problem"`
	CreatedAt time.Time `json:"created_at"`
	// Deliveries holds the latest ones, newest first.
	Deliveries []Delivery `json:"deliveries"`
}

// Status is how a delivery stands.
type Status string

// The statuses of a delivery. No service says whether a person saw a message, so the best is Accepted.
const (
	Pending  Status = "pending"
	Accepted Status = "accepted"
	Failed   Status = "failed"
	Skipped  Status = "skipped"
)

// Delivery is one message on its way to one channel. Its JSON is a promise.
type Delivery struct {
	ID       int64  `json:"id"`
	Kind     Kind   `json:"kind"`
	Title    string `json:"title"`
	Status   Status `json:"status"`
	Attempts int    `json:"attempts"`
	// Detail says why the last attempt failed, or why none was made.
	Detail    string    `json:"detail"`
	UpdatedAt time.Time `json:"updated_at"`
	// NextAt is when a pending one is tried.
	NextAt time.Time `json:"next_attempt_at,omitzero"`
}

// TestResult says how a test message fared.
func (d Delivery) TestResult() string {
	switch d.Status {
	case Accepted:
		return "The service accepted the test. See that it has arrived."
	case Pending:
		return "The test is queued, because the channel is busy or the service has asked for a pause."
	}
	return "The test failed. " + d.Detail
}
