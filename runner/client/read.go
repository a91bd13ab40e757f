package client

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"

	"chassis/domain"
	"chassis/domain/queue"
	"chassis/domain/reducer"
	"chassis/domain/runlog"
	"chassis/domain/state"
	"chassis/runner"
	"chassis/runner/archive"
	"chassis/storage"
)

// List returns a page of runs, newest first, and the cursor of the next page.
func (c *Client) List(ctx context.Context, f storage.Filter) ([]state.Summary, string, error) {
	query := url.Values{"status": {f.Status}, "profile": {f.Profile}, "q": {f.Search}, "cursor": {f.Before}, "limit": {strconv.Itoa(f.Limit)}}
	runs, next, err := get[[]state.Summary](ctx, c, api+"/runs?"+query.Encode())
	return runs, next.Get("cursor"), err
}

// Log calls each for the entries after the given one that the run has now. Each has been held against its hash.
func (c *Client) Log(ctx context.Context, id string, after int64, each func(runlog.Sealed) error) error {
	for {
		lines, next, err := get[[]json.RawMessage](ctx, c, fmt.Sprintf("%s/log?after=%d", runPath(id), after))
		if domain.IsRefusal(err, domain.Invalid) {
			// The API refuses a position past the log's end, after which there is simply nothing.
			if sum, _, unread := get[state.Summary](ctx, c, runPath(id)); unread == nil && sum.Seq < after {
				return nil
			}
		}
		if err != nil {
			return err
		}
		for _, line := range lines {
			e, err := runlog.OpenLine(line)
			if err == nil {
				after, err = e.Seq, each(e)
			}
			if err != nil {
				return err
			}
		}
		if len(next) == 0 || len(lines) == 0 {
			return nil
		}
	}
}

// Load replays a run from its log, so that it needs nothing that the API does not promise.
func (c *Client) Load(ctx context.Context, id string) (runner.Run, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var run runner.Run
	var replay *reducer.Replay
	var after int64
	if s := c.last.State; s != nil && s.Run == id {
		run, replay, after = c.last, reducer.NewReplay(c.last.Definition, s, nil), s.Seq
	}
	err := c.Log(ctx, id, after, func(e runlog.Sealed) (err error) {
		if replay == nil {
			if run.Definition, err = c.definition(ctx, e); err != nil {
				return err
			}
			replay = reducer.NewReplay(run.Definition, nil, nil)
		}
		return replay.Next(e)
	})
	if domain.IsRefusal(err, domain.Broken) {
		err = domain.Refuse(domain.Broken, "The run %s cannot be read from here. %v", id, err).
			Then("Use the release of Chassis that the server runs. If this is it, chassis verify %s says more.", id)
	}
	if err != nil {
		return runner.Run{}, err
	}
	if replay == nil || replay.State() == nil {
		return runner.Run{}, c.stranger()
	}
	run.State = replay.State()
	c.last = run
	return run, nil
}

func (c *Client) definition(ctx context.Context, first runlog.Sealed) (*reducer.Definition, error) {
	if first.Event == nil || first.Event.Start == nil {
		return nil, domain.Refuse(domain.Broken, "Its log does not begin with its start.")
	}
	start := *first.Event.Start
	return reducer.Thaw(start, func(digest domain.Digest) ([]byte, error) { return c.Evidence(ctx, start.Run, digest) })
}

// Question returns a fork instance, open or not, with its run.
func (c *Client) Question(ctx context.Context, id string) (runner.Run, *state.Fork, error) {
	return runner.FindQuestion(ctx, id, c.Load)
}

// Evidence returns bytes that a run refers to.
func (c *Client) Evidence(ctx context.Context, run string, digest domain.Digest) ([]byte, error) {
	content, _, err := c.exchange(ctx, http.MethodGet, runPath(run)+"/evidence/"+url.PathEscape(string(digest)), nil)
	if err == nil && domain.DigestOf(content) != digest {
		return nil, domain.Refuse(domain.Broken, "The evidence %s does not match its hash.", digest.Short())
	}
	return content, err
}

func (c *Client) documents(ctx context.Context, run string) reducer.Evidence {
	return func(digest domain.Digest) (*reducer.Document, error) {
		content, err := c.Evidence(ctx, run, digest)
		return reducer.NewDocument(content), err
	}
}

// Queue says how a run's tasks stand.
func (c *Client) Queue(ctx context.Context, run runner.Run) (*queue.Queue, error) {
	return queue.Of(run.Definition, run.State, c.documents(ctx, run.State.Run))
}

// Report returns the exact bytes of the report that a run wrote.
func (c *Client) Report(ctx context.Context, id, format string) (runner.ReportFile, error) {
	content, _, err := c.exchange(ctx, http.MethodGet, runPath(id)+"/report?format="+url.QueryEscape(format), nil)
	return runner.ReportFile{Content: content}, err
}

// Openings says of each gate that a closed run came to whether a new run can start from it.
func (c *Client) Openings(ctx context.Context, run runner.Run) ([]reducer.Opening, error) {
	openings, _, err := get[[]reducer.Opening](ctx, c, runPath(run.State.Run)+"/rerun")
	return openings, err
}

// SwitchesOff lists the kill switches that are off.
func (c *Client) SwitchesOff(ctx context.Context) ([]storage.Switch, error) {
	switches, _, err := get[[]storage.Switch](ctx, c, api+"/switches")
	return switches, err
}

// Export writes a run's archive. After an error, what was written is of no use.
func (c *Client) Export(ctx context.Context, id string, to io.Writer) error {
	res, err := c.send(ctx, http.MethodGet, runPath(id)+"/export", nil)
	if err != nil {
		return err
	}
	defer res.Body.Close()
	if res.Header.Get("Content-Type") != "application/gzip" {
		return c.stranger()
	}
	if _, err = io.Copy(to, res.Body); err != nil {
		return domain.Refuse(domain.Unavailable, "The archive did not arrive whole: %v.", err).Then("Try again. chassis verify %s says whether the run is sound.", id)
	}
	return nil
}

// Verify has the server check a run that it stores.
func (c *Client) Verify(ctx context.Context, id string) (archive.Verdict, error) {
	verdict, _, err := get[archive.Verdict](ctx, c, runPath(id)+"/verify")
	return verdict, err
}
