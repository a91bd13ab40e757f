package main

import (
	"context"
	"crypto/rand"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"chassis/domain"
	"chassis/runner"
	"chassis/runner/operator"
	"chassis/web"
	"chassis/web/mcpserver"
)

func (a *app) mcpCommand() *cobra.Command {
	var address string
	cmd := command("mcp", "Serve an operator's tools over MCP, on standard input or by HTTP", func(cmd *cobra.Command, _ []string) error {
		if address == "" {
			return a.serveStdio(cmd.Context())
		}
		return a.serve(cmd.Context(), address, func(_ context.Context, url string) error {
			url += web.MCPPath
			return a.result(map[string]string{"url": url}, "Chassis is serving MCP at %s, to the tokens of members.", url)
		})
	})
	cmd.Flags().StringVar(&address, "listen", "", "serve streamable HTTP on this `address`, as chassis serve does")
	return cmd
}

// stdio is the MCP server of one agent CLI. A CLI starts it for every conversation, so it opens nothing until a tool is called.
type stdio struct {
	*app
	life context.Context
	// caller has the conversation that stands in for a client that names none.
	caller runner.Caller

	mu   sync.Mutex
	desk *operator.Desk
	// socket is where hooks reach the desk. It is set with it.
	socket string
}

func (a *app) serveStdio(ctx context.Context) error {
	// Standard output is the protocol's.
	a.stdout = a.stderr
	s := &stdio{app: a, life: ctx, caller: runner.Caller{Conversation: "mcp-" + strings.ToLower(rand.Text()[:12])}}
	operating := func(conversation string) error { return markOperator(conversation, s.socket) }
	err := mcpserver.New(mcpserver.Options{Open: s.open, Operating: operating}).Run(ctx, &mcp.StdioTransport{})
	if ctx.Err() != nil {
		return nil //nolint:nilerr // being told to stop is how a server ends
	}
	return err
}

func (s *stdio) open(ctx context.Context) (_ *operator.Desk, _ runner.Caller, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.desk != nil {
		return s.desk, s.caller, nil
	}
	if s.caller.By, err = s.openAs(ctx, domain.Member); err != nil {
		s.close()
		return nil, s.caller, err
	}
	// Like chassis run, this keeps its runs through every wait, and keeps a question's link working.
	host := s.newHost(s.life, "", func() {})
	s.atClose(host.stop)
	s.desk = operator.New(operator.Options{
		DB: s.db, Runner: s.runner, Until: runner.Closed, Patience: mcpserver.Patience,
		Base: func(ctx context.Context, asking bool) string {
			if asking {
				host.ensure(ctx)
			}
			return s.baseURL(ctx)
		},
	})
	s.atClose(s.desk.Close)
	s.serveHooks()
	return s.desk, s.caller, nil
}

// serveHooks may fail, as in a home whose path is too long for a socket. Each hook then opens the database itself.
func (s *stdio) serveHooks() {
	marks, err := operatorMarks()
	var stop func()
	if err == nil {
		s.socket, stop, err = marks.Serve(judgeOf(s.desk, s.caller.By))
	}
	if err != nil {
		s.logger().Warn("hooks will be slower", "error", err)
		return
	}
	s.atClose(stop)
}
