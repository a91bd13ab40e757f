package main

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/coder/websocket"
	"golang.org/x/sync/errgroup"

	"chassis/domain/runlog"
	"chassis/runner"
)

const (
	viewerCount    = 200
	viewersPerUser = 50
	entryGap       = 10 * time.Millisecond
	viewedEntries  = 1000
)

// receipt is a message as a viewer got it.
type receipt struct {
	at   time.Time
	line []byte
}

func measureViewers(ctx context.Context, r *rig) error {
	e, err := r.newEngine(ctx)
	if err != nil {
		return err
	}
	defer e.close()
	nodes, stop, err := r.servePair(ctx, e)
	if err != nil {
		return err
	}
	defer stop()
	plan, err := e.plan(ctx, "question")
	if err != nil {
		return err
	}
	for i, c := range []struct {
		where  string
		target float64
	}{{"the same node", 50}, {"another node", 100}} {
		run, err := e.drive(ctx, plan, runner.Waiting)
		if err != nil {
			return err
		}
		delays, rate, err := view(ctx, e, run, nodes[0], nodes[i])
		if err != nil {
			return err
		}
		r.atMost("Commit to websocket receipt on "+c.where+", p99", ms(percentile(delays, 99)), c.target, milliseconds)
		note("median %.1f ms, most %.1f ms; %d viewers each got all %d entries in order",
			ms(median(delays)), ms(percentile(delays, 100)), viewerCount, viewedEntries)
		// A writer that fell behind would make the viewers' task easier.
		r.atLeast("  entries written meanwhile", rate, 99, perSecond)
	}
	return nil
}

// view has one node write a run's entries, and viewers follow them on another or the same.
func view(ctx context.Context, e *engine, run runner.Run, writer, reader *node) (delays []time.Duration, rate float64, err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	id, after := run.State.Run, run.State.Seq
	group, going := errgroup.WithContext(ctx)
	received := make([][]receipt, viewerCount)
	for i := range received {
		token, err := e.token(ctx, fmt.Sprint("viewer", i/viewersPerUser))
		if err != nil {
			return nil, 0, err
		}
		conn, _, err := websocket.Dial(ctx, fmt.Sprintf("%s/api/v1/runs/%s/stream?after=%d", reader.url, id, after), //nolint:bodyclose // the library does
			&websocket.DialOptions{HTTPHeader: http.Header{"Authorization": {"Bearer " + token}}})
		if err != nil {
			return nil, 0, err
		}
		defer func() { _ = conn.CloseNow() }()
		group.Go(func() (err error) {
			received[i], err = receive(going, conn)
			return err
		})
	}
	group.Go(func() error { return write(going, writer, id) })
	if err := group.Wait(); err != nil {
		return nil, 0, err
	}
	log, err := e.entries(ctx, id, after)
	if err != nil {
		return nil, 0, err
	}
	if len(log) != viewedEntries {
		return nil, 0, fmt.Errorf("the log grew by %d entries", len(log))
	}
	for i, entry := range log {
		line := runlog.Line(entry.Body, entry.Hash)
		for viewer, got := range received {
			if !bytes.Equal(got[i].line, line) {
				return nil, 0, fmt.Errorf("viewer %d got %s in the place of entry %d", viewer, got[i].line, entry.Seq)
			}
			// An entry is stamped before it is reduced and committed, so the delay includes both.
			delays = append(delays, got[i].at.Sub(entry.At))
		}
	}
	return delays, float64(len(log)-1) / log[len(log)-1].At.Sub(log[0].At).Seconds(), nil
}

// write pauses and resumes a run on a fixed timetable. Each is one entry.
func write(ctx context.Context, n *node, id string) error {
	began := time.Now()
	for i := range viewedEntries {
		if err := pause(ctx, time.Until(began.Add(time.Duration(i)*entryGap))); err != nil {
			return err
		}
		if _, err := n.call(ctx, http.MethodPost, "/api/v1/runs/"+id+[]string{"/pause", "/resume"}[i%2], "{}"); err != nil {
			return err
		}
	}
	return nil
}

func receive(ctx context.Context, conn *websocket.Conn) ([]receipt, error) {
	defer context.AfterFunc(ctx, func() { _ = conn.CloseNow() })()
	got := make([]receipt, viewedEntries)
	for i := range got {
		_, line, err := conn.Read(context.Background())
		if err != nil {
			return nil, err
		}
		got[i] = receipt{at: time.Now(), line: line}
	}
	return got, nil
}
