package servicetest

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"
)

// rules collects what is wrong with a request.
type rules struct{ errs []error }

func (r *rules) need(holds bool, format string, args ...any) {
	if !holds {
		r.errs = append(r.errs, fmt.Errorf(format, args...))
	}
}

func (r *rules) length(what, text string, most int) {
	n := len(utf16.Encode([]rune(text)))
	r.need(n >= 1 && n <= most, "%s has %d characters, and may have 1 to %d", what, n, most)
}

// detected is what chat apps find in plain text and turn into a mention, a command or a link.
var detected = regexp.MustCompile(`@[\w&!]|#\w|://|(?:^|\s)/\w|\w\.[a-z]{2,}|\d+\.\d+\.\d+\.\d+`)

func (r *rules) plain(text string) {
	r.need(!detected.MatchString(text), "%q would be a mention or a link", detected.FindString(text))
}

func (r *rules) err() error { return errors.Join(r.errs...) }

// decode begins the rules for a JSON request.
func decode(request *http.Request, body []byte, into any) *rules {
	r := &rules{errs: []error{json.Unmarshal(body, into)}}
	r.need(request.Header.Get("Content-Type") == "application/json", "the content type is not JSON")
	return r
}

var (
	slackLink    = regexp.MustCompile(`^<([^|<>]+)\|[\w ]+>$`)
	slackDecoder = strings.NewReplacer("&amp;", "&", "&lt;", "<", "&gt;", ">")
)

func readSlack(_ *Server, request *http.Request, body []byte) (m Message, err error) {
	type text struct{ Type, Text string }
	var got struct {
		Text   string
		Mrkdwn *bool
		Blocks []struct {
			Type     string
			Text     text
			Elements []text
		}
	}
	r := decode(request, body, &got)
	r.length("text", got.Text, 40000)
	r.plain(got.Text)
	r.need(got.Mrkdwn != nil && !*got.Mrkdwn && !strings.ContainsAny(got.Text, "<>"), "the text may hold markup")
	r.need(len(got.Blocks) <= 50, "there are too many blocks")
	for _, block := range got.Blocks {
		texts := block.Elements
		if block.Type != "context" {
			texts = []text{block.Text}
		}
		for _, t := range texts {
			r.length(block.Type, t.Text, map[string]int{"header": 150, "section": 3000, "context": 3000}[block.Type])
			if link := slackLink.FindStringSubmatch(t.Text); t.Type == "mrkdwn" && block.Type == "section" && link != nil && m.Link == "" {
				m.Link = slackDecoder.Replace(link[1])
				continue
			}
			r.need(t.Type == "plain_text" && !strings.ContainsAny(t.Text, "<>"), "a %s may hold markup", block.Type)
			m.Text += slackDecoder.Replace(t.Text) + "\n"
		}
	}
	return m, r.err()
}

var (
	discordMessage = regexp.MustCompile(`(?s)^\*\*(.*?)\*\*\n(.*)\n<(\S+)>$`)
	discordEscaped = regexp.MustCompile(`\\([[:punct:]])`)
	discordMarkup  = regexp.MustCompile("(?m)[*_~`|<\\[]|^(?:#|>|-|\\d+\\.) ")
)

func readDiscord(_ *Server, request *http.Request, body []byte) (Message, error) {
	var got struct {
		Content  string
		Mentions struct{ Parse []string } `json:"allowed_mentions"`
	}
	r := decode(request, body, &got)
	r.length("content", got.Content, 2000)
	r.need(request.URL.Query().Get("wait") == "true", "a lost message would look like a success")
	r.need(got.Mentions.Parse != nil && len(got.Mentions.Parse) == 0, "mentions would ping")
	parts := discordMessage.FindStringSubmatch(got.Content)
	if parts == nil {
		return Message{}, errors.New("it is not a title, a text and a link")
	}
	text := parts[1] + "\n" + parts[2]
	r.need(!discordMarkup.MatchString(discordEscaped.ReplaceAllString(text, "x")), "the text holds markup")
	text = discordEscaped.ReplaceAllString(text, "$1")
	r.plain(text)
	return Message{Text: text, Link: parts[3]}, r.err()
}

func readTeams(_ *Server, request *http.Request, body []byte) (m Message, err error) {
	var got struct {
		Type        string
		Attachments []struct {
			ContentType string
			Content     struct {
				Type, Version string
				Body          []struct {
					Type    string
					Inlines []struct{ Type, Text string }
				}
				Actions []struct{ Type, Title, URL string }
			}
		}
	}
	r := decode(request, body, &got)
	r.need(len(body) <= 28<<10, "it has %d bytes", len(body))
	r.need(request.URL.Query().Get("sig") == Token, "the signature is missing")
	if got.Type != "message" || len(got.Attachments) != 1 || len(got.Attachments[0].Content.Actions) != 1 {
		return m, errors.New("it is not a message with one card and one action")
	}
	card := got.Attachments[0].Content
	r.need(got.Attachments[0].ContentType == "application/vnd.microsoft.card.adaptive" && card.Type == "AdaptiveCard" && card.Version != "", "it is no adaptive card")
	r.need(card.Actions[0].Type == "Action.OpenUrl", "its action is no link")
	for _, block := range card.Body {
		r.need(block.Type == "RichTextBlock", "a %s may hold Markdown", block.Type)
		for _, run := range block.Inlines {
			m.Text += run.Text + "\n"
		}
	}
	r.plain(m.Text)
	m.Link = card.Actions[0].URL
	return m, r.err()
}

func readTelegram(_ *Server, request *http.Request, body []byte) (Message, error) {
	var got struct {
		Chat      string `json:"chat_id"`
		Text      string
		ParseMode string          `json:"parse_mode"`
		Buttons   json.RawMessage `json:"reply_markup"`
	}
	r := decode(request, body, &got)
	r.length("text", got.Text, 4096)
	_, err := strconv.ParseInt(got.Chat, 10, 64)
	r.need(err == nil, "the chat is not found")
	r.need(got.ParseMode == "", "the text may hold markup")
	r.need(got.Buttons == nil, "a button refuses a host without a dot")
	cut := strings.LastIndex(got.Text, "\n") + 1
	r.plain(got.Text[:cut])
	return Message{Text: got.Text[:cut], Link: got.Text[cut:]}, r.err()
}

func readNtfy(_ *Server, request *http.Request, body []byte) (Message, error) {
	var got struct {
		Topic, Title, Message, Click string
		Priority                     int
		Markdown                     bool
		Actions                      []struct{ Action string }
	}
	r := decode(request, body, &got)
	r.need(request.URL.Path == "/" && got.Topic == "alerts", "JSON goes to the root, and names the topic")
	r.need(request.Header.Get("Authorization") == "Bearer "+Token, "the token is missing")
	r.need(len(got.Message) <= 4096, "a message of %d bytes becomes an attachment", len(got.Message))
	r.need(got.Priority >= 1 && got.Priority <= 5 && len(got.Actions) <= 3 && !got.Markdown, "an option is out of range")
	for _, a := range got.Actions {
		r.need(a.Action == "view", "the action %s does more than open a page", a.Action)
	}
	r.plain(got.Title + "\n" + got.Message)
	return Message{Text: got.Title + "\n" + got.Message, Link: got.Click}, r.err()
}

func readWebhook(s *Server, request *http.Request, body []byte) (Message, error) {
	var got struct {
		Type      string
		Timestamp time.Time
		Data      struct {
			Title, Body, URL, Head string
		}
	}
	r := decode(request, body, &got)
	id, stamp := request.Header.Get("webhook-id"), request.Header.Get("webhook-timestamp")
	at, _ := strconv.ParseInt(stamp, 10, 64) // Zero is far too old.
	key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(s.secret, "whsec_"))
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(id + "." + stamp + "." + string(body)))
	r.need(err == nil && len(key) >= 24 && len(key) <= 64, "the secret is not 24 to 64 bytes")
	r.need(slices.Contains(strings.Fields(request.Header.Get("webhook-signature")), "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil))), "the signature is wrong")
	r.need(id != "" && !strings.Contains(id, "."), "the id is %q", id)
	r.need(time.Since(time.Unix(at, 0)).Abs() < 5*time.Minute, "the timestamp is stale")
	r.need(len(body) < 20<<10 && got.Type != "" && !got.Timestamp.IsZero(), "the payload is too large, or lacks its type or time")
	return Message{Text: got.Data.Title + "\n" + got.Data.Body + "\n" + got.Data.Head, Link: got.Data.URL}, r.err()
}
