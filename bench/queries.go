package main

import (
	"io"
	"net"
	"net/url"
	"sync/atomic"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
)

// queryCounter stands between a client and PostgreSQL. The server's own counts arrive seconds late.
type queryCounter struct {
	// address is the database's, by way of the counter.
	address  string
	listener net.Listener
	queries  atomic.Int64
}

func countQueries(address string) (*queryCounter, error) {
	config, err := pgconn.ParseConfig(address)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	through := url.URL{
		Scheme: "postgres", User: url.UserPassword(config.User, config.Password),
		Host: listener.Addr().String(), Path: config.Database, RawQuery: "sslmode=disable",
	}
	c := &queryCounter{address: through.String(), listener: listener}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go c.relay(client, config)
		}
	}()
	return c, nil
}

func (c *queryCounter) close() { c.listener.Close() }

// relay passes every byte on. If it fails, the client says so.
func (c *queryCounter) relay(client net.Conn, config *pgconn.Config) {
	defer client.Close()
	network, address := pgconn.NetworkAddress(config.Host, config.Port)
	server, err := net.Dial(network, address)
	if err != nil {
		return
	}
	defer server.Close()
	go func() {
		defer client.Close()
		_, _ = io.Copy(client, server)
	}()
	sent := pgproto3.NewBackend(io.TeeReader(client, server), io.Discard)
	// The messages of a sign-in share one type, and this is the reading that fits any of them.
	if err := sent.SetAuthType(pgproto3.AuthTypeSASLContinue); err != nil {
		return
	}
	message, err := sent.ReceiveStartupMessage()
	for ; err == nil; message, err = sent.Receive() {
		switch message.(type) {
		case *pgproto3.Query, *pgproto3.Execute:
			c.queries.Add(1)
		}
	}
}
