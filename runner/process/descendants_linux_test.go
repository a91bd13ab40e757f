package process_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"chassis/runner/process"
)

// TestMain can also play Chassis, for the tests that kill or stop it.
func TestMain(m *testing.M) {
	process.Main()
	if len(os.Args) == 5 && os.Args[1] == "chassis" {
		spec := shell(os.Args[2], os.Args[3])
		spec.Timeout, _ = time.ParseDuration(os.Args[4])
		spec.Stdout = os.Stdout
		fmt.Print(process.Run(context.Background(), spec))
		return
	}
	os.Exit(m.Run())
}

// brood leaves four descendants that are hard to end, and their ids in $1/pids.
const brood = `cd "$1"; : >pids
sleep 600 & echo $! >>pids
setsid sh -c 'echo $$ >>pids; exec sleep 600' &
(setsid sh -c 'trap "" TERM; echo $$ >>pids; exec sleep 600' &)
sh -c 'trap ">termed; exit" TERM; echo $$ >>pids; while :; do sleep 0.1; done' &
until [ $(wc -l <pids) = 4 ]; do sleep 0.01; done; >ready
`

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never saw that %s", what)
		}
	}
}

func exists(dir, name string) func() bool {
	return func() bool {
		_, err := os.Stat(filepath.Join(dir, name))
		return err == nil
	}
}

func survivors(t *testing.T, dir string) (alive int) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(dir, "pids"))
	if pids := strings.Fields(string(text)); err != nil || len(pids) != 4 {
		t.Fatalf("the brood is %v: %v", pids, err)
	}
	for field := range strings.FieldsSeq(string(text)) {
		if pid, _ := strconv.Atoi(field); syscall.Kill(pid, 0) == nil {
			alive++
		}
	}
	return alive
}

func TestEveryDescendantEnds(t *testing.T) {
	t.Parallel()
	for _, ending := range []process.Ending{process.Exited, process.Cancelled, process.TimedOut, process.Silent} {
		t.Run(string(ending), func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			spec := shell(brood+"echo; wait", dir)
			switch ending {
			case process.Exited:
				spec = shell(brood, dir)
			case process.Cancelled:
				spec.Stdout = writerFunc(func(p []byte) (int, error) { cancel(); return len(p), nil })
			case process.TimedOut:
				spec.Timeout = 2 * time.Second
			default:
				spec.Idle = 2 * time.Second
			}
			if exit := process.Run(ctx, spec); exit.Ending != ending {
				t.Fatal(exit)
			}
			if alive := survivors(t, dir); alive > 0 || !exists(dir, "termed")() {
				t.Fatalf("%d are alive; SIGTERM came first: %v", alive, exists(dir, "termed")())
			}
		})
	}
}

func startChassis(t *testing.T, script, dir, timeout string, terminal *os.File) (*exec.Cmd, *strings.Builder) {
	t.Helper()
	out := &strings.Builder{}
	cmd := exec.CommandContext(t.Context(), os.Args[0], "chassis", script, dir, timeout)
	cmd.Stdout, cmd.SysProcAttr = out, &syscall.SysProcAttr{Setsid: true}
	if terminal != nil {
		cmd.Stdin, cmd.SysProcAttr.Setctty = terminal, true
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	return cmd, out
}

func TestDescendantsEndWhenChassisIsKilled(t *testing.T) {
	t.Parallel()
	for name, sign := range map[string]int{"alone": 1, "with its group": -1} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			// The supervisor must also outlast a SIGTERM of its own.
			chassis, _ := startChassis(t, brood+"kill $PPID; >signalled; wait", dir, "0", nil)
			eventually(t, "the brood was born", exists(dir, "signalled"))
			if alive := survivors(t, dir); alive != 4 {
				t.Fatalf("only %d were alive before", alive)
			}
			if err := syscall.Kill(sign*chassis.Process.Pid, syscall.SIGKILL); err != nil {
				t.Fatal(err)
			}
			_ = chassis.Wait()
			eventually(t, "the brood ended", func() bool { return survivors(t, dir) == 0 })
		})
	}
}

func TestTimeAsleepDoesNotCount(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	chassis, out := startChassis(t, `cd "$1"; >ready; until [ -e awake ]; do sleep 0.05; done; sleep 0.1`, dir, "3s", nil)
	eventually(t, "the command began", exists(dir, "ready"))
	time.Sleep(100 * time.Millisecond)
	if err := chassis.Process.Signal(syscall.SIGSTOP); err != nil {
		t.Fatal(err)
	}
	time.Sleep(3500 * time.Millisecond)
	if err := chassis.Process.Signal(syscall.SIGCONT); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, "awake"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if err := chassis.Wait(); err != nil || out.String() != "exited with code 0" {
		t.Fatal(out, err)
	}
}

func TestCommandHasNoTerminalAndNoStrayDescriptor(t *testing.T) {
	master, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer master.Close()
	if err := unix.IoctlSetPointerInt(int(master.Fd()), unix.TIOCSPTLCK, 0); err != nil {
		t.Fatal(err)
	}
	number, _ := unix.IoctlGetInt(int(master.Fd()), unix.TIOCGPTN)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|syscall.O_NOCTTY, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer terminal.Close()
	chassis, out := startChassis(t, `ls /proc/$$/fd; (: </dev/tty) || echo none`, "", "0", terminal)
	if err := chassis.Wait(); err != nil || out.String() != "0\n1\n2\nnone\nexited with code 0" {
		t.Fatal(out, err)
	}
}

// One import too many would make every command wait for all of Chassis's packages.
func TestSupervisorStartsBeforeOtherPackages(t *testing.T) {
	cmd := exec.Command(os.Args[0], "__supervise")
	cmd.Env = []string{"GODEBUG=inittrace=1"}
	nothing, err := os.Open(os.DevNull)
	if err != nil {
		t.Fatal(err)
	}
	defer nothing.Close()
	cmd.ExtraFiles = []*os.File{nothing, nothing}
	trace, err := cmd.CombinedOutput()
	if err != nil || !strings.Contains(string(trace), "init os @") || strings.Contains(string(trace), "init encoding/json @") {
		t.Fatalf("%v:\n%s", err, trace)
	}
}
