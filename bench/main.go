// Command bench measures Chassis's engine against its targets, and against DBOS
// Transact on the same PostgreSQL. docs/performance.md describes the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"chassis/runner/process"
	"chassis/storage/cluster"
)

// measure prints its figures. It returns an error when what it measured was not done properly.
type measure struct {
	name string
	take func(context.Context, *rig) error
}

var measures = []measure{
	{"one", func(ctx context.Context, r *rig) error { return measureGates(ctx, r, oneAtATime) }},
	{"many", func(ctx context.Context, r *rig) error { return measureGates(ctx, r, manyAtATime) }},
	{"viewers", measureViewers},
	{"answer", measureAnswers},
	{"growth", measureGrowth},
	{"waiting", measureWaiting},
	{"verify", measureVerify},
}

func main() {
	process.Main()
	cluster.Main()
	program := flag.String("chassis", "../bin/chassis", "the built `binary`")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, *program, flag.Args())
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// run takes the named measures, or all of them.
func run(ctx context.Context, program string, only []string) error {
	var names []string
	for _, m := range measures {
		names = append(names, m.name)
	}
	for _, name := range only {
		if !slices.Contains(names, name) {
			return fmt.Errorf("there is no measure %q: choose from %s", name, strings.Join(names, ", "))
		}
	}
	r, err := newRig(ctx, program)
	if err != nil {
		return err
	}
	defer r.close()
	for _, m := range measures {
		if len(only) > 0 && !slices.Contains(only, m.name) {
			continue
		}
		fmt.Printf("\n%s\n", m.name)
		if err := m.take(ctx, r); err != nil {
			return fmt.Errorf("%s: %w", m.name, err)
		}
	}
	if r.missed {
		return errors.New("a target was missed")
	}
	return nil
}
