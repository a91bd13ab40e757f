package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

// node is a chassis serve process with a home of its own.
type node struct {
	cmd        *exec.Cmd
	url, token string
}

// secretKey is what the nodes have in common besides the database.
var secretKey = sync.OnceValue(func() string { return rand.Text() + rand.Text() })

// command is the built binary on a database. Its Stderr keeps what it complained of.
func (r *rig) command(ctx context.Context, database string, args ...string) (*exec.Cmd, error) {
	home, err := os.MkdirTemp(r.dir, "home-")
	cmd := exec.CommandContext(ctx, r.program, args...)
	cmd.Dir, cmd.Stderr = home, new(strings.Builder)
	cmd.Env = append(environment(home), "CHASSIS_DATABASE_URL="+database, "CHASSIS_SECRET_KEY="+secretKey())
	return cmd, err
}

func (r *rig) serve(ctx context.Context, database, token string, env ...string) (*node, error) {
	cmd, err := r.command(ctx, database, "serve", "--json", "--listen", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	cmd.Env = append(cmd.Env, env...)
	output, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, err
	}
	var ready struct{ URL string }
	err = json.NewDecoder(output).Decode(&ready)
	n := &node{cmd: cmd, url: ready.URL, token: token}
	if err != nil || n.url == "" {
		n.stop()
		return nil, fmt.Errorf("chassis serve gave no address: %s", cmd.Stderr)
	}
	return n, nil
}

// servePair starts two nodes on an engine's database. stop ends both.
func (r *rig) servePair(ctx context.Context, e *engine) (pair [2]*node, stop func(), err error) {
	token, err := e.token(ctx, "bench")
	if err != nil {
		return pair, nil, err
	}
	if pair[0], err = r.serve(ctx, e.address, token); err != nil {
		return pair, nil, err
	}
	if pair[1], err = r.serve(ctx, e.address, token); err != nil {
		pair[0].stop()
		return pair, nil, err
	}
	return pair, func() { pair[0].stop(); pair[1].stop() }, nil
}

func (n *node) stop() {
	_ = n.cmd.Process.Signal(syscall.SIGTERM) // it may have ended already
	_ = n.cmd.Wait()
}

func (n *node) call(ctx context.Context, method, path, body string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, n.url+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{"Authorization": {"Bearer " + n.token}, "Content-Type": {"application/json"}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s %s: %s: %s", method, path, response.Status, reply)
	}
	return reply, err
}

func (n *node) goroutines(ctx context.Context) (float64, error) {
	metrics, err := n.call(ctx, http.MethodGet, "/metrics", "")
	if err != nil {
		return 0, err
	}
	return numberAfter(metrics, "go_goroutines ")
}

// peakMemory is the most that a process has had resident, in MB. Only Linux tells.
func peakMemory(p *os.Process) (float64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Pid))
	if err != nil {
		return 0, err
	}
	kibibytes, err := numberAfter(status, "VmHWM:")
	return kibibytes * 1024 / 1e6, err
}

func numberAfter(text []byte, label string) (float64, error) {
	for line := range bytes.Lines(text) {
		if rest, ok := strings.CutPrefix(string(line), label); ok {
			return strconv.ParseFloat(strings.Fields(rest)[0], 64)
		}
	}
	return 0, fmt.Errorf("no line starts with %q", label)
}

// pause sleeps, unless ctx ends.
func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
