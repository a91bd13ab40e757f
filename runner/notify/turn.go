package notify

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"chassis/domain/notice"
	"chassis/domain/state"
	"chassis/storage"
)

const (
	requestTime = 20 * time.Second
	// lease outlasts a request and its recording. A channel whose sender died is free after it.
	lease      = 30 * time.Second
	recordTime = 5 * time.Second
	// shelfLife is how long news stays worth sending. An open question always is.
	shelfLife  = 24 * time.Hour
	digestRuns = 1000
)

// backoff holds the waits between attempts. After the last, a delivery has failed.
var backoff = []time.Duration{
	2 * time.Second, 10 * time.Second, time.Minute, 5 * time.Minute, 15 * time.Minute,
	30 * time.Minute, time.Hour, 2 * time.Hour, 4 * time.Hour,
}

// takeTurn tries a channel's next delivery, and reports whether there was one.
func (n *Notifier) takeTurn(k key, channel string) (bool, error) {
	turn, found, err := n.db.TakeTurn(n.life, channel, lease)
	if !found {
		return false, err
	}
	ctx, cancel := context.WithTimeout(n.life, requestTime)
	defer cancel()
	now, planned := time.Now(), turn.Message.At
	result, err := n.attempt(ctx, k, &turn, now)
	switch {
	case err != nil:
		result = storage.TurnResult{Status: notice.Pending, Retry: sweepInterval, Stopped: turn.Stopped, Detail: "Chassis could not put the message together."}
		n.trouble(err)
	case n.life.Err() != nil && result.Status != notice.Accepted:
		result = storage.TurnResult{Status: notice.Pending, Stopped: turn.Stopped, Detail: "Chassis stopped before the service answered."}
	}
	if turn.Message.Kind == notice.Digest && result.Status != notice.Pending {
		// Where this clock is behind the database's, the time after now would be this digest's again.
		result.NextDigest, _ = nextDigest(turn.Digest, now.Add(max(planned.Sub(now), 0))) // It was checked when it was set.
		if result.DigestSince = turn.Message.Since; result.Status == notice.Accepted {
			result.DigestSince = now
		}
	}
	recording, cancel := context.WithTimeout(context.WithoutCancel(ctx), recordTime)
	defer cancel()
	err = n.db.EndTurn(recording, turn, result)
	return err == nil, err
}

func (n *Notifier) attempt(ctx context.Context, k key, turn *storage.Turn, now time.Time) (storage.TurnResult, error) {
	why, err := n.refresh(ctx, &turn.Message, now)
	if why == "" && turn.Stopped != "" && turn.Message.Kind != notice.Test {
		why = "The channel had stopped."
	}
	if err != nil || why != "" {
		return storage.TurnResult{Status: notice.Skipped, Detail: why, Stopped: turn.Stopped}, err
	}
	to, err := k.open(turn.Channel, turn.Sealed)
	if err != nil {
		const damaged = "The stored URL is damaged. Remove the channel and add it again."
		return storage.TurnResult{Status: notice.Failed, Detail: damaged, Stopped: damaged}, nil //nolint:nilerr // The result says it.
	}
	base := n.options.Base(ctx, turn.Message.Kind)
	r := n.send(ctx, turn.Kind, letter{
		Message: turn.Message, id: fmt.Sprintf("msg_%s_%d", k.id(), turn.Delivery), base: base, link: base + turn.Message.Path, to: to, key: k,
	})
	result := resultOf(*turn, r)
	if r.movedTo != "" {
		to.URL = r.movedTo
		sealed, err := k.seal(turn.Channel, to)
		result.Sealed = sealed.Content
		return result, err
	}
	return result, nil
}

// resultOf applies the rules for retrying that all services share.
func resultOf(turn storage.Turn, r reply) storage.TurnResult {
	result := storage.TurnResult{Status: notice.Failed, Tried: true, Detail: r.detail, Pause: r.pause, Stopped: turn.Stopped}
	// Someone is waiting to see how a test went.
	mayRetry := turn.Attempts < len(backoff) && (turn.Message.Kind != notice.Test || r.movedTo != "")
	wait := backoff[min(turn.Attempts, len(backoff)-1)]
	switch r.verdict {
	case accepted:
		result.Status, result.Stopped = notice.Accepted, ""
	case dead:
		result.Stopped, result.Gone = r.detail, turn.Kind == notice.Push
	case slowDown:
		// The whole channel waits, so its messages keep their order. Short pauses alone would spend every attempt in seconds.
		result.Pause = max(r.pause, wait)
		if mayRetry {
			result.Status = notice.Pending
		}
	case passing:
		if mayRetry {
			result.Status, result.Retry = notice.Pending, wait
		}
	case rejected:
	}
	return result
}

// refresh writes a digest, and says of any message why it is no longer worth sending.
func (n *Notifier) refresh(ctx context.Context, m *notice.Message, now time.Time) (why string, err error) {
	switch {
	case m.Kind == notice.Digest:
		return n.writeDigest(ctx, m, now)
	case m.Kind.Asks(), m.Kind == notice.SignIn, m.Kind == notice.Stranded:
		row, err := n.db.Run(ctx, m.Run)
		if err != nil {
			return "", err
		}
		runs, err := n.summaries(ctx, row.Summary)
		if err != nil {
			return "", err
		}
		return m.Stale(runs[0], now), nil
	case now.Sub(m.At) > shelfLife:
		return "It was more than a day old.", nil
	}
	return "", nil
}

func (n *Notifier) writeDigest(ctx context.Context, m *notice.Message, now time.Time) (why string, err error) {
	rows, err := n.db.SummariesSince(ctx, m.Since, digestRuns+1)
	if len(rows) == 0 {
		return "There was nothing to report.", err
	}
	runs, err := n.summaries(ctx, rows[:min(len(rows), digestRuns)]...)
	if err != nil {
		return "", err
	}
	*m = notice.DigestOf(runs, len(rows) > digestRuns, m.Since, now)
	return "", nil
}

// summaries decodes stored ones, and adds why no node takes a run.
func (n *Notifier) summaries(ctx context.Context, stored ...[]byte) ([]state.Summary, error) {
	runs, ids := make([]state.Summary, len(stored)), make([]string, len(stored))
	for i := range runs {
		if err := json.Unmarshal(stored[i], &runs[i]); err != nil {
			return nil, err
		}
		ids[i] = runs[i].ID
	}
	found, err := n.db.Strandings(ctx, ids)
	for _, s := range found {
		runs[slices.Index(ids, s.Run)].Stranded = s.Causes()
	}
	return runs, err
}
