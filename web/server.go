// Package web serves the dashboard, the JSON API and their websockets.
package web

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"chassis/domain"
	"chassis/runner"
	"chassis/runner/operator"
	"chassis/storage"
	"chassis/web/socket"
	"chassis/web/throttle"
)

// Options is what a server needs.
type Options struct {
	DB     *storage.DB
	Runner *runner.Runner
	// PublicURL is the address that people open, when that is not the one that the server listens on.
	PublicURL string
	// Log takes the faults that a person cannot act on. It defaults to slog's.
	Log *slog.Logger
}

// Server is the dashboard and the API.
type Server struct {
	db     *storage.DB
	runner *runner.Runner
	log    *slog.Logger
	// public is a scheme and a host, or empty.
	public string

	echo    *echo.Echo
	origins *http.CrossOriginProtection
	cookies cookies
	sockets *socket.Hub
	desk    *operator.Desk
	// byAccount and byAddress limit guesses at passwords.
	byAccount, byAddress *throttle.Limit
	// challenges limits what a stranger can have stored, by address.
	challenges    *throttle.Limit
	confirmedTime time.Duration
}

// New returns a server. The first one on a database creates the keys of its cookies.
func New(o Options) (*Server, error) {
	s := &Server{
		db: o.DB, runner: o.Runner, log: cmp.Or(o.Log, slog.Default()),
		echo: echo.New(), origins: http.NewCrossOriginProtection(),
		sockets:   socket.NewHub(socket.Limits{Sockets: 512, PerUser: 64, Patience: 20 * time.Second, Recheck: time.Second}),
		byAccount: throttle.New(accountBurst, time.Minute), byAddress: throttle.New(addressBurst, 10*time.Second),
		challenges: throttle.New(challengeBurst, time.Second), confirmedTime: confirmedTime,
	}
	var err error
	if s.public, err = publicOrigin(o.PublicURL); err != nil {
		return nil, err
	}
	s.echo.IPExtractor = echo.ExtractIPDirect()
	if s.public != "" {
		if err := s.origins.AddTrustedOrigin(s.public); err != nil {
			return nil, fmt.Errorf("trust the public URL: %w", err)
		}
		// Only a proxy on this machine is believed about who its client is.
		s.echo.IPExtractor = echo.ExtractIPFromXFFHeader(echo.TrustLinkLocal(false), echo.TrustPrivateNet(false))
	}
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	if s.cookies, err = newCookies(ctx, o.DB); err != nil {
		return nil, err
	}
	s.mount()
	return s, nil
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.echo.ServeHTTP(w, r) }

// Close ends the open websockets, which http.Server's Shutdown leaves alone.
func (s *Server) Close() {
	s.sockets.Close()
	if s.desk != nil {
		s.desk.Close()
	}
}

// CloseSockets ends the open websockets and refuses new ones, so that their readers connect to another node.
func (s *Server) CloseSockets() { s.sockets.Close() }

// SetupPath is the path of the link that creates the first admin. next is the page that it leads to, and may be empty.
func SetupPath(token, next string) string { return "/setup/" + url.PathEscape(token) + nextQuery(next) }

// SignInPath is the path of a one-time sign-in link. next is the page that it leads to, and may be empty.
func SignInPath(token, next string) string {
	return "/signin/" + url.PathEscape(token) + nextQuery(next)
}

// publicOrigin writes the public URL as a browser writes it in an Origin header.
func publicOrigin(address string) (string, error) {
	if address == "" {
		return "", nil
	}
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" ||
		u.User != nil || strings.Trim(u.Path, "/")+u.RawQuery+u.Fragment != "" {
		return "", domain.Refuse(domain.Invalid, "The public URL must be http:// or https:// and a host, with no path.").
			Then("Set CHASSIS_PUBLIC_URL to an address such as https://chassis.example.com.")
	}
	usual := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
	return u.Scheme + "://" + strings.TrimSuffix(strings.ToLower(u.Host), usual), nil
}
