package process

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf16"
	"unicode/utf8"
)

const (
	redacted = "[redacted]"
	// shortestSecret keeps values such as "true" and "admin" from blanking ordinary text.
	shortestSecret = 8
)

var (
	secretName = regexp.MustCompile(`(?i)(KEY|TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIAL|COOKIE)S?(_|$)|(^|_)(PASS|PAT|AUTH|AUTHORIZATION)$|_PWD$`)
	// placeName is a variable that says where a secret is, and does not hold it.
	placeName   = regexp.MustCompile(`(?i)_(FILE|PATH|DIR)$`)
	urlPassword = regexp.MustCompile(`://[^/\s:@]*:([^/\s]+)@|(?i:[?&\s]password=)([^&\s]+)`)
)

func looksSecret(name string) bool { return secretName.MatchString(name) }

// Secrets returns the values of variables whose names look secret, the passwords inside URLs, and production's whole URL.
func Secrets(environ []string) []string {
	secrets := productionURLs(environ)
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		if value != "" && looksSecret(name) && !placeName.MatchString(name) {
			secrets = append(secrets, value)
		}
		for _, match := range urlPassword.FindAllStringSubmatch(value, -1) {
			password := match[1] + match[2]
			secrets = append(secrets, password)
			if plain, err := url.PathUnescape(password); err == nil {
				secrets = append(secrets, plain)
			}
		}
	}
	slices.Sort(secrets)
	return slices.Compact(secrets)
}

// Redactor replaces known secrets in text. It is safe for concurrent use.
type Redactor struct{ forms [][]byte }

// NewRedactor returns a redactor for the secrets, as they are and as JSON
// strings spell them. It ignores any shorter than eight bytes.
func NewRedactor(secrets ...string) *Redactor {
	var forms []string
	for _, secret := range secrets {
		if secret = strings.TrimSpace(secret); len(secret) >= shortestSecret {
			forms = append(forms, spellings(secret)...)
		}
	}
	slices.Sort(forms)
	r := &Redactor{}
	for _, form := range slices.Compact(forms) {
		r.forms = append(r.forms, []byte(form))
	}
	return r
}

// spellings covers the choices in which JSON encoders differ: HTML characters, slashes and non-ASCII.
func spellings(secret string) []string {
	forms := []string{secret}
	for _, html := range []bool{false, true} {
		var out strings.Builder
		encoder := json.NewEncoder(&out)
		encoder.SetEscapeHTML(html)
		_ = encoder.Encode(secret) // a string always encodes
		form := out.String()[1 : out.Len()-len("\"\n")]
		for _, form := range []string{form, asciiOnly(form)} {
			forms = append(forms, form, strings.ReplaceAll(form, "/", `\/`))
		}
	}
	return forms
}

func asciiOnly(text string) string {
	var out []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		if unit < utf8.RuneSelf {
			out = append(out, byte(unit))
		} else {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
	}
	return string(out)
}

// Redact returns a copy of text with each secret replaced. Secrets that overlap are replaced as one.
func (r *Redactor) Redact(text []byte) []byte {
	out, _ := r.replace(make([]byte, 0, len(text)), text, 0, len(text))
	return out
}

// replace appends text[:until] to out, without the secrets that begin there.
// The first covered bytes belong to a secret that is replaced already, and the
// number returned says the same of text[until:].
func (r *Redactor) replace(out, text []byte, covered, until int) ([]byte, int) {
	type span struct{ from, to int }
	var spans []span
	for _, form := range r.forms {
		for at := 0; at < until; at++ {
			found := bytes.Index(text[at:], form)
			if at += found; found < 0 || at >= until {
				break
			}
			spans = append(spans, span{at, at + len(form)})
		}
	}
	slices.SortFunc(spans, func(a, b span) int { return a.from - b.from })
	for _, s := range spans {
		if s.from >= covered {
			out = append(append(out, text[covered:s.from]...), redacted...)
		}
		covered = max(covered, s.to)
	}
	if covered >= until {
		return out, covered - until
	}
	return append(out, text[covered:until]...), 0
}

// undecided returns where the end of text starts to look like the beginning of a secret.
func (r *Redactor) undecided(text []byte) int {
	first := len(text)
	for _, form := range r.forms {
		for at := max(0, len(text)-len(form)+1); at < first; at++ {
			if bytes.HasPrefix(form, text[at:]) {
				first = at
			}
		}
	}
	return first
}

// Writer redacts a stream, however it is split into writes. It holds back only
// what may be the beginning of a secret. Close writes that, and leaves to open.
func (r *Redactor) Writer(to io.Writer) io.WriteCloser { return &redactingWriter{redactor: r, to: to} }

type redactingWriter struct {
	redactor  *Redactor
	to        io.Writer
	mu        sync.Mutex
	held, out []byte
	covered   int
}

func (w *redactingWriter) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.held = append(w.held, p...)
	if err := w.release(w.redactor.undecided(w.held)); err != nil {
		return 0, err
	}
	return len(p), nil
}

func (w *redactingWriter) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.release(len(w.held))
}

func (w *redactingWriter) release(until int) error {
	w.out, w.covered = w.redactor.replace(w.out[:0], w.held, w.covered, until)
	w.held = append(w.held[:0], w.held[until:]...)
	if len(w.out) == 0 {
		return nil
	}
	_, err := w.to.Write(w.out)
	return err
}
