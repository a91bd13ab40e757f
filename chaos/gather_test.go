//go:build chaos && linux

package chaos

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"chassis/domain"
	"chassis/domain/runlog"
	"chassis/domain/state"
	"chassis/runner/tracker/githubtest"
	"chassis/storage"
)

// facts is what became of everything. The checks read nothing else.
type facts struct {
	runs     []*ending
	acks     map[ack]string
	answers  []answer
	oddities []string
	// leftovers are processes and checkouts.
	leftovers []string
	takeover  time.Duration
}

// ending is what became of one run.
type ending struct {
	job
	summary state.Summary
	log     []runlog.Sealed
	commits []commit
	// unverified is what chassis verify found.
	unverified string
	stream     []int64
	// closings holds the ids of its closing messages.
	closings []string
	// files is what its branch holds of its own work.
	files  string
	writes writes
}

// writes counts what the remote and the tracker got from one run.
type writes struct{ pushes, landings, issues, pulls int }

func (w *world) log(run string) []runlog.Sealed {
	entries, err := rowsOf(w, func(row pgx.CollectableRow) (runlog.Sealed, error) {
		var body []byte
		var hash domain.Digest
		if err := row.Scan(&body, &hash); err != nil {
			return runlog.Sealed{}, err
		}
		return runlog.Open(body, hash)
	}, `SELECT body, hash FROM log WHERE run = $1 ORDER BY seq`, run)
	must(w.t, err)
	return entries
}

// gather lets clean-ups and messages finish, and then takes stock.
func (w *world) gather() facts {
	var f facts
	limit := patience
	if w.t.Failed() {
		limit = 0
	}
	within(limit, func() (told bool) {
		f.leftovers = w.leftovers()
		w.seen.locked(func() { told = len(w.seen.closings) == len(w.jobs) })
		return told && len(f.leftovers) == 0
	})
	summaries, _, err := w.nodes[0].api.List(context.Background(), storage.Filter{Limit: 1000})
	must(w.t, err)
	landed, issues := w.origin.Git("log", "--format=%B", "main")+"\n", w.github.Issues()
	for _, j := range w.jobs {
		e := &ending{job: j, log: w.log(j.id), commits: w.commits(j.id)}
		if i := slices.IndexFunc(summaries, func(s state.Summary) bool { return s.ID == j.id }); i >= 0 {
			e.summary = summaries[i]
		}
		if verdict, err := w.nodes[j.via].api.Verify(context.Background(), j.id); err != nil || !verdict.OK {
			e.unverified = fmt.Sprint(verdict.Problem, " ", err)
		}
		w.countWrites(e, landed, issues)
		w.keepLog(e)
		f.runs = append(f.runs, e)
	}
	w.seen.locked(func() {
		f.acks, f.answers, f.oddities = maps.Clone(w.seen.acks), slices.Clone(w.seen.answers), slices.Clone(w.seen.oddities)
		for _, e := range f.runs {
			e.stream, e.closings = slices.Clone(w.seen.streams[e.id]), slices.Clone(w.seen.closings[e.id])
		}
	})
	return f
}

func (w *world) countWrites(e *ending, landed string, issues []githubtest.Issue) {
	branch := state.BranchOf(e.id)
	if reflog, err := os.ReadFile(filepath.Join(w.origin.Dir, "logs/refs/heads", branch)); err == nil {
		e.writes.pushes = bytes.Count(reflog, []byte("\n"))
		e.files = strings.ReplaceAll(w.origin.Sh(fmt.Sprintf("git grep '' %s -- '*/%s/*' || true", branch, e.id)), e.id, "RUN")
	}
	e.writes.landings = strings.Count(landed, "Chassis-Run: "+e.id+"\n")
	for _, issue := range issues {
		if issue.Title == e.id && issue.Branch == "" {
			e.writes.issues++
		} else if issue.Title == e.id {
			e.writes.pulls++
		}
	}
}

// keepLog saves a run's log for whoever looks into a failure.
func (w *world) keepLog(e *ending) {
	var lines []byte
	for _, entry := range e.log {
		lines = append(append(lines, runlog.Line(entry.Body, entry.Hash)...), '\n')
	}
	must(w.t, os.WriteFile(filepath.Join(w.dir, e.id+".jsonl"), lines, 0o600))
}

// leftovers lists the checkouts on the nodes' disks, and our descendants other than the nodes, their disks' holder and the database.
func (w *world) leftovers() (left []string) {
	expected := []int{w.disks.holder.Process.Pid}
	for _, n := range w.nodes {
		left, expected = append(left, n.checkouts()...), append(expected, n.process.Process.Pid)
	}
	for queue := childrenOf(os.Getpid()); len(queue) > 0; queue = queue[1:] {
		// A process that has ended has no command line.
		line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", queue[0]))
		if bytes.HasPrefix(line, []byte("chassis-postgres-keeper")) {
			continue
		}
		if len(line) > 0 && !slices.Contains(expected, queue[0]) {
			left = append(left, fmt.Sprintf("process %d: %.100s", queue[0], bytes.ReplaceAll(line, []byte{0}, []byte(" "))))
		}
		queue = append(queue, childrenOf(queue[0])...)
	}
	return left
}

func childrenOf(parent int) (children []int) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", parent)) // the pattern is well formed
	for _, list := range lists {
		content, _ := os.ReadFile(list) // a thread that has ended has no children
		for field := range strings.FieldsSeq(string(content)) {
			if pid, err := strconv.Atoi(field); err == nil {
				children = append(children, pid)
			}
		}
	}
	return children
}
