// Package supervisor is the process that stands between Chassis and a command,
// and ends whatever the command started. It is Chassis's own binary, run again.
//
// It takes over in an init function. Go initialises packages in the order of
// their import paths once their imports are ready, so importing nothing that
// comes after os (fmt and os/signal do) puts it ahead of every heavy package.
package supervisor

import (
	"errors"
	"io"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// Argument makes a supervisor of a process that has no other.
const Argument = "__supervise"

// Grace is the time between SIGTERM and SIGKILL.
const Grace = 2 * time.Second

// The descriptors that a supervisor inherits.
const (
	// orderFD carries the order. Its end of file says to end everything, and
	// the kernel delivers that too when Chassis dies.
	orderFD = 3 + iota
	reportFD
	// ExtraFD is the Landlock ruleset, or the binary for a wrapper to run.
	ExtraFD
)

const (
	lengthDigits = 8
	orderHead    = 7
)

func init() { Main() }

// Main never returns in a supervisor, and returns at once in any other process.
func Main() {
	switch {
	case len(os.Args) == 2 && os.Args[1] == Argument:
		_, _ = syscall.Write(reportFD, supervise().encode())
		syscall.Exit(0)
	case len(os.Args) == 2 && os.Args[1] == confineArgument:
		_, _ = syscall.Write(reportFD, []byte(confine().Error()))
		syscall.Exit(1)
	}
}

// Order is what to run. It travels through a pipe, so the command's
// environment never applies to the supervisor or to a wrapper around it.
type Order struct {
	Path, Dir string
	Args, Env []string
	// Linger leaves the descendants of a command that exits 0 to end by themselves.
	Linger bool
	// Landlock confines the command to the ruleset at ExtraFD, and Offline takes its network too.
	Landlock, Offline bool
	// Account, unless zero, is the user and group id that the command runs as.
	Account int
}

// Encode returns the order as a length and NUL-separated fields.
func (o Order) Encode() ([]byte, error) {
	fields := []string{
		o.Path, o.Dir, strconv.FormatBool(o.Linger), strconv.FormatBool(o.Landlock),
		strconv.FormatBool(o.Offline), strconv.Itoa(o.Account), strconv.Itoa(len(o.Args)),
	}
	fields = append(append(fields, o.Args...), o.Env...)
	body := strings.Join(fields, "\x00")
	if strings.Count(body, "\x00") != len(fields)-1 {
		return nil, errors.New("an argument or a variable holds a NUL byte")
	}
	length := strconv.Itoa(len(body))
	if len(length) > lengthDigits {
		return nil, syscall.E2BIG
	}
	return []byte(strings.Repeat("0", lengthDigits-len(length)) + length + body), nil
}

func readOrder(from io.Reader) (Order, error) {
	head := make([]byte, lengthDigits)
	if _, err := io.ReadFull(from, head); err != nil {
		return Order{}, err
	}
	length, err := strconv.ParseUint(string(head), 10, 32)
	if err != nil {
		return Order{}, err
	}
	body := make([]byte, length)
	if _, err := io.ReadFull(from, body); err != nil {
		return Order{}, err
	}
	fields := strings.Split(string(body), "\x00")
	if len(fields) < orderHead {
		return Order{}, syscall.EINVAL
	}
	rest := fields[orderHead:]
	args, err := strconv.Atoi(fields[orderHead-1])
	if err != nil || args < 0 || args > len(rest) {
		return Order{}, syscall.EINVAL
	}
	account, err := strconv.Atoi(fields[5])
	if err != nil {
		return Order{}, syscall.EINVAL
	}
	return Order{
		Path: fields[0], Dir: fields[1], Args: rest[:args], Env: rest[args:],
		Linger: fields[2] == "true", Landlock: fields[3] == "true", Offline: fields[4] == "true", Account: account,
	}, nil
}

// Report is a supervisor's last word: how the command ended, or why it never began.
type Report struct {
	Status  syscall.WaitStatus
	Failure string
}

func (r Report) encode() []byte {
	return []byte(strconv.Itoa(int(r.Status)) + " " + r.Failure)
}

// Begun is what a supervisor writes first, before it starts the command.
const Begun = "+"

// ParseReport reads all that a supervisor wrote. It is false if no report is there.
func ParseReport(text string) (Report, bool) {
	number, failure, found := strings.Cut(strings.TrimPrefix(text, Begun), " ")
	status, err := strconv.ParseUint(number, 10, 32)
	return Report{Status: syscall.WaitStatus(status), Failure: failure}, found && err == nil
}
