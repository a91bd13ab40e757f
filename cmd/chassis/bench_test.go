package main

import (
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"chassis/web/browsertest"
)

// BenchmarkIdleServer reports the resident memory of the built binary, two seconds
// after a sign-in, with the overview open. PostgreSQL's own processes are not counted.
func BenchmarkIdleServer(b *testing.B) {
	term := newTerminal(b, b.TempDir())
	term.program = filepath.Join(b.TempDir(), "chassis")
	if output, err := exec.Command("go", "build", "-o", term.program, ".").CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, output)
	}
	term.addUser("lead", "admin")
	server, address := term.serve()
	browser := browsertest.Launch(b, 1440, 900)
	browser.Open(address)
	browser.SignIn("lead", testPassword)
	browser.WaitLive()
	most := 0
	for b.Loop() {
		time.Sleep(2 * time.Second)
		output, err := exec.Command("ps", "-o", "rss=", "-p", strconv.Itoa(server.cmd.Process.Pid)).Output()
		must(b, err)
		kibibytes, err := strconv.Atoi(strings.TrimSpace(string(output)))
		must(b, err)
		most = max(most, kibibytes)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(most)*1024/1e6, "resident-MB")
}
