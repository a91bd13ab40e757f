package notify

import (
	"context"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"time"
)

// ntfyRefill is how long a spent allowance takes to gain one request. The 429 does not say so.
const ntfyRefill = 5 * time.Second

var ntfyTopic = regexp.MustCompile(`/[-_A-Za-z0-9]{1,64}$`)

// ntfy takes JSON at the server's root only, so the topic moves from the URL into the body.
var ntfy = service{
	example:    "https://ntfy.sh/TOPIC, or https://:TOKEN@HOST/TOPIC",
	check:      func(u *url.URL) bool { return ntfyTopic.MatchString(u.Path) },
	selfHosted: true,
	dead:       []int{http.StatusUnauthorized, http.StatusForbidden},
	send: func(ctx context.Context, client *http.Client, l letter) (*http.Response, error) {
		u, err := url.Parse(l.to.URL)
		if err != nil {
			return nil, err
		}
		var topic string
		u.Path, topic = path.Split(u.Path)
		header := http.Header{}
		if token, given := u.User.Password(); given && u.User.Username() == "" {
			header.Set("Authorization", "Bearer "+token)
			u.User = nil
		}
		priority := 3
		if l.urgent() {
			priority = 4
		}
		return post(ctx, client, u.String(), encode(object{
			"topic": topic, "title": fit(l.Title, 250), "message": lines(fit(l.Body, 2000), l.Proof()), "priority": priority,
			"click": l.link, "actions": []object{{"action": "view", "label": l.label(), "url": l.link}},
		}), header)
	},
	refine: func(r *reply, a answer, _ letter) {
		r.quote(a.complaint())
		if r.verdict == slowDown {
			r.pause = max(r.pause, ntfyRefill)
		}
	},
}
