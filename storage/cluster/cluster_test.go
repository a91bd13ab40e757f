package cluster

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"chassis/domain"
	"chassis/programs"
)

// memberOf makes the test binary a member that prints its URL and stays until its input ends.
const memberOf = "CLUSTER_TEST_MEMBER_OF"

func TestMain(m *testing.M) {
	Main()
	home, isMember := os.LookupEnv(memberOf)
	if !isMember {
		os.Exit(m.Run())
	}
	var member *Member
	var err error
	if home == "" {
		member, err = JoinTemporary(context.Background())
	} else {
		member, err = Join(context.Background(), home)
	}
	if err != nil {
		fmt.Println(domain.OneLine(err.Error()))
		os.Exit(2)
	}
	fmt.Println(member.URL())
	_, _ = io.Copy(io.Discard, os.Stdin)
	member.Leave()
}

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(retryPause) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func query(address, sql string) (answer string, err error) {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, address)
	if err != nil {
		return "", err
	}
	defer conn.Close(ctx)
	rows, _ := conn.Query(ctx, sql)
	_, err = pgx.ForEachRow(rows, []any{&answer}, func() error { return nil })
	return answer, err
}

func ask(t *testing.T, address, sql string) string {
	t.Helper()
	answer, err := query(address, sql)
	ok(t, err)
	return answer
}

const startTime = `SELECT pg_postmaster_start_time()::text`

// stopped reports whether neither a keeper nor any process of a server is left.
func stopped(home string) bool {
	for _, path := range []string{filepath.Join(Folder(home), keeperLock), Folder(home)} {
		lock, err := tryLock(path, syscall.LOCK_EX)
		if err != nil {
			return false
		}
		lock.Close()
	}
	return true
}

func stopAtEnd(t *testing.T, home string) {
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		defer cancel()
		ok(t, Stop(ctx, home))
	})
}

type process struct {
	*exec.Cmd
	input  io.Closer
	output *bufio.Reader
}

// spawn starts a member in a process group of its own, as a shell would.
func spawn(t *testing.T, binary string, as *syscall.Credential, env ...string) process {
	t.Helper()
	cmd := exec.Command(binary)
	cmd.Dir, cmd.Env = "/", append(os.Environ(), env...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Credential: as}
	input, err := cmd.StdinPipe()
	ok(t, err)
	output, err := cmd.StdoutPipe()
	ok(t, err)
	cmd.Stderr = cmd.Stdout
	ok(t, cmd.Start())
	t.Cleanup(func() {
		input.Close()
		_ = cmd.Wait()
	})
	return process{cmd, input, bufio.NewReader(output)}
}

func (p process) url(t *testing.T) string {
	t.Helper()
	line, err := p.output.ReadString('\n')
	if err != nil || !strings.HasPrefix(line, "postgres://") {
		t.Fatalf("the member said %q, %v", line, err)
	}
	return strings.TrimSpace(line)
}

func self(t *testing.T) string {
	path, err := os.Executable()
	ok(t, err)
	return path
}

func TestLifeCycle(t *testing.T) {
	t.Parallel()
	t.Run("as this user", func(t *testing.T) {
		t.Parallel()
		private := t.TempDir()
		ok(t, os.Chmod(private, 0o700))
		lifeCycle(t, self(t), nil, filepath.Join(private, strings.Repeat("long, 'odd' é ", 12), "home"))
		if info, err := os.Stat(private); err != nil || info.Mode().Perm() != 0o700 {
			t.Errorf("the folder above the home became %v, %v", info, err)
		}
	})
	if os.Geteuid() != 0 {
		return // The case above was the unprivileged one.
	}
	t.Run("as an unprivileged user", func(t *testing.T) {
		t.Parallel()
		const nobody = 65534
		theirs, err := os.MkdirTemp("/tmp", "cluster-")
		ok(t, err)
		t.Cleanup(func() { ok(t, os.RemoveAll(theirs)) })
		ok(t, os.Chown(theirs, nobody, nobody))
		binary, home := filepath.Join(theirs, "member"), filepath.Join(theirs, "home")
		ok(t, exec.Command("install", "-m", "755", self(t), binary).Run())
		lifeCycle(t, binary, &syscall.Credential{Uid: nobody, Gid: nobody}, home)
		if _, err := Join(t.Context(), home); !domain.IsRefusal(err, domain.Forbidden) {
			t.Errorf("joining another user's cluster gave %v", err)
		}
	})
}

func lifeCycle(t *testing.T, binary string, as *syscall.Credential, home string) {
	stopAtEnd(t, home)
	members := make([]process, 20)
	for i := range members {
		members[i] = spawn(t, binary, as, memberOf+"="+home)
	}
	address := members[0].url(t)
	for _, member := range members[1:] {
		if other := member.url(t); other != address {
			t.Fatalf("one home has the addresses %s and %s", address, other)
		}
	}
	started := ask(t, address, startTime)
	ask(t, address, `CREATE TABLE kept AS SELECT 'survived' AS word`)
	checkPrivate(t, home, address)

	// Ctrl-C ends every process that could have started the keeper. Their output
	// ends with them, and the server stays for a newcomer.
	last := spawn(t, binary, as, memberOf+"="+home)
	last.url(t)
	for _, member := range members {
		ok(t, syscall.Kill(-member.Process.Pid, syscall.SIGINT))
		_, err := io.ReadAll(member.output)
		ok(t, err)
	}
	if now := ask(t, address, startTime); now != started {
		t.Fatal("the server restarted when other members left")
	}

	ok(t, last.Process.Kill())
	eventually(t, "the server stops", func() bool { return stopped(home) })
	again := spawn(t, binary, as, memberOf+"="+home)
	if word := ask(t, again.url(t), `SELECT word FROM kept`); word != "survived" {
		t.Errorf("after a restart the table holds %q", word)
	}
}

func checkPrivate(t *testing.T, home, address string) {
	t.Helper()
	if got := ask(t, address, `SELECT current_setting('listen_addresses') || '|' || current_setting('fsync')`); got != "|on" {
		t.Errorf("listen_addresses|fsync is %q", got)
	}
	guess, err := url.Parse(address)
	ok(t, err)
	guess.User = url.UserPassword(superuser, "wrong")
	if _, err := query(guess.String(), `SELECT ''`); err == nil {
		t.Error("a wrong password was accepted")
	}
	for name, want := range map[string]os.FileMode{passwordFile: 0o600, socketFolder: 0o700, dataFolder: 0o700} {
		if info, err := os.Stat(filepath.Join(Folder(home), name)); err != nil || info.Mode().Perm() != want {
			t.Errorf("%s: got %v, %v, want mode %v", name, info, err, want)
		}
	}
}

func TestServerAndKeeperAreReplacedUntilTheHomeIsDeleted(t *testing.T) {
	t.Parallel()
	home := filepath.Join(t.TempDir(), "home")
	stopAtEnd(t, home)
	member, err := Join(t.Context(), home)
	ok(t, err)
	defer member.Leave()
	serverPID := (&server{folder: member.folder}).recordedPID
	keeperPID := func() int {
		out, err := exec.Command("ps", "-o", "ppid=", "-p", strconv.Itoa(serverPID())).Output()
		ok(t, err)
		pid, err := strconv.Atoi(strings.TrimSpace(string(out)))
		ok(t, err)
		return pid
	}
	for _, victim := range []func() int{serverPID, keeperPID} {
		started, pid := ask(t, member.URL(), startTime), victim()
		if pid <= 1 {
			t.Fatalf("found process %d", pid)
		}
		ok(t, syscall.Kill(pid, syscall.SIGKILL))
		eventually(t, "a new server answers", func() bool {
			now, err := query(member.URL(), startTime)
			return err == nil && now != started
		})
	}

	opened, err := os.Open(Folder(home))
	ok(t, err)
	defer opened.Close()
	eventually(t, "the home is deleted", func() bool { return os.RemoveAll(home) == nil })
	eventually(t, "the server stops", func() bool { return flock(opened, syscall.LOCK_EX) == nil })
}

func TestTemporaryClusterOfAKilledProcessIsDeleted(t *testing.T) {
	t.Parallel()
	parent := t.TempDir()
	member := spawn(t, self(t), nil, memberOf+"=", "TMPDIR="+parent)
	ask(t, member.url(t), startTime)
	ok(t, member.Process.Kill())
	eventually(t, "the folder is gone", func() bool {
		left, err := os.ReadDir(parent)
		return err == nil && len(left) == 0
	})
}

func TestRefusalsLeaveTheDataAlone(t *testing.T) {
	found, err := installed()
	ok(t, err)
	if len(found) == 0 {
		t.Fatal("PostgreSQL is not installed")
	}
	for _, tc := range []struct {
		name, version, says string
		prepare             func(t *testing.T, f folder)
	}{
		{"another major version", "99", "needs PostgreSQL 99", func(*testing.T, folder) {}},
		{"damaged data", strconv.Itoa(found[0].major), "postgresql.conf", func(*testing.T, folder) {}},
		{"lost password", "99", "has lost its file", func(t *testing.T, f folder) { ok(t, os.Remove(f.path(passwordFile))) }},
		{"wrong setting", "99", "holds no working postgres", func(t *testing.T, _ folder) { t.Setenv(binSetting, t.TempDir()) }},
	} {
		t.Run(tc.name, func(t *testing.T) {
			home := t.TempDir()
			f, err := prepareFolder(home)
			ok(t, err)
			ok(t, os.Mkdir(f.path(dataFolder), 0o700))
			ok(t, os.WriteFile(f.path(dataFolder, "PG_VERSION"), []byte(tc.version+"\n"), 0o600))
			tc.prepare(t, f)
			if _, err := Join(t.Context(), home); err == nil || !strings.Contains(err.Error(), tc.says) {
				t.Errorf("got %v, want it to say %q", err, tc.says)
			}
			_, err = os.Stat(f.path(dataFolder, "PG_VERSION"))
			ok(t, err)
			if _, err := os.Lstat(f.alias(passwordOf(f))); err == nil {
				t.Error("the socket's alias was left behind")
			}
		})
	}
}

func passwordOf(f folder) string {
	password, _ := f.password()
	return password
}

func TestMissingPostgresNamesTheInstallCommand(t *testing.T) {
	defer func(places []string) { usualPlaces = places }(usualPlaces)
	usualPlaces = nil
	t.Setenv("PATH", t.TempDir())
	t.Setenv(binSetting, "")
	_, err := Join(t.Context(), t.TempDir())
	if !domain.IsRefusal(err, domain.Unavailable) || !strings.Contains(err.Error(), "`"+programs.Command(programs.Postgres)+"`") {
		t.Errorf("got %v", err)
	}
}

func TestAPostgresThatIsTooOldIsNotInstalledAgain(t *testing.T) {
	bin := t.TempDir()
	for _, program := range []string{"postgres", "initdb"} {
		// A child that is forked while a script is open for writing would keep it from being run.
		ok(t, exec.Command("sh", "-c", `printf '#!/bin/sh\necho "postgres (PostgreSQL) 13.20"\n' >"$1" && chmod 755 "$1"`, "sh", filepath.Join(bin, program)).Run())
	}
	t.Setenv(binSetting, bin)
	if wanted, missing := Missing(); !missing || !strings.HasSuffix(programs.Command(wanted), "17") {
		t.Errorf("missing is %v, and the command is %s", missing, programs.Command(wanted))
	}
}
