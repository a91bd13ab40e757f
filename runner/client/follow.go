package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/coder/websocket"

	"chassis/domain"
	"chassis/domain/reducer"
	"chassis/domain/runlog"
	"chassis/domain/state"
	"chassis/runner"
)

const (
	redial = time.Second
	// quiet is how long a stream may say nothing before it is replaced, since a dead connection says nothing too.
	quiet = 2 * time.Minute
)

// Follow calls each for every entry after the given one, in order, with no gap or repeat. Once it
// has reached the server it outlasts that server's restarts. It returns nil after a closed run's last entry.
func (c *Client) Follow(ctx context.Context, id string, after int64, each func(runlog.Sealed) error) error {
	sum, _, err := get[state.Summary](ctx, c, runPath(id))
	if err != nil || sum.Status == state.StatusClosed && after >= sum.Seq {
		return err
	}
	return c.follow(ctx, id, min(after, sum.Seq), func(e runlog.Sealed) error {
		if e.Seq <= after {
			return nil
		}
		return each(e)
	})
}

var errBrokenOff = errors.New("the stream broke off")

func (c *Client) follow(ctx context.Context, id string, after int64, each func(runlog.Sealed) error) error {
	for {
		err := c.stream(ctx, id, after, func(e runlog.Sealed) error {
			after = e.Seq
			return each(e)
		})
		if !errors.Is(err, errBrokenOff) {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(redial):
		}
	}
}

func (c *Client) stream(ctx context.Context, id string, after int64, each func(runlog.Sealed) error) error {
	dialling, cancel := context.WithTimeout(ctx, quiet)
	defer cancel()
	address := fmt.Sprintf("%s%s/stream?after=%d", c.URL, runPath(id), after)
	conn, res, err := websocket.Dial(dialling, address, &websocket.DialOptions{HTTPClient: c.HTTP, HTTPHeader: c.header()}) //nolint:bodyclose // Dial does
	if err != nil && res != nil && res.StatusCode < http.StatusInternalServerError && res.StatusCode != http.StatusTooManyRequests {
		return c.refusalIn(res)
	} else if err != nil {
		return errBrokenOff
	}
	defer conn.CloseNow() //nolint:errcheck // nothing more is wanted of it
	conn.SetReadLimit(maxReply)
	for {
		reading, cancel := context.WithTimeout(ctx, quiet)
		_, line, err := conn.Read(reading)
		if cancel(); websocket.CloseStatus(err) == websocket.StatusNormalClosure {
			return nil
		} else if err != nil {
			return errBrokenOff
		}
		e, err := runlog.OpenLine(line)
		if err == nil {
			err = each(e)
		}
		if err != nil {
			return err
		}
	}
}

var errReached = errors.New("the run has come far enough")

// Carry waits while the server drives a run. It refuses one that a restore holds, which no server would.
func (c *Client) Carry(ctx context.Context, id string, until runner.Until) (runner.Run, error) {
	run, err := c.Load(ctx, id)
	if err != nil || until.Reached(run, time.Now()) {
		return run, err
	}
	causes, err := c.Stranded(ctx, id)
	if err != nil {
		return run, err
	}
	if slices.Contains(causes, runner.HeldByRestore) {
		return run, runner.RestoreRefusal()
	}
	replay := reducer.NewReplay(run.Definition, run.State, nil)
	err = c.follow(ctx, id, run.State.Seq, func(e runlog.Sealed) error {
		if err := replay.Next(e); err != nil {
			return err
		}
		if run.State = replay.State(); replay.Whole() && until.Reached(run, time.Now()) {
			return errReached
		}
		return nil
	})
	switch {
	case errors.Is(err, errReached):
		return run, nil
	case err == nil:
		return run, domain.Refuse(domain.Unavailable, "The server ended the log of %s before the run closed.", id).Then("chassis resume %s follows it again.", id)
	}
	return run, err
}
