package notify

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var (
	slackEscape = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace
	slackError  = regexp.MustCompile(`^[a-z_]{1,60}$`)
)

// slack links with text, because a button would send an interaction that nothing here acknowledges.
var slack = service{
	example: "https://hooks.slack.com/services/…",
	dead:    []int{http.StatusForbidden, http.StatusNotFound, http.StatusGone},
	send: func(ctx context.Context, client *http.Client, l letter) (*http.Response, error) {
		plain := func(text string, limit int) object {
			return object{"type": "plain_text", "text": fit(text, limit, slackEscape), "emoji": false}
		}
		blocks := []object{
			{"type": "header", "text": plain(l.Title, 150)},
			{"type": "section", "text": plain(l.Body, 3000)},
			{"type": "section", "text": object{"type": "mrkdwn", "verbatim": true, "text": "<" + slackEscape(l.link) + "|" + l.label() + ">"}},
		}
		if proof := l.Proof(); proof != "" {
			blocks = append(blocks, object{"type": "context", "elements": []object{plain(proof, 3000)}})
		}
		return post(ctx, client, l.to.URL, encode(object{
			"text": fit(lines(l.Title, l.Body), 3000, slackEscape), "mrkdwn": false, "blocks": blocks, "unfurl_links": false, "unfurl_media": false,
		}), nil)
	},
	refine: func(r *reply, a answer, _ letter) {
		if slackError.Match(a.body) {
			r.quote(string(a.body))
		}
		r.pace(time.Second)
	},
}

var discordMarkup = regexp.MustCompile("(?m)[\\\\*_~`|<>\\[\\]#:]|^[ \t]*(?:-|\\d+\\.)")

// discordEscape puts a backslash before the last character of each piece of markup.
func discordEscape(text string) string {
	return discordMarkup.ReplaceAllStringFunc(text, func(mark string) string { return mark[:len(mark)-1] + `\` + mark[len(mark)-1:] })
}

const discordSuppressEmbeds = 4

var discord = service{
	example: "https://discord.com/api/webhooks/ID/TOKEN",
	dead:    []int{http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound},
	send: func(ctx context.Context, client *http.Client, l letter) (*http.Response, error) {
		tail := lines(l.Proof(), "<"+l.link+">")
		head := "**" + fit(l.Title, 300, discordEscape) + "**"
		content := lines(head, fit(l.Body, 2000-len(head)-len(tail)-2, discordEscape), tail)
		// Without wait, Discord also reports success for a message that it then drops.
		return post(ctx, client, withQuery(l.to.URL, "wait", "true"), encode(object{
			"content": content, "allowed_mentions": object{"parse": []string{}}, "flags": discordSuppressEmbeds,
		}), nil)
	},
	refine: func(r *reply, a answer, _ letter) {
		r.quote(a.complaint())
		var said struct {
			RetryAfter float64 `json:"retry_after"`
		}
		if json.Unmarshal(a.body, &said) == nil {
			r.pause = max(r.pause, seconds(said.RetryAfter))
		}
		if a.header.Get("X-RateLimit-Remaining") == "0" {
			r.pause = max(r.pause, retryAfter(a.header.Get("X-RateLimit-Reset-After")))
		}
	},
}

// teamsBlocks keeps a card far below the 28 KB at which posting fails.
const teamsBlocks = 30

// teams writes text as runs, which unlike text blocks are never read as Markdown.
var teams = service{
	example: "the URL that the Workflows trigger shows",
	dead:    []int{http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound, http.StatusGone},
	send: func(ctx context.Context, client *http.Client, l letter) (*http.Response, error) {
		var body []object
		for i, line := range strings.SplitN(lines(l.Title, l.Body, l.Proof()), "\n", teamsBlocks) {
			run := object{"type": "TextRun", "text": inert(line)}
			if i == 0 {
				run["weight"] = "Bolder"
			}
			body = append(body, object{"type": "RichTextBlock", "inlines": []object{run}})
		}
		card := object{
			"type": "AdaptiveCard", "version": "1.4", "body": body,
			"actions": []object{{"type": "Action.OpenUrl", "title": l.label(), "url": l.link}},
		}
		return post(ctx, client, l.to.URL, encode(object{"type": "message", "attachments": []object{
			{"contentType": "application/vnd.microsoft.card.adaptive", "contentUrl": nil, "content": card},
		}}), nil)
	},
	refine: func(r *reply, a answer, _ letter) { r.quote(a.complaint()) },
}

var telegramPath = regexp.MustCompile(`/bot[^/]+/sendMessage$`)

// telegram names no parse_mode, so nothing is markup. The link is in the text, because a button refuses a host such as localhost.
var telegram = service{
	example: "https://api.telegram.org/botTOKEN/sendMessage?chat_id=ID",
	check:   func(u *url.URL) bool { return telegramPath.MatchString(u.Path) && u.Query().Get("chat_id") != "" },
	dead:    []int{http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound},
	send: func(ctx context.Context, client *http.Client, l letter) (*http.Response, error) {
		address, _, _ := strings.Cut(l.to.URL, "?")
		message := object{
			"chat_id": queryOf(l.to.URL).Get("chat_id"), "link_preview_options": object{"is_disabled": true},
			"text": lines(fit(lines(l.Title, l.Body), 3000), l.Proof(), l.link),
		}
		if topic, err := strconv.Atoi(queryOf(l.to.URL).Get("message_thread_id")); err == nil {
			message["message_thread_id"] = topic
		}
		return post(ctx, client, address, encode(message), nil)
	},
	refine: func(r *reply, a answer, l letter) {
		r.quote(a.complaint())
		var said struct {
			Parameters struct {
				RetryAfter float64 `json:"retry_after"`
				MigrateTo  int64   `json:"migrate_to_chat_id"`
			}
		}
		_ = json.Unmarshal(a.body, &said) // Most replies have no parameters.
		r.pause = max(r.pause, seconds(said.Parameters.RetryAfter))
		if chat := said.Parameters.MigrateTo; chat != 0 {
			r.verdict, r.pause, r.movedTo = slowDown, time.Second, withQuery(l.to.URL, "chat_id", strconv.FormatInt(chat, 10))
		}
		r.pace(time.Second)
		// A group's id is negative, and a group takes twenty messages a minute.
		if strings.HasPrefix(queryOf(l.to.URL).Get("chat_id"), "-") {
			r.pace(3 * time.Second)
		}
	},
}

func queryOf(address string) url.Values {
	_, query, _ := strings.Cut(address, "?")
	values, _ := url.ParseQuery(query) // What can be read of it is enough.
	return values
}

func withQuery(address, name, value string) string {
	query := queryOf(address)
	query.Set(name, value)
	address, _, _ = strings.Cut(address, "?")
	return address + "?" + query.Encode()
}
