package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"chassis/domain"
)

const maxLine = 8192

// readPassword takes a line of standard input, or else asks at the terminal.
func (a *app) readPassword(ctx context.Context, fromStdin bool) (string, error) {
	if fromStdin {
		return interruptible(ctx, readLine)
	}
	if !isTerminal(os.Stdin) {
		return "", domain.Refuse(domain.Invalid, "There is no terminal to ask for the password.").Then("Pipe it in, with --password-stdin.")
	}
	fmt.Fprint(a.stderr, "Password: ")
	defer fmt.Fprintln(a.stderr)
	return interruptible(ctx, func() (string, error) {
		password, err := term.ReadPassword(int(os.Stdin.Fd()))
		return string(password), err
	})
}

func (a *app) readURL(ctx context.Context) (string, error) {
	if isTerminal(os.Stdin) {
		fmt.Fprint(a.stderr, "URL: ")
	}
	return interruptible(ctx, readLine)
}

func readLine() (string, error) {
	line, err := bufio.NewReader(io.LimitReader(os.Stdin, maxLine)).ReadString('\n')
	if err != nil && err != io.EOF {
		return "", err
	}
	return strings.TrimRight(strings.TrimPrefix(line, "\uFEFF"), "\r\n"), nil
}

// interruptible gives up at a signal, which would not end the read, and then turns the terminal's echo on again.
func interruptible(ctx context.Context, read func() (string, error)) (string, error) {
	before, notTerminal := term.GetState(int(os.Stdin.Fd()))
	var line string
	ended := make(chan error, 1)
	go func() {
		var err error
		line, err = read()
		ended <- err
	}()
	select {
	case err := <-ended:
		return line, err
	case <-ctx.Done():
		if notTerminal == nil {
			_ = term.Restore(int(os.Stdin.Fd()), before) // the terminal may have hung up
		}
		return "", context.Cause(ctx)
	}
}
