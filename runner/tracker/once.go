package tracker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"unicode/utf8"

	"chassis/domain"
	"chassis/domain/contract"
	"chassis/runner/process"
	"chassis/storage"
)

const (
	maxTitle = 250
	// maxBody leaves room for the marker within GitHub's 65,536 characters.
	maxBody = 65_000
)

// Writer is who makes a write, and where its intent is kept.
type Writer struct {
	DB  *storage.DB
	Run string
}

// Text is what an issue or a pull request is to say.
type Text struct {
	Title, Body string
	// Resend is the Sends of an Unclear that a person has looked into. It allows one more sending.
	Resend int
}

// Unclear says that a creation was sent, or about to be, and cannot be found. Only a person can settle that.
type Unclear struct {
	// Sends counts how often it may have been sent, and Marker is in its body if it exists.
	Sends  int
	Marker string
	// restored says that it may have been sent after a backup was taken, with a marker that is not known.
	restored bool
}

func (u *Unclear) Error() string {
	if u.restored {
		return "The run was restored from a backup, and may have sent this to GitHub after that was taken. Look for it by its title."
	}
	return "Chassis may have sent this to GitHub, and cannot find it there. It will not send it again by itself."
}

// creation is something that GitHub would make twice if it were asked twice.
type creation struct {
	Writer
	Text
	key     domain.Digest
	address string
	// fields gives what the request holds besides the text. It is asked just before a sending, and may refuse it.
	fields func(context.Context) (map[string]string, error)
	// look returns the number of what the intent made, or 0.
	look func(context.Context, storage.Intent) (int, error)
}

// marker finds a creation again. It is random, so nobody can post it beforehand.
func marker(intent storage.Intent) string { return "<!-- chassis:" + intent.Nonce + " -->" }

// onceAfterRestore is once for a run that came from a backup, and cannot know what followed that.
// It counts one sending, whose marker is lost, so nothing is made until a person has looked.
func (g *GitHub) onceAfterRestore(ctx context.Context, c creation) (int, error) {
	if _, found, err := c.DB.Intent(ctx, c.key); err != nil {
		return 0, err
	} else if !found {
		if intent, mine, err := c.DB.Intend(ctx, c.key, c.Run, fmt.Sprint("POST ", c.address), 0); err != nil {
			return 0, err
		} else if mine {
			return 0, &Unclear{Sends: intent.Sends, restored: true}
		}
	}
	number, err := g.once(ctx, c)
	if unclear, ok := errors.AsType[*Unclear](err); ok {
		return 0, &Unclear{Sends: unclear.Sends, restored: true}
	}
	return number, err
}

// once returns the number of what the key stands for, and makes it only if no run has ever tried to.
func (g *GitHub) once(ctx context.Context, c creation) (int, error) {
	for attempt := 1; ; attempt++ {
		intent, found, err := c.DB.Intent(ctx, c.key)
		if err != nil || intent.Number != 0 {
			return intent.Number, err
		}
		if found {
			number, err := c.look(ctx, intent)
			if err != nil {
				return 0, err
			} else if number != 0 {
				return number, c.DB.FulfilIntent(ctx, c.key, number)
			}
		}
		switch {
		case !found || intent.Sends == 0, intent.Sends == c.Resend && intent.Age >= g.settle:
			if err := g.create(ctx, c, intent.Sends); err != nil {
				return 0, err
			}
			continue
		case intent.Age >= g.settle:
			return 0, &Unclear{Sends: intent.Sends, Marker: marker(intent)}
		}
		if err := g.wait(ctx, attempt); err != nil {
			return 0, err
		}
	}
}

// create intends and sends a creation that has been sent so often before. It leaves what it
// learns in the intent, and does nothing if somebody else has intended it first.
func (g *GitHub) create(ctx context.Context, c creation, sends int) error {
	redactor := process.NewRedactor(g.token)
	inert := func(text string) string {
		return contract.Inert(domain.Printable(string(redactor.Redact([]byte(text)))))
	}
	title, body := domain.Clip(inert(strings.Join(strings.Fields(c.Title), " ")), maxTitle), inert(c.Body)
	if title == "" || utf8.RuneCountInString(body) > maxBody {
		return domain.Refuse(domain.Invalid, "GitHub needs a title, and takes a body of at most %d characters.", maxBody).Then("Give a title, or shorten the body.")
	}
	fields, err := c.fields(ctx)
	if err != nil {
		return err
	}
	// Being stopped between the intent and the reply would leave a question for a person.
	if err := ctx.Err(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*g.timeout)
	defer cancel()
	intent, mine, err := c.DB.Intend(ctx, c.key, c.Run, fmt.Sprint("POST ", c.address), sends)
	if err != nil || !mine {
		return err
	}
	fields["title"], fields["body"] = title, marker(intent)+"\n"+body
	got, err := g.send(ctx, http.MethodPost, c.address, fields)
	if failed, ok := errors.AsType[*Unavailable](err); ok && failed.unclear {
		return nil
	} else if err != nil {
		return errors.Join(c.DB.WithdrawIntent(ctx, c.key, intent.Sends), err)
	}
	var made struct{ Number int }
	if json.Unmarshal(got.body, &made) == nil && made.Number > 0 {
		return c.DB.FulfilIntent(ctx, c.key, made.Number)
	}
	return nil
}
