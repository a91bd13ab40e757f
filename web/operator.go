package web

import (
	"context"
	"net/http"

	"github.com/labstack/echo/v4"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"chassis/domain"
	"chassis/runner"
	"chassis/runner/operator"
	"chassis/web/mcpserver"
)

// MCPPath is where the operator's tools are served, by streamable HTTP.
const MCPPath = "/mcp"

// visitor is who sent a request to the desk, and by which address.
type visitor struct{ name, base string }

type visitorKey struct{}

func visiting(ctx context.Context) visitor {
	v, _ := ctx.Value(visitorKey{}).(visitor)
	return v
}

// mountOperator adds the MCP server, and the guards that hooks ask when they cannot reach the database.
func (s *Server) mountOperator() {
	s.desk = operator.New(operator.Options{
		DB: s.db, Runner: s.runner, Until: runner.Waiting, Patience: mcpserver.Patience,
		Base: func(ctx context.Context, _ bool) string { return visiting(ctx).base },
	})
	tools := mcpserver.New(mcpserver.Options{Remote: true, Open: func(ctx context.Context) (*operator.Desk, runner.Caller, error) {
		// Calls that name no conversation count as one for each user, so such a client never audits its own change.
		name := visiting(ctx).name
		return s.desk, runner.Caller{Conversation: "user-" + domain.DigestOf([]byte(name)).Short(), Client: "HTTP", By: name}, nil
	}})
	// With no session, each request shows its token, and a restart loses nothing. The token
	// also stops a page that rebinds its name to loopback, so a proxy's host name may pass.
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return tools }, &mcp.StreamableHTTPOptions{
		Stateless: true, JSONResponse: true, DisableLocalhostProtection: true, MaxRequestBodyBytes: largeBody,
	})
	s.echo.POST(MCPPath, echo.WrapHandler(handler), s.guard(domain.Member, largeBody), s.introduce)
	s.echo.POST(apiPrefix+"/operator/stop", s.rule(func(ctx context.Context, c runner.Caller, _ []string) (operator.Ruling, error) {
		return s.desk.Stop(ctx, c)
	}), s.guard(domain.Member, smallBody), s.introduce)
	s.echo.POST(apiPrefix+"/operator/ask", s.rule(s.desk.Ask), s.guard(domain.Member, largeBody), s.introduce)
}

// introduce hands the caller on in the context, which is all that the desk sees of a request.
func (s *Server) introduce(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		who := visitor{name: callerOf(c).Name, base: s.base(c)}
		c.SetRequest(c.Request().WithContext(context.WithValue(c.Request().Context(), visitorKey{}, who)))
		return next(c)
	}
}

// POST /api/v1/operator/stop and /api/v1/operator/ask
func (s *Server) rule(guard func(context.Context, runner.Caller, []string) (operator.Ruling, error)) echo.HandlerFunc {
	return func(c echo.Context) error {
		var body operator.Attempt
		if err := readJSON(c, &body); err != nil {
			return err
		}
		caller := runner.Caller{Conversation: body.Conversation, By: callerOf(c).Name}
		if err := caller.Check(); err != nil {
			return err
		}
		ruling, err := guard(c.Request().Context(), caller, body.Questions)
		if err != nil {
			return err
		}
		return c.JSON(http.StatusOK, ruling)
	}
}
