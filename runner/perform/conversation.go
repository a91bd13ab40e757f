package perform

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"chassis/domain"
	"chassis/domain/profile"
	"chassis/domain/runlog"
	"chassis/runner/provider"
	"chassis/runner/turn"
	"chassis/storage"
)

// conversation is an agent CLI's memory of earlier dispatches. It lives on this
// node only, and wherever it cannot be had a dispatch starts afresh.
type conversation struct {
	provider.Conversation
	// Provider is whose it is.
	Provider string `json:"provider"`

	dir string
	// project is set when the conversation is the repository's, under this role.
	project string
}

// openConversation finds the conversation that the dispatch continues: that of
// the same visit's last attempt, or the repository's for this role. Neither is
// ever shared between roles, nor between one that writes and one that does not.
func (j *job) openConversation(ctx context.Context, c choice) (*conversation, error) {
	if agent := j.stage().Agent; j.work.Kind == runlog.Dispatch && agent.ProjectConversation {
		if talk, err := j.projectConversation(ctx, c); talk != nil || err != nil {
			return talk, err
		}
	}
	name := fmt.Sprintf("%s\x00%s\x00%s\x00%s", j.Visit.Track, j.Visit.Stage, j.work.Kind, c.name)
	talk := &conversation{Provider: c.name, dir: filepath.Join(j.conversations(j.State.Run), domain.DigestOf([]byte(name)).Short())}
	if last := j.Visit.CurrentEffort().Conversation; last != "" {
		doc, err := j.evidence.In(ctx).Document(last)
		if err != nil {
			return nil, err
		}
		talk.resume(doc.Content)
	}
	if talk.ID == "" {
		j.remove(talk.dir)
	}
	return talk, os.MkdirAll(talk.dir, 0o700)
}

func (p *Performer) conversations(run string) string {
	return filepath.Join(p.Home, "conversations", "runs", run)
}

func (p *Performer) projectFolder(key storage.ConversationKey) string {
	name := domain.DigestOf(fmt.Appendf(nil, "%s\x00%s\x00%s", key.Repository, key.Role, key.Provider)).Short()
	return filepath.Join(p.Home, "conversations", "projects", name)
}

// projectConversation returns nil while another dispatch is using it.
func (j *job) projectConversation(ctx context.Context, c choice) (*conversation, error) {
	talk := &conversation{Provider: c.name, project: j.work.Role}
	if slices.Contains(j.work.Tools, profile.ToolWrite) {
		talk.project += "+write"
	}
	talk.dir = j.projectFolder(storage.ConversationKey{Repository: j.State.Repository, Role: talk.project, Provider: c.name})
	lock, err := turn.Try(talk.dir + lockSuffix)
	if lock == nil {
		return nil, err
	}
	j.beforeNext(lock.Release)
	saved, _, err := j.db.Conversation(ctx, j.State.Repository, talk.project, c.name)
	if err != nil {
		return nil, err
	}
	talk.resume(saved)
	return talk, os.MkdirAll(talk.dir, 0o700)
}

func (c *conversation) resume(saved []byte) {
	var last conversation
	// The folder is on another machine, or has been removed.
	if _, err := os.Stat(c.dir); err != nil {
		return
	}
	if json.Unmarshal(saved, &last) == nil && last.Provider == c.Provider {
		c.Conversation = last.Conversation
	}
}

// continueFolder names the conversation of a command, which is whatever it keeps in its folder.
func (c *conversation) continueFolder(response *provider.Response) {
	if kept, _ := os.ReadDir(c.dir); len(kept) > 0 {
		response.Conversation, response.Resumed = provider.Conversation{ID: filepath.Base(c.dir)}, c.ID != ""
	}
}

func (j *job) keepConversation(ctx context.Context, talk *conversation, now provider.Conversation) error {
	if now.ID == "" {
		return nil
	}
	talk.Conversation = now
	content, err := json.Marshal(talk)
	if err != nil {
		return err
	}
	if talk.project != "" {
		return persist(ctx, func(ctx context.Context) error {
			return j.db.SaveConversation(ctx, j.State.Repository, talk.project, talk.Provider, content)
		})
	}
	j.report.Conversation, err = j.keep(ctx, kindConversation, content)
	return err
}
