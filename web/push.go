package web

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"chassis/domain"
	"chassis/runner/notify"
	"chassis/storage"
)

// GET /api/v1/push/key
func (s *Server) readPushKey(c echo.Context) error {
	key, err := s.runner.Notifier().PushKey()
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, map[string]string{"key": key})
}

// POST /api/v1/push/subscriptions
func (s *Server) subscribe(c echo.Context) error {
	var subscription notify.PushSubscription
	if err := readJSON(c, &subscription); err != nil {
		return err
	}
	who, session := callerOf(c), ""
	if !who.bearer {
		session = storage.SessionID(who.session)
	}
	id, err := s.runner.Notifier().Subscribe(c.Request().Context(), who.Name, session, c.Request().UserAgent(), subscription)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusCreated, map[string]string{"id": id})
}

// POST /api/v1/push/subscriptions/remove also succeeds when the push service has ended the subscription first.
func (s *Server) unsubscribe(c echo.Context) error {
	var body struct {
		Endpoint string `json:"endpoint"`
	}
	if err := readJSON(c, &body); err != nil {
		return err
	}
	if body.Endpoint == "" {
		return domain.Refuse(domain.Invalid, "The request names no endpoint.").Then(`Send {"endpoint": "…"}.`)
	}
	err := s.db.RevokeSubscription(c.Request().Context(), callerOf(c).Name, storage.SubscriptionID(body.Endpoint))
	if err != nil && !domain.IsRefusal(err, domain.NotFound) {
		return err
	}
	return c.NoContent(http.StatusNoContent)
}
