package perform

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"

	"chassis/runner/turn"
)

// scratch is this process's folder for the files of work under way. Its lock
// lets any other process tell when the folder has been left behind.
type scratch struct {
	dir  string
	lock *turn.Lock
	next atomic.Int64
}

const lockSuffix = ".lock"

// lost reports whether the folder's lock has been removed, as it is with the home.
func (s *scratch) lost() bool { return !s.lock.InPlace() }

// scratch returns the folder, and makes another when there is none or it has been lost.
func (p *Performer) scratch() (*scratch, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.opened != nil && !p.opened.lost() {
		return p.opened, nil
	} else if p.opened != nil {
		p.opened.lock.Release()
		p.opened = nil
	}
	p.Tidy()
	dir := filepath.Join(p.Home, "work", strings.ToLower(rand.Text()[:6]))
	lock, err := turn.Try(dir + lockSuffix)
	if err == nil && lock == nil {
		err = errors.New("another process holds this one's work folder")
	}
	if err != nil {
		return nil, err
	}
	p.opened = &scratch{dir: dir, lock: lock}
	return p.opened, nil
}

// Tidy removes the checkouts and work folders of processes that have died.
// Their commits are in the mirrors and the database.
func (p *Performer) Tidy() {
	root := filepath.Join(p.Home, "work")
	entries, _ := os.ReadDir(root) // a home that has had no work has nothing to tidy
	for _, entry := range entries {
		// A folder is made only after its lock is held, so a free lock means a dead owner.
		if !entry.IsDir() {
			continue
		}
		dir := filepath.Join(root, entry.Name())
		if lock, _ := turn.Try(dir + lockSuffix); lock != nil {
			p.drop(&scratch{dir: dir, lock: lock})
		}
	}
}

func (p *Performer) drop(s *scratch) {
	p.remove(s.dir)
	p.remove(s.dir + lockSuffix)
	s.lock.Release()
}

// Close removes this process's folder. Every session must have been closed.
func (p *Performer) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.opened != nil {
		p.drop(p.opened)
		p.opened = nil
	}
}

// folders are the places of one piece of work, outside its checkout.
type folders struct {
	out, temp, task string
}

func (j *job) makeFolders() (folders, error) {
	s, err := j.scratch()
	if err != nil {
		return folders{}, err
	}
	dir := filepath.Join(s.dir, strconv.FormatInt(s.next.Add(1), 10))
	j.atEnd(func() { j.remove(dir) })
	f := folders{out: filepath.Join(dir, "out"), temp: filepath.Join(dir, "tmp"), task: filepath.Join(dir, "task.json")}
	return f, errors.Join(os.MkdirAll(f.out, 0o700), os.Mkdir(f.temp, 0o700))
}
