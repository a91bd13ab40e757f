package hook

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"chassis/domain"
	"chassis/runner/operator"
)

// Judge rules on an attempt, as one of the two guards.
type Judge func(context.Context, Name, operator.Attempt) (operator.Ruling, error)

// Serve rules for hooks on a socket that only this user can reach. A process that
// has a run's profile compiled and its database open answers several times faster than a new one.
func (m Marks) Serve(judge Judge) (socket string, stop func(), err error) {
	if err := os.MkdirAll(string(m), 0o700); err != nil {
		return "", nil, err
	}
	socket = filepath.Join(string(m), rand.Text()[:8]+".sock")
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return "", nil, err
	}
	mux := http.NewServeMux()
	mux.HandleFunc("POST "+guardPath+"{guard}", func(w http.ResponseWriter, r *http.Request) {
		var (
			attempt operator.Attempt
			reply   answer
		)
		err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxInput)).Decode(&attempt)
		if err == nil {
			reply.Ruling, err = judge(r.Context(), Name(r.PathValue("guard")), attempt)
		}
		if err != nil {
			reply.Error = domain.Refuse(domain.Unavailable, "%v", err)
		}
		_ = json.NewEncoder(w).Encode(reply) // a hook that has gone needs no reply
	})
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	go server.Serve(listener) //nolint:errcheck // hooks do without a socket that has failed
	return socket, func() { _ = server.Close() }, nil
}

// Dial returns the judge behind a socket, for one ruling, or nil if its process has ended.
func Dial(socket string) Judge {
	conn, err := net.Dial("unix", socket)
	if errors.Is(err, syscall.ECONNREFUSED) && filepath.Ext(socket) == ".sock" {
		_ = os.Remove(socket) // a killed process left it
	}
	if err != nil {
		return nil
	}
	dial := func(context.Context, string, string) (net.Conn, error) { return conn, nil }
	return Remote(&http.Client{Transport: &http.Transport{DialContext: dial}}, "http://socket", "")
}
