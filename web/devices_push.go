package web

import (
	"github.com/labstack/echo/v4"

	"chassis/domain"
	"chassis/domain/notice"
	"chassis/views"
)

func (s *Server) pushDevices(c echo.Context) (devices []views.PushDevice, err error) {
	subscriptions, err := s.db.Subscriptions(c.Request().Context(), callerOf(c).Name)
	for _, sub := range subscriptions {
		devices = append(devices, views.PushDevice{ID: sub.ID, Device: sub.Device, CreatedAt: sub.CreatedAt, Last: sub.Last})
	}
	return devices, err
}

// POST /settings/devices/push/:id/test
func (s *Server) testPush(c echo.Context) error {
	delivery, err := s.runner.Notifier().TestDevice(c.Request().Context(), callerOf(c).Name, param(c, "id"))
	if err == nil && delivery.Status != notice.Accepted {
		err = domain.Refuse(domain.Conflict, "%s", delivery.TestResult()).Then("If that goes on, turn the device's notifications off and on again.")
	}
	return s.backToDevices(c, err, "test")
}
