package web

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/gorilla/sessions"
	"github.com/labstack/echo/v4"

	"chassis/domain"
	"chassis/storage"
)

const sessionLife = 30 * 24 * time.Hour

// cookie is what a browser keeps for us.
type cookie struct {
	// session is the secret of a session in the database, and empty before signing in.
	session string
	// csrf is the key of this browser's form tokens.
	csrf string
}

// formToken is different each time, so that the size of a compressed page gives nothing away.
func (k cookie) formToken() string { return k.sign(rand.Text()) }

func (k cookie) sign(nonce string) string {
	mac := hmac.New(sha256.New, []byte(k.csrf))
	mac.Write([]byte(nonce))
	return nonce + "." + hex.EncodeToString(mac.Sum(nil))
}

func (k cookie) accepts(token string) bool {
	nonce, _, _ := strings.Cut(token, ".")
	return hmac.Equal([]byte(token), []byte(k.sign(nonce)))
}

type cookies struct {
	store *sessions.CookieStore
	// name differs for each database, because browsers share a host's cookies among all its ports.
	name string
}

func newCookies(ctx context.Context, db *storage.DB) (cookies, error) {
	var keys [3][]byte
	for i, name := range []string{"cookie-signing", "cookie-encryption", "cookie-name"} {
		var err error
		if keys[i], err = db.Secret(ctx, name); err != nil {
			return cookies{}, err
		}
	}
	store := sessions.NewCookieStore(keys[0], keys[1])
	store.MaxAge(int(sessionLife.Seconds()))
	return cookies{store: store, name: "chassis_" + domain.DigestOf(keys[2]).Short()}, nil
}

// read treats a cookie that does not decode as none.
func (k cookies) read(r *http.Request) cookie {
	stored, err := k.store.New(r, k.name)
	if err != nil {
		return cookie{}
	}
	session, _ := stored.Values["session"].(string)
	csrf, _ := stored.Values["csrf"].(string)
	return cookie{session: session, csrf: csrf}
}

// setCookie gives the browser a session, or none, and a new key for its forms.
func (s *Server) setCookie(c echo.Context, session string) error {
	who := callerOf(c)
	who.cookie = cookie{session: session, csrf: rand.Text()}
	c.Set(callerKey, who)

	stored := sessions.NewSession(s.cookies.store, s.cookies.name)
	stored.Values["session"], stored.Values["csrf"] = who.session, who.csrf
	// Lax, and not Strict, so that a link from a chat app opens signed in.
	stored.Options = &sessions.Options{
		Path: "/", MaxAge: int(sessionLife.Seconds()), HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: s.overHTTPS(c.Request()),
	}
	if err := s.cookies.store.Save(c.Request(), c.Response(), stored); err != nil {
		return fmt.Errorf("write the cookie: %w", err)
	}
	return nil
}

// ensureCookie lets a browser that is new to us send a form.
func (s *Server) ensureCookie(c echo.Context) error {
	if callerOf(c).csrf != "" {
		return nil
	}
	return s.setCookie(c, "")
}

// beginSession signs the browser in, in place of whoever was, and sends it on.
func (s *Server) beginSession(c echo.Context, user domain.User, next string) error {
	if err := s.endSession(c); err != nil {
		return err
	}
	session, err := s.db.CreateSession(c.Request().Context(), user.Name, c.Request().UserAgent(), sessionLife)
	if err != nil {
		return err
	}
	if err := s.db.PassOnSubscriptions(c.Request().Context(), user.Name, storage.SessionID(callerOf(c).session), storage.SessionID(session)); err != nil {
		return err
	}
	if err := s.setCookie(c, session); err != nil {
		return err
	}
	return c.Redirect(http.StatusSeeOther, localPath(next))
}

func (s *Server) endSession(c echo.Context) error {
	who := callerOf(c)
	if who.Name == "" || who.session == "" {
		return nil
	}
	err := s.db.RevokeSession(c.Request().Context(), who.Name, storage.SessionID(who.session))
	if domain.IsRefusal(err, domain.NotFound) {
		return nil
	}
	return err
}
