package notify

import (
	"regexp"
	"slices"
	"strings"

	"chassis/domain"
	"chassis/domain/notice"
)

// joiner is invisible, and ends any mention, command or address that a chat app would find in plain text.
const joiner = "\u2060"

var (
	// marks begin mentions, hashtags, bot commands and an address's slashes.
	marks = regexp.MustCompile(`[@#]|:/|(?:^|[\s(“"])/`)
	// hostDot is a dot in what may be a host name, and addressDot the second in what may be an IP address.
	hostDot    = regexp.MustCompile(`([.。．｡])(\pL)`)
	addressDot = regexp.MustCompile(`(\d\.\d+\.)(\d)`)
)

// inert keeps text from being turned into a link or a mention. It reads as before.
func inert(text string) string {
	text = marks.ReplaceAllString(text, "${0}"+joiner)
	text = hostDot.ReplaceAllString(text, "${1}"+joiner+"${2}")
	return addressDot.ReplaceAllString(text, "${1}"+joiner+"${2}")
}

// fit returns as much of the text as is within limit bytes once it is inert and has passed through the escapes.
func fit(text string, limit int, escapes ...func(string) string) string {
	for keep := len(text); ; keep = keep * 3 / 4 {
		safe := inert(domain.Clip(text, keep))
		for _, escape := range escapes {
			safe = escape(safe)
		}
		if len(safe) <= limit || keep == 0 {
			return safe
		}
	}
}

// lines joins those that are not empty.
func lines(all ...string) string {
	return strings.Join(slices.DeleteFunc(all, func(line string) bool { return line == "" }), "\n")
}

// label is the text of the link.
func (l letter) label() string {
	switch {
	case l.Kind.Asks():
		return "Open the question"
	case l.Kind == notice.Answered:
		return "See the answer"
	case l.Run != "":
		return "Open the run"
	}
	return "Open Chassis"
}

// urgent reports whether work is held up until someone acts.
func (l letter) urgent() bool {
	return l.Kind == notice.Escalation || l.Kind == notice.Reminder || l.Kind == notice.SignIn || l.Kind == notice.Stranded
}
