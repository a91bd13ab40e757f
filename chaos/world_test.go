//go:build chaos && linux

package chaos

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"golang.org/x/sys/unix"

	"chassis/runner/client"
	"chassis/runner/tracker/githubtest"
	"chassis/runner/workspace/gittest"
	"chassis/storage/cluster"
)

const (
	// patience bounds every wait, and each wave.
	patience = 3 * time.Minute
	glance   = 100 * time.Millisecond
	// replyTime is how long a user waits before asking another node.
	replyTime = 20 * time.Second
)

// world is the nodes, and all that is around them.
type world struct {
	t           *testing.T
	began       time.Time
	dir, binary string
	db          *pgxpool.Pool
	disks       *disks
	nodes       [nodeCount]*node
	origin      *gittest.Repo
	github      *githubtest.Server
	// token is an admin's, and deafToken that of the viewers that never read.
	token, deafToken string
	// faulting is held for reading by each fault under way.
	faulting   sync.RWMutex
	restarting sync.Mutex
	seen       *seen
	jobs       []job
	// deaf counts the viewers that never read.
	deaf atomic.Int64
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newWorld(t *testing.T, runs int) *world {
	// Orphans become our children, where they can be found.
	must(t, unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))
	dir, err := os.MkdirTemp("", "chaos-")
	must(t, err)
	w := &world{t: t, dir: dir, seen: newSeen()}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("The nodes' output and the runs' logs are in %s.", dir)
		} else {
			must(t, os.RemoveAll(dir))
		}
	})
	w.binary, w.began = build(t, t.TempDir()), time.Now()
	w.startDatabase()
	w.publish()
	w.github = githubtest.Start(w.origin.Dir)
	t.Cleanup(w.github.Close)
	w.makeNodes(runs)
	w.eachNode(func(_ int, n *node) error { return n.start(0) })
	w.token, w.deafToken = w.addUser("admin"), w.addUser("viewer")
	for _, n := range w.nodes {
		n.api, err = client.New("http://"+n.address, w.token)
		must(t, err)
	}
	hooks := httptest.NewServer(http.HandlerFunc(w.seen.webhook))
	t.Cleanup(hooks.Close)
	w.create("/api/v1/repositories", map[string]string{"name": "shop", "url": "file://" + w.origin.Dir})
	w.create("/api/v1/channels", map[string]string{"kind": "webhook", "url": hooks.URL})
	w.exec(witnessSchema)
	return w
}

func (w *world) startDatabase() {
	member, err := cluster.JoinTemporary(context.Background())
	must(w.t, err)
	w.t.Cleanup(member.Leave)
	w.db, err = pgxpool.New(context.Background(), member.URL())
	must(w.t, err)
	w.t.Cleanup(w.db.Close)
}

func (w *world) urlThrough(p *proxy, life string) string {
	c := w.db.Config().ConnConfig
	query := url.Values{"sslmode": {"disable"}, "application_name": {life}}
	return (&url.URL{Scheme: "postgres", User: url.UserPassword(c.User, c.Password), Host: p.listener.Addr().String(), Path: c.Database, RawQuery: query.Encode()}).String()
}

// publish makes the remote, whose reflog counts every write to a branch.
func (w *world) publish() {
	repo := gittest.New(w.t, nil)
	must(w.t, os.CopyFS(repo.Dir, os.DirFS("testdata/repository")))
	repo.Commit(nil)
	w.origin = repo.Publish()
	w.origin.Sh("git config core.logAllRefUpdates always; git config receive.autogc false")
}

func (w *world) makeNodes(runs int) {
	c := w.db.Config().ConnConfig
	var folders []string
	for i := range w.nodes {
		n := &node{w: w, name: fmt.Sprintf("node%d", i+1)}
		var err error
		n.address, err = freeAddress(i)
		must(w.t, err)
		n.proxy, err = newProxy(fmt.Sprintf("%s/.s.PGSQL.%d", c.Host, c.Port))
		must(w.t, err)
		n.disk = filepath.Join(w.dir, n.name)
		w.nodes[i], folders = n, append(folders, n.disk)
	}
	must(w.t, os.Mkdir(filepath.Join(w.dir, "user"), 0o700))
	var err error
	w.disks, err = mountDisks(96+runs, folders...)
	must(w.t, err)
	w.t.Cleanup(func() {
		for _, n := range w.nodes {
			n.stop(syscall.SIGKILL)
			n.proxy.listener.Close()
		}
		_ = w.disks.holder.Process.Kill() // only we end it
		_ = w.disks.holder.Wait()
	})
}

func (w *world) eachNode(do func(int, *node) error) {
	var errs [nodeCount]error
	var all sync.WaitGroup
	for i, n := range w.nodes {
		all.Go(func() { errs[i] = do(i, n) })
	}
	all.Wait()
	for _, err := range errs {
		must(w.t, err)
	}
}

// addUser returns the token of a user who is named after their role.
func (w *world) addUser(role string) (token string) {
	for _, args := range [][]string{{"user", "add", role, "--role", role, "--password-stdin"}, {"token", "create", role}} {
		cmd := w.nodes[0].command(args...)
		var complaint bytes.Buffer
		cmd.Stdin, cmd.Stderr = strings.NewReader("a scripted password\n"), &complaint
		out, err := cmd.Output()
		if err != nil {
			w.t.Fatalf("chassis %v: %v\n%s", args, err, &complaint)
		}
		token = strings.TrimSpace(string(out))
	}
	return token
}

func (w *world) request(n *node, method, path string, body any) (status int, reply []byte, err error) {
	var content []byte
	if body != nil {
		if content, err = json.Marshal(body); err != nil {
			return 0, nil, err
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), replyTime)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, method, "http://"+n.address+path, bytes.NewReader(content))
	if err != nil {
		return 0, nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	if w.token != "" {
		req.Header.Set("Authorization", "Bearer "+w.token)
	}
	res, err := http.DefaultClient.Do(req)
	if err != nil {
		return 0, nil, err
	}
	defer res.Body.Close()
	reply, err = io.ReadAll(res.Body)
	return res.StatusCode, reply, err
}

func (w *world) create(path string, body map[string]string) {
	if status, reply, err := w.request(w.nodes[0], http.MethodPost, path, body); err != nil || status != http.StatusCreated {
		w.t.Fatalf("POST %s: %d %s %v", path, status, reply, err)
	}
}

// await reports whether a condition came to hold in time.
func (w *world) await(holds func() bool) bool { return within(patience, holds) }

func within(limit time.Duration, holds func() bool) bool {
	for deadline := time.Now().Add(limit); !holds(); time.Sleep(glance) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// is asks the database a question. While it is away, the answer is no.
func (w *world) is(question string, args ...any) (yes bool) {
	return w.db.QueryRow(context.Background(), "SELECT "+question, args...).Scan(&yes) == nil && yes
}

func (w *world) exec(sql string) {
	w.t.Helper()
	_, err := w.db.Exec(context.Background(), sql)
	must(w.t, err)
}

func (w *world) say(format string, args ...any) {
	w.t.Helper()
	w.t.Logf("%5.1fs  %s", time.Since(w.began).Seconds(), fmt.Sprintf(format, args...))
}
