package notify

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"net/http"
	"strconv"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"chassis/domain"
)

func newWebhookSecret() string {
	secret := make([]byte, 32)
	_, _ = rand.Read(secret) // It never fails.
	return "whsec_" + base64.StdEncoding.EncodeToString(secret)
}

// webhookData is a promise to receivers.
type webhookData struct {
	Title    string        `json:"title"`
	Body     string        `json:"body"`
	URL      string        `json:"url"`
	Run      string        `json:"run,omitempty"`
	Fork     string        `json:"fork,omitempty"`
	Seq      int64         `json:"seq,omitempty"`
	Head     domain.Digest `json:"head,omitempty"`
	Terminal string        `json:"terminal,omitempty"`
	Success  *bool         `json:"success,omitempty"`
}

// webhook follows Standard Webhooks, under which whatever is not 2xx or 410 is tried again.
var webhook = service{
	example:    "https://example.com/hooks/chassis",
	selfHosted: true,
	dead:       []int{http.StatusGone},
	send: func(ctx context.Context, client *http.Client, l letter) (*http.Response, error) {
		body := encode(object{"type": l.Kind, "timestamp": l.At.UTC(), "data": webhookData{
			Title: l.Title, Body: l.Body, URL: l.link, Run: l.Run, Fork: l.Fork, Seq: l.Seq, Head: l.Head, Terminal: l.Terminal, Success: l.Success,
		}})
		signer, err := standardwebhooks.NewWebhook(l.to.Secret)
		if err != nil {
			return nil, err
		}
		now := time.Now()
		signature, err := signer.Sign(l.id, now, body)
		if err != nil {
			return nil, err
		}
		return post(ctx, client, l.to.URL, body, http.Header{
			"Webhook-Id": {l.id}, "Webhook-Timestamp": {strconv.FormatInt(now.Unix(), 10)}, "Webhook-Signature": {signature},
		})
	},
	refine: func(r *reply, a answer, _ letter) {
		switch {
		case a.status == http.StatusBadGateway, a.status == http.StatusGatewayTimeout:
			r.verdict = slowDown
		case r.verdict == rejected:
			r.verdict = passing
		}
	},
}
