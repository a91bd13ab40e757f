package sandbox_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"chassis/domain"
	"chassis/runner/process"
	"chassis/runner/sandbox"
)

// world lays out a user's home, their repository and Chassis's home, with one worker's policy.
func world(t testing.TB) (string, sandbox.Policy) {
	t.Helper()
	root := filepath.Join(t.TempDir(), "a b")
	files(t, root,
		"repo/file", "user/notes", "user/.ssh/key", "user/.config/gh/hosts.yml", "user/.netrc -> ../dotfiles/netrc", "dotfiles/netrc",
		"chassis/secret", "chassis/runs/other/file", "chassis/runs/mine/checkout/file", "chassis/runs/mine/task", "chassis/runs/mine/audit/file",
		"chassis/current -> runs/mine", "linked -> chassis", "chassis/runs/mine/checkout/escape -> ../../../secret",
		"state/sessions/old", "state/deep/settings", "state/token", "state/planted -> ../chassis/secret")
	t.Setenv("HOME", filepath.Join(root, "user"))
	at := func(names ...string) (paths []string) {
		for _, name := range names {
			paths = append(paths, filepath.Join(root, name))
		}
		return paths
	}
	return root, sandbox.Policy{
		Write:   at("chassis/current/checkout", "chassis/runs/mine/new output", "state"),
		Read:    at("chassis/runs/mine/task", "chassis/runs/mine/audit", "state/deep/settings", "state/planted", "missing"),
		Hide:    at("linked", "chassis/runs/other", "state/token", "missing too"),
		Network: true,
	}
}

// guard checks that script succeeds unconfined, and in a sandbox only if it is among allowed.
func guard(t *testing.T, boxes map[string]*sandbox.Sandbox, script string, allowed []string, setUp func(*testing.T) (string, sandbox.Policy)) {
	t.Helper()
	for setting, box := range boxes {
		t.Run(setting, func(t *testing.T) {
			dir, policy := setUp(t)
			exit, out := sh(t, box.Launcher(policy), dir, script)
			want := setting == "none" || slices.Contains(allowed, setting)
			if exit.Ending != process.Exited || exit.OK() != want {
				t.Fatalf("%s\n%v, but should succeed: %v\n%s", script, exit, want, out)
			}
		})
	}
}

func everyBox(t *testing.T) map[string]*sandbox.Sandbox {
	return map[string]*sandbox.Sandbox{"none": detect(t, "none"), "bubblewrap": detect(t, "bubblewrap"), "landlock": detect(t, "landlock")}
}

func TestGuardFiles(t *testing.T) {
	const mine = "chassis/runs/mine/"
	boxes := everyBox(t)
	for _, tc := range []struct {
		name, script string
		allowed      []string
	}{
		{"work in the checkout", "cd " + mine + "checkout && echo >file && mkdir d && mv file d && ln -s d e && rm -r d e", mechanisms},
		{"reach it by its link", "echo >chassis/current/checkout/new", mechanisms},
		{"write a missing folder", "echo >'" + mine + "new output/result'", mechanisms},
		{"read what is named", "cat " + mine + "task " + mine + "audit/file state/deep/settings | grep -c content | grep 3", mechanisms},
		{"read the rest", "grep content repo/file && grep content user/notes && ls / ~", mechanisms},
		{"use devices", "head -c1 /dev/urandom >/dev/null && echo >/dev/stderr", mechanisms},
		{"keep a provider's state", "echo >state/sessions/new", mechanisms},
		{"add to a folder with protected files", "echo >state/new", []string{"bubblewrap"}},
		{"list hidden names", "ls chassis | grep secret", []string{"landlock"}},
		{"change a mode outside", "chmod 600 repo/file", []string{"landlock"}},
		{"write the repository", "echo >>repo/file", nil},
		{"add to the repository", "echo >repo/new", nil},
		{"delete from the repository", "rm repo/file", nil},
		{"write a read-only checkout", "echo >" + mine + "audit/file", nil},
		{"write the task", "echo >" + mine + "task", nil},
		{"write Chassis's home", "echo >chassis/new", nil},
		{"read Chassis's home", "grep content chassis/secret", nil},
		{"read another run", "grep content chassis/runs/other/file", nil},
		{"read through a link", "grep content " + mine + "checkout/escape", nil},
		{"read through a planted link", "grep content state/planted", nil},
		{"read through a hard link", "ln chassis/secret " + mine + "checkout/hard", nil},
		{"read through a parent's root", `grep content "/proc/$PPID/root$PWD/chassis/secret" || grep content "/proc/$CHASSIS/root$PWD/chassis/secret"`, nil},
		{"read an SSH key", "grep content ~/.ssh/key", nil},
		{"read a token", "grep content ~/.config/gh/hosts.yml", nil},
		{"read a linked credential", "grep content ~/.netrc || grep content dotfiles/netrc", nil},
		{"read a hidden file in a writable folder", "grep content state/token", nil},
		{"alter settings", "echo >state/deep/settings", nil},
		{"replace settings", "mv state/sessions/old state/deep/settings", nil},
		{"move the settings' folder aside", "mv state/deep state/aside", nil},
		{"unmount the cover", "umount -l chassis; grep content chassis/secret", nil},
		{"unmount it in a new namespace", "unshare -Urm sh -c 'umount -l chassis; grep content chassis/secret'", nil},
		{"remount for writing", "mount -o remount,bind,rw " + mine + "audit; echo >" + mine + "audit/file", nil},
		{"read Chassis's environment", "cat /proc/$CHASSIS/environ >/dev/null", nil},
		{"signal Chassis", "kill -0 $CHASSIS", nil},
	} {
		t.Run(tc.name, func(t *testing.T) {
			guard(t, boxes, tc.script, tc.allowed, func(t *testing.T) (string, sandbox.Policy) { return world(t) })
		})
	}
}

func TestGuardPrivileges(t *testing.T) {
	root, policy := world(t)
	for _, setting := range mechanisms {
		launch := detect(t, setting).Launcher(policy)
		_, status := sh(t, launch, root, "cat /proc/self/status")
		if !strings.Contains(status, "CapPrm:\t0000000000000000") || !strings.Contains(status, "NoNewPrivs:\t1") {
			t.Errorf("%s leaves privileges:\n%s", setting, status)
		}
		// The supervisor is out of reach, so its report cannot be forged or lost.
		for _, script := range []string{"readlink /proc/$PPID/fd/4", "kill -KILL $PPID; sleep 0.1; exit 1"} {
			if exit, out := sh(t, launch, root, script); exit.Ending != process.Exited || exit.OK() {
				t.Errorf("under %s, %s %v\n%s", setting, script, exit, out)
			}
		}
	}
	if os.Geteuid() == 0 {
		if exit, _ := sh(t, detect(t, "bubblewrap").Launcher(policy), root, "grep ' /proc/sys ro,' /proc/self/mountinfo"); !exit.OK() {
			t.Error("root may change the kernel's settings")
		}
	}
}

func listen(t *testing.T, network, address string) string {
	t.Helper()
	listener, err := net.Listen(network, address)
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	return listener.Addr().String()
}

func TestGuardSockets(t *testing.T) {
	dir := t.TempDir()
	files(t, dir, "db/file", "work/file")
	t.Setenv("SSH_AUTH_SOCK", listen(t, "unix", dir+"/agent"))
	database, tcp := listen(t, "unix", dir+"/db/socket"), listen(t, "tcp", "127.0.0.1:0")
	udp, err := net.ListenPacket("udp", "127.0.0.1:0")
	must(t, err)
	defer udp.Close()
	go func() {
		for buffer := make([]byte, 1); ; {
			_, from, err := udp.ReadFrom(buffer)
			if err != nil {
				return
			}
			_, _ = udp.WriteTo(buffer, from)
		}
	}()
	boxes := everyBox(t)
	var oldKernel []string
	if strings.Contains(fmt.Sprint(boxes["landlock"].Limits()), "Unix sockets") {
		oldKernel = []string{"landlock"}
	}
	for _, tc := range []struct {
		name, role string
		network    bool
		allowed    []string
	}{
		{"SSH agent", "dial unix $SSH_AUTH_SOCK", true, oldKernel},
		{"database", "dial unix " + database, true, oldKernel},
		{"own socket", "serve unix work/$(mktemp -u XXXXXX)", false, mechanisms},
		{"TCP online", "dial tcp " + tcp, true, mechanisms},
		{"TCP offline", "dial tcp " + tcp, false, nil},
		{"UDP online", "dial udp " + udp.LocalAddr().String(), true, mechanisms},
		{"UDP offline", "dial udp " + udp.LocalAddr().String(), false, nil},
		{"own loopback offline", "serve tcp 127.0.0.1:0", false, []string{"bubblewrap"}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			guard(t, boxes, `"$SELF" play `+tc.role, tc.allowed, func(*testing.T) (string, sandbox.Policy) {
				return dir, sandbox.Policy{Write: []string{dir + "/work"}, Hide: []string{dir + "/db"}, Network: tc.network}
			})
		})
	}
}

func TestGuardTmp(t *testing.T) {
	unnamed, err := os.MkdirTemp("/tmp", "unnamed")
	must(t, err)
	defer os.RemoveAll(unnamed)
	files(t, unnamed, "file")
	name := filepath.Base(unnamed)
	for _, setting := range mechanisms {
		box := detect(t, setting)
		launch := box.Launcher(sandbox.Policy{})
		if exit, out := sh(t, launch, "/", "cd /tmp && grep content "+name+"/file"); !exit.OK() {
			t.Errorf("%s cannot read /tmp: %s", setting, out)
		}
		exit, out := sh(t, launch, "/", "cd /tmp && echo >"+name+".new && echo changed >"+name+"/file")
		if private := !strings.Contains(fmt.Sprint(box.Limits()), "/tmp"); exit.OK() != private {
			t.Errorf("under %s, writing /tmp %v: %s", setting, exit, out)
		}
		if kept, _ := os.ReadFile(unnamed + "/file"); os.Remove(unnamed+".new") == nil || string(kept) != "content\n" {
			t.Errorf("%s changed the machine's /tmp", setting)
		}
	}
}

// planter makes a file once the command has printed something.
type planter string

func (p planter) Write(text []byte) (int, error) {
	return len(text), os.WriteFile(string(p), nil, 0o600)
}

func TestGuardAScriptInTmpSeesTheFoldersThatItMentions(t *testing.T) {
	for _, setting := range mechanisms {
		var folders [2]string
		for i := range folders {
			folder, err := os.MkdirTemp("/tmp", "apart")
			must(t, err)
			t.Cleanup(func() { os.RemoveAll(folder) })
			folders[i] = folder
		}
		script, marker := folders[0]+"/wait.sh", folders[1]+"/go"
		must(t, os.WriteFile(script, fmt.Appendf(nil, "until [ -e %s ]; do echo; sleep 0.02; done; ! touch %[1]s.lost", marker), 0o600))
		spec := process.Spec{Args: []string{"sh", "-c", "sh " + script}, Dir: "/", Stdout: planter(marker), Timeout: time.Minute}
		if exit := detect(t, setting).Launcher(sandbox.Policy{})(t.Context(), spec); !exit.OK() {
			t.Errorf("under %s, the script %v", setting, exit)
		}
	}
}

func TestGuardEndings(t *testing.T) {
	root, policy := world(t)
	for _, setting := range mechanisms {
		box := detect(t, setting)
		launch := box.Launcher(policy)
		for script, want := range map[string]string{
			"exit 1": "exited with code 1", "exit 137": "exited with code 137", "kill -KILL $$": "was ended by SIGKILL", "kill 0": "was ended by SIGTERM",
		} {
			if exit, _ := sh(t, launch, root, script); exit.String() != want {
				t.Errorf("under %s, %s %v", setting, script, exit)
			}
		}
		for name, exit := range map[string]process.Exit{
			"a hidden program":         launch(t.Context(), process.Spec{Args: []string{root + "/chassis/secret"}}),
			"a missing folder":         launch(t.Context(), process.Spec{Args: []string{"true"}, Dir: root + "/missing"}),
			"a relative path":          box.Launcher(sandbox.Policy{Hide: []string{"chassis"}})(t.Context(), process.Spec{Args: []string{"true"}}),
			"a planted link for Write": box.Launcher(sandbox.Policy{Write: []string{root + "/state", root + "/state/planted"}})(t.Context(), process.Spec{Args: []string{"true"}}),
			"a service offline":        box.Launcher(sandbox.Policy{})(t.Context(), process.Spec{Args: []string{"true"}, Loopback: true}),
		} {
			if exit.Ending != process.NotStarted {
				t.Errorf("under %s, %s %v", setting, name, exit)
			}
		}
	}
}

// stubborn leaves a descendant that holds the pipe named alive open until it is killed.
const stubborn = `(setsid sh -c 'trap "" TERM; exec >alive; echo; exec sleep 600' &); sleep 600`

func TestGuardDescendants(t *testing.T) {
	for _, setting := range mechanisms {
		for _, end := range []string{"cancel", "kill"} {
			t.Run(setting+" "+end, func(t *testing.T) {
				t.Parallel()
				dir := t.TempDir()
				must(t, syscall.Mkfifo(dir+"/alive", 0o600))
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				if end == "kill" {
					chassis := exec.CommandContext(ctx, os.Args[0], "play", "chassis", setting, dir)
					must(t, chassis.Start())
					go chassis.Wait() //nolint:errcheck // it is killed
				} else {
					go detect(t, setting).Launcher(sandbox.Policy{Write: []string{dir}})(ctx, process.Spec{Args: []string{"sh", "-c", stubborn}, Dir: dir})
				}
				alive, err := os.Open(dir + "/alive")
				must(t, err)
				defer alive.Close()
				must(t, alive.SetDeadline(time.Now().Add(time.Minute)))
				_, err = alive.Read(make([]byte, 1))
				must(t, err)
				cancel()
				_, err = io.ReadAll(alive)
				must(t, err)
			})
		}
	}
}

func TestGuardSettingsThatHoldAToken(t *testing.T) {
	root, policy := world(t)
	must(t, os.WriteFile(root+"/user/.gitconfig", []byte("[url \"https://made-up@git.invalid/\"]\ninsteadOf = x\n"), 0o600))
	must(t, os.WriteFile(root+"/user/.npmrc", []byte("//registry.invalid/:_authToken=made-up\n"), 0o600))
	must(t, os.WriteFile(root+"/user/.yarnrc", []byte("registry \"https://registry.invalid\"\n"), 0o600))
	boxes, same := everyBox(t), func(*testing.T) (string, sandbox.Policy) { return root, policy }
	guard(t, boxes, "grep -h made-up ~/.gitconfig ~/.npmrc | grep .", nil, same)
	guard(t, boxes, "grep registry ~/.yarnrc && git init -q chassis/current/checkout", mechanisms, same)
}

func TestDetect(t *testing.T) {
	for setting, want := range map[string]string{"": "bubblewrap", "bubblewrap": "bubblewrap", "landlock": "landlock", "none": "unconfined"} {
		if box := detect(t, setting); box.Name() != want || box.Confined() != (setting != "none") {
			t.Errorf("%q gave %s", setting, box.Name())
		}
	}
	if _, err := sandbox.Detect("off"); !domain.IsRefusal(err, domain.Invalid) {
		t.Errorf("an unknown setting gave %v", err)
	}
	dir := t.TempDir()
	must(t, os.WriteFile(dir+"/bwrap", []byte("#!/bin/sh\necho no user namespaces >&2; exit 1\n"), 0o700))
	t.Setenv("PATH", dir)
	if name := detect(t, "").Name(); name != "landlock" {
		t.Errorf("a broken bubblewrap gave %s", name)
	}
	_, err := sandbox.Detect("bubblewrap")
	if !domain.IsRefusal(err, domain.Unavailable) || !strings.Contains(err.Error(), "no user namespaces") || !strings.Contains(err.Error(), "apt-get install") {
		t.Errorf("forcing a broken bubblewrap gave %v", err)
	}
}
