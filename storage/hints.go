package storage

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
)

const (
	hintChannel = "chassis_hints"
	// hintGap is the time between two sends, and so the most that a hint waits. A nudge to River cuts it to nudgeGap.
	hintGap  = 20 * time.Millisecond
	nudgeGap = 2 * time.Millisecond
	// maxHints is how many runs are named before a hint says "anything" instead.
	maxHints       = 1000
	hintTimeout    = 2 * time.Second
	reconnectPause = 250 * time.Millisecond
	listenerPing   = 5 * time.Second
)

// SweepHint is a hint that names no run: it asks every node to look for unattended ones.
const SweepHint = "!sweep"

// hints is what has yet to be sent by NOTIFY.
type hints struct {
	mu    sync.Mutex
	runs  map[string]bool
	river bool
	// ready is signalled by the first hint after a send, and by each nudge.
	ready chan struct{}
}

func (h *hints) add(river bool, runs ...string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	first := len(h.runs) == 0
	h.river = h.river || river
	for _, run := range runs {
		if h.runs == nil {
			h.runs = map[string]bool{}
		}
		if len(h.runs) >= maxHints {
			run = ""
		}
		h.runs[run] = true
	}
	if !first && !river {
		return
	}
	select {
	case h.ready <- struct{}{}:
	default:
	}
}

func (h *hints) nudged() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.river
}

func (h *hints) take() (river bool, runs []string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	river, runs = h.river, slices.Collect(maps.Keys(h.runs))
	h.river, h.runs = false, nil
	return river, runs
}

// Hint tells every listener, this process's included, that a run has changed; ""
// means that anything may have. It never blocks, and hints for one run merge.
func (db *DB) Hint(run string) { db.hints.add(false, run) }

// nudgeRiver has the nodes that work wake-ups fetch now and not at their next poll.
func (db *DB) nudgeRiver() { db.hints.add(true) }

// sendHints keeps NOTIFY, which makes commits queue for one lock, out of the transitions.
func (db *DB) sendHints() {
	defer db.flushHints()
	var sent time.Time
	for {
		select {
		case <-db.hints.ready:
		case <-db.open.Done():
			return
		}
		if !db.hints.nudged() {
			select {
			case <-time.After(hintGap - time.Since(sent)):
			case <-db.hints.ready:
			}
		}
		sent = time.Now()
		pause := nudgeGap
		if !db.flushHints() {
			db.hints.add(true, "")
			pause = reconnectPause
		}
		select {
		case <-time.After(pause):
		case <-db.open.Done():
			return
		}
	}
}

func (db *DB) flushHints() (sent bool) {
	river, runs := db.hints.take()
	if !river && len(runs) == 0 {
		return true
	}
	ctx, cancel := context.WithTimeout(context.Background(), hintTimeout)
	defer cancel()
	_, err := db.pool.Exec(ctx, `
		SELECT pg_notify($1, run) FROM unnest($2::text[]) AS run
		UNION ALL
		SELECT pg_notify(current_schema() || '.river_insert', json_build_object('queue', $3::text)::text) WHERE $4`,
		hintChannel, runs, wakeQueue, river)
	if err != nil {
		slog.Debug("hints were not sent", "error", err)
	}
	return err == nil
}

// Listen calls changed for each hint until ctx ends or db is closed. Hints sent
// while it is not connected are lost, so after connecting, the first time too, it
// calls changed with "": anything may have changed. changed must not block.
func (db *DB) Listen(ctx context.Context, changed func(run string)) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(db.open, cancel)()
	for {
		err := db.listenOnce(ctx, changed)
		select {
		case <-ctx.Done():
			return
		case <-time.After(reconnectPause):
			slog.Debug("listening for hints again", "error", err)
		}
	}
}

func (db *DB) listenOnce(ctx context.Context, changed func(run string)) error {
	conn, err := pgx.ConnectConfig(ctx, db.direct.Config().ConnConfig)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, "LISTEN "+hintChannel); err != nil {
		return err
	}
	changed("")
	for err == nil {
		err = awaitHint(ctx, conn, changed)
	}
	return err
}

// awaitHint pings after a silence, because a connection that died unannounced is silent too.
func awaitHint(ctx context.Context, conn *pgx.Conn, changed func(run string)) error {
	waiting, cancel := context.WithTimeout(ctx, listenerPing)
	defer cancel()
	notification, err := conn.WaitForNotification(waiting)
	if err == nil {
		changed(notification.Payload)
		return nil
	}
	if !errors.Is(waiting.Err(), context.DeadlineExceeded) {
		return err
	}
	pinging, cancel := context.WithTimeout(ctx, listenerPing)
	defer cancel()
	return conn.Ping(pinging)
}
