//go:build chaos && linux

package chaos

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
	"time"

	"chassis/runner/client"
)

// disks is a process that holds a mount namespace, in which each node has a small tmpfs.
// A user namespace lets any user mount them, and they go when the process does.
type disks struct{ holder *exec.Cmd }

func mountDisks(megabytes int, folders ...string) (*disks, error) {
	script := fmt.Sprintf(`for d; do mkdir "$d"; mount -t tmpfs -o size=%dm tmpfs "$d"; done; echo mounted; exec sleep infinity`, megabytes)
	holder := exec.Command("unshare", append([]string{"--user", "--map-root-user", "--mount", "sh", "-ec", script, "sh"}, folders...)...)
	holder.Stderr, holder.SysProcAttr = os.Stderr, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	out, err := holder.StdoutPipe()
	if err == nil {
		err = holder.Start()
	}
	if err != nil {
		return nil, err
	}
	if _, err := bufio.NewReader(out).ReadString('\n'); err != nil {
		return nil, fmt.Errorf("the nodes' disks need user namespaces, which this machine refuses: %w", holder.Wait())
	}
	return &disks{holder}, nil
}

// outside is how a path in the namespace is reached from here.
func (d *disks) outside(path string) string {
	return fmt.Sprintf("/proc/%d/root%s", d.holder.Process.Pid, path)
}

// command becomes the program, under the same process id.
func (d *disks) command(args ...string) *exec.Cmd {
	enter := []string{"--target", strconv.Itoa(d.holder.Process.Pid), "--user", "--mount", "--preserve-credentials"}
	cmd := exec.Command("nsenter", append(enter, args...)...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return cmd
}

// node is one chassis serve, through all its lives.
type node struct {
	w             *world
	name, address string
	disk          string
	proxy         *proxy
	api           *client.Client

	mu      sync.Mutex
	lives   int
	process *exec.Cmd
	exited  chan struct{}
}

func (n *node) home() string { return filepath.Join(n.disk, "home") }

// life names the current process, as its connections to the database do.
func (n *node) life() string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return fmt.Sprintf("%s.%d", n.name, n.lives)
}

func (n *node) command(args ...string) *exec.Cmd {
	cmd := n.w.disks.command(append([]string{n.w.binary}, args...)...)
	cmd.Env = append(n.w.github.Environ(),
		"PATH=/usr/bin:/bin", "HOME="+filepath.Join(n.w.dir, "user"), "CHASSIS_HOME="+n.home(),
		"CHASSIS_DATABASE_URL="+n.w.urlThrough(n.proxy, n.life()), "CHASSIS_SECRET_KEY=the key that all scripted nodes share",
		"CHASSIS_GITHUB_INTERVAL=off")
	return cmd
}

// start returns once the node answers. Like a service manager, it starts one again that found the database away.
func (n *node) start(skew time.Duration) error {
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(glance) {
		exited, err := n.launch(skew)
		if err != nil {
			return err
		}
		up := false
		n.w.await(func() bool { up = n.healthy(); return up || isClosed(exited) })
		if up {
			return nil
		}
		n.stop(syscall.SIGKILL)
	}
	return fmt.Errorf("%s does not start", n.name)
}

func (n *node) launch(skew time.Duration) (chan struct{}, error) {
	log, err := os.OpenFile(filepath.Join(n.w.dir, n.name+".log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	n.mu.Lock()
	n.lives++
	n.mu.Unlock()
	cmd, exited := n.command("serve", "--listen", n.address), make(chan struct{})
	cmd.Env, cmd.Stdout, cmd.Stderr = append(cmd.Env, skewVariable+"="+skew.String()), log, log
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = cmd.Wait() // it is killed more often than not
		close(exited)
	}()
	n.mu.Lock()
	defer n.mu.Unlock()
	n.process, n.exited = cmd, exited
	return exited, nil
}

func (n *node) healthy() bool {
	status, _, err := n.w.request(n, "GET", "/healthz", nil)
	return err == nil && status == 200
}

func (n *node) signal(s syscall.Signal) (exited chan struct{}) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.process != nil {
		_ = n.process.Process.Signal(s) // it fails only for a process that has exited
	}
	return n.exited
}

// stop waits for the signal to end the node.
func (n *node) stop(s syscall.Signal) {
	if exited := n.signal(s); exited != nil {
		n.w.await(func() bool { return isClosed(exited) })
	}
}

func (n *node) alive() bool { return !isClosed(n.signal(0)) }

// fillDisk takes whatever room the disk has left.
func (n *node) fillDisk(ballast *os.File) error {
	for block := make([]byte, 1<<20); ; {
		if _, err := ballast.Write(block); errors.Is(err, syscall.ENOSPC) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// checkouts lists what the node's home holds of checkouts and of the folders of work.
func (n *node) checkouts() (left []string) {
	for _, pattern := range []string{"work/*/[0-9]*", "work/*/checkouts/*"} {
		found, _ := filepath.Glob(filepath.Join(n.w.disks.outside(n.home()), pattern)) // the patterns are well formed
		left = append(left, found...)
	}
	return left
}

// freeAddress is on a loopback address from which no connection is made, so its port stays free while its node is down.
func freeAddress(index int) (string, error) {
	listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.%d:0", 11+index))
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
