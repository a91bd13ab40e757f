package client

import (
	"context"
	"net/url"

	"chassis/domain"
	"chassis/runner"
)

// The methods here take the arguments of the runner's. Who acts is the token's user, whatever they say.

// act sends a request whose reply is a run, and loads that.
func (c *Client) act(ctx context.Context, path string, body members) (runner.Run, error) {
	id, err := c.post(ctx, path, body)
	if err != nil {
		return runner.Run{}, err
	}
	return c.Load(ctx, id)
}

// Start starts a run on a registered repository, or on the one that has the origin.
func (c *Client) Start(ctx context.Context, req runner.Registered, origin string) (runner.Run, error) {
	texts, files := map[string]string{}, map[string][]byte{}
	for name, given := range req.Inputs {
		if given.FromFile {
			files[name] = []byte(given.Text)
		} else {
			texts[name] = given.Text
		}
	}
	return c.act(ctx, api+"/runs", members{
		"repository": req.Repository, "origin": origin, "profile": req.Profile, "ref": req.Ref, "id": req.ID, "provider": req.Provider,
		"input_texts": texts, "input_files": files,
	})
}

// Rerun starts a run from a closed one's gate.
func (c *Client) Rerun(ctx context.Context, req runner.Rerun) (runner.Run, error) {
	return c.act(ctx, runPath(req.Run)+"/rerun", members{"gate": req.Gate, "id": req.ID})
}

// Continue starts a run with the tasks that a closed one has left.
func (c *Client) Continue(ctx context.Context, closed, id string) (runner.Run, error) {
	return c.act(ctx, runPath(closed)+"/continue", members{"id": id})
}

// Pause lets the work under way finish, and starts nothing new.
func (c *Client) Pause(ctx context.Context, id, _ string) (runner.Run, error) {
	return c.act(ctx, runPath(id)+"/pause", members{})
}

// Resume ends a pause or a wait for a provider.
func (c *Client) Resume(ctx context.Context, id, _ string) (runner.Run, error) {
	return c.act(ctx, runPath(id)+"/resume", members{})
}

// Cancel ends a run.
func (c *Client) Cancel(ctx context.Context, id, _, note string) (runner.Run, error) {
	return c.act(ctx, runPath(id)+"/cancel", members{"note": note})
}

// AddNote leaves a note for the next worker that starts.
func (c *Client) AddNote(ctx context.Context, id, _, note, stage string) (runner.Run, error) {
	return c.act(ctx, runPath(id)+"/notes", members{"note": note, "stage": stage})
}

// Answer records a choice. It asks for the password only if the server demands one.
func (c *Client) Answer(ctx context.Context, a runner.Answer, password func() (string, error)) (runner.Run, error) {
	path, body := api+"/escalations/"+url.PathEscape(a.Fork)+"/answer", members{"choice": a.Choice, "digest": a.Digest, "note": a.Note}
	run, refusal := c.act(ctx, path, body)
	if !domain.IsRefusal(refusal, domain.Unconfirmed) {
		return run, refusal
	}
	typed, err := password()
	if err != nil {
		return run, err
	} else if typed == "" {
		return run, refusal
	}
	body["password"] = typed
	return c.act(ctx, path, body)
}

// Switch turns a kill switch off or on.
func (c *Client) Switch(ctx context.Context, name string, off bool, _ string) error {
	_, err := c.post(ctx, api+"/switches/"+url.PathEscape(name)+map[bool]string{true: "/off", false: "/on"}[off], members{})
	return err
}

// StopEverything turns the kill switch work off, and may cancel every open run.
func (c *Client) StopEverything(ctx context.Context, _ string, cancel bool) error {
	_, err := c.post(ctx, api+"/stop", members{"cancel": cancel})
	return err
}

// Unblock queues a failed item again.
func (c *Client) Unblock(ctx context.Context, id, _, key, note string) (runner.Run, error) {
	return c.act(ctx, runPath(id)+"/unblock", members{"item": key, "note": note})
}

// SetInput replaces a changeable input.
func (c *Client) SetInput(ctx context.Context, change runner.Change) (runner.Run, error) {
	return c.change(ctx, change, false, "", "value")
}

// AddItems appends to a changeable list.
func (c *Client) AddItems(ctx context.Context, change runner.Change) (runner.Run, error) {
	return c.change(ctx, change, true, "/items", "items")
}

// change reads what was typed as the input's type, since the API takes JSON. The server checks it again.
func (c *Client) change(ctx context.Context, change runner.Change, adding bool, suffix, member string) (runner.Run, error) {
	run, err := c.Load(ctx, change.Run)
	if err != nil {
		return run, err
	}
	in, err := run.Changeable(change.Input, adding)
	if err != nil {
		return run, err
	}
	earlier, err := run.Input(run.State, in.Name, c.documents(ctx, change.Run))
	if err != nil {
		return run, err
	}
	value, err := in.Bind(change.Given, earlier)
	if err != nil {
		return run, err
	}
	return c.act(ctx, runPath(change.Run)+"/inputs/"+url.PathEscape(in.Name)+suffix, members{member: value})
}
