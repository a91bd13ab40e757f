package web

import (
	"cmp"
	"net/http"

	"github.com/labstack/echo/v4"

	"chassis/domain"
	"chassis/domain/notice"
	"chassis/runner/notify"
	"chassis/runner/reach"
	"chassis/views"
)

// GET /settings/channels
func (s *Server) showChannels(c echo.Context) error { return s.renderChannels(c, views.Channels{}) }

func (s *Server) renderChannels(c echo.Context, page views.Channels) (err error) {
	ctx := c.Request().Context()
	if page.Channels, err = s.runner.Notifier().Channels(ctx); err != nil {
		return err
	}
	// Messages link to the address that the server announces, whichever one this reader came by.
	base, _, err := s.db.ServerURL(ctx)
	if err != nil {
		return err
	}
	if base = cmp.Or(s.public, base); reach.Address(base).Loopback() {
		page.Loopback = base
	}
	return render(c, statusOf(page.Refusal), page)
}

func (s *Server) backToChannels(c echo.Context, err error, anchor string, typed notice.Channel) error {
	return backTo(c, views.ChannelsPath+anchor, err, func(r *domain.Refusal) error {
		return s.renderChannels(c, views.Channels{Typed: typed, Refusal: r})
	})
}

// POST /settings/channels
func (s *Server) addChannel(c echo.Context) error {
	given := notify.NewChannel{
		Kind: field(c, "kind"), URL: field(c, "url"), Name: field(c, "name"), Elevations: field(c, "elevations") != "", Digest: field(c, "digest"),
	}
	added, err := s.runner.Notifier().Add(c.Request().Context(), given)
	if added.Secret != "" {
		return s.renderChannels(c, views.Channels{Added: added.Name, Secret: added.Secret})
	}
	return s.backToChannels(c, err, "#channel-"+added.Name,
		notice.Channel{Kind: notice.Service(given.Kind), Name: given.Name, Elevations: given.Elevations, Digest: given.Digest})
}

// POST /settings/channels/:name
func (s *Server) setChannel(c echo.Context) error {
	change := notify.Change{Elevations: new(field(c, "elevations") != ""), Digest: new(field(c, "digest"))}
	channel, err := s.runner.Notifier().Set(c.Request().Context(), param(c, "name"), change)
	return s.backToChannels(c, err, "#channel-"+channel.Name, notice.Channel{})
}

// POST /settings/channels/:name/test
func (s *Server) testChannel(c echo.Context) error {
	delivery, err := s.runner.Notifier().Test(c.Request().Context(), param(c, "name"), callerOf(c).Name)
	if err != nil {
		return s.backToChannels(c, err, "", notice.Channel{})
	}
	return s.renderChannels(c, views.Channels{Tested: &delivery, TestedOn: param(c, "name")})
}

// POST /settings/channels/:name/remove
func (s *Server) removeChannel(c echo.Context) error {
	return s.backToChannels(c, s.db.RemoveChannel(c.Request().Context(), param(c, "name")), "", notice.Channel{})
}

// GET /api/v1/channels
func (s *Server) listChannels(c echo.Context) error {
	channels, err := s.runner.Notifier().Channels(c.Request().Context())
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, channels)
}

// POST /api/v1/channels
func (s *Server) addChannelFromAPI(c echo.Context) error {
	var given notify.NewChannel
	if err := readJSON(c, &given); err != nil {
		return err
	}
	added, err := s.runner.Notifier().Add(c.Request().Context(), given)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusCreated, added)
}

// POST /api/v1/channels/:name
func (s *Server) setChannelFromAPI(c echo.Context) error {
	var change notify.Change
	if err := readJSON(c, &change); err != nil {
		return err
	}
	channel, err := s.runner.Notifier().Set(c.Request().Context(), param(c, "name"), change)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, channel)
}

// POST /api/v1/channels/:name/test
func (s *Server) testChannelFromAPI(c echo.Context) error {
	delivery, err := s.runner.Notifier().Test(c.Request().Context(), param(c, "name"), callerOf(c).Name)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, delivery)
}

// POST /api/v1/channels/:name/remove
func (s *Server) removeChannelFromAPI(c echo.Context) error {
	if err := s.db.RemoveChannel(c.Request().Context(), param(c, "name")); err != nil {
		return err
	}
	return c.NoContent(http.StatusNoContent)
}
