package web

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"chassis/domain"
	"chassis/views"
)

// mountSettings lists the routes of the sections Repositories, Schedules, Channels, People, Tokens and Kill switches.
func (s *Server) mountSettings(get, post func(string, domain.Role, echo.HandlerFunc)) {
	get("/settings", domain.Viewer, showSettings)
	s.mountRepositories(get, post)
	s.mountSchedules(get, post)

	get(views.ChannelsPath, domain.Admin, s.showChannels)
	post(views.ChannelsPath, domain.Admin, s.addChannel)
	post(views.ChannelsPath+"/:name", domain.Admin, s.setChannel)
	post(views.ChannelsPath+"/:name/test", domain.Admin, s.testChannel)
	post(views.ChannelsPath+"/:name/remove", domain.Admin, s.removeChannel)
	get(apiPrefix+"/channels", domain.Admin, s.listChannels)
	post(apiPrefix+"/channels", domain.Admin, s.addChannelFromAPI)
	post(apiPrefix+"/channels/:name", domain.Admin, s.setChannelFromAPI)
	post(apiPrefix+"/channels/:name/test", domain.Admin, bodiless(s.testChannelFromAPI))
	post(apiPrefix+"/channels/:name/remove", domain.Admin, bodiless(s.removeChannelFromAPI))

	get(views.PeoplePath, domain.Admin, s.showPeople)
	post(views.PeoplePath, domain.Admin, s.addPerson)
	post(views.PeoplePath+"/:name/role", domain.Admin, s.setRole)
	post(views.PeoplePath+"/:name/remove", domain.Admin, s.removePerson)

	get(views.TokensPath, domain.Viewer, s.showTokens)
	post(views.TokensPath, domain.Viewer, s.createToken)
	post(views.TokensPath+"/:id/revoke", domain.Viewer, s.revokeToken)

	get(views.SwitchesPath, domain.Viewer, s.showSwitches)
	post(views.SwitchesPath+"/off", domain.Member, s.flip(true))
	post(views.SwitchesPath+"/on", domain.Approver, s.flip(false))
	post(views.SwitchesPath+"/stop", domain.Member, s.stopEverything)
	get(apiPrefix+"/switches", domain.Viewer, s.listSwitches)
	post(apiPrefix+"/switches/:name/off", domain.Member, bodiless(s.flipFromAPI(true)))
	post(apiPrefix+"/switches/:name/on", domain.Approver, bodiless(s.flipFromAPI(false)))
	post(apiPrefix+"/stop", domain.Member, s.stopEverythingFromAPI)
}

// GET /settings
func showSettings(c echo.Context) error { return render(c, http.StatusOK, views.Settings{}) }

// backTo ends a section's form: at the path if it worked, and otherwise with the refusal on the page that show renders.
func backTo(c echo.Context, path string, err error, show func(*domain.Refusal) error) error {
	if refusal := refusalIn(err); refusal != nil {
		return show(refusal)
	}
	if err != nil {
		return err
	}
	return c.Redirect(http.StatusSeeOther, path)
}
