package service_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"chassis/domain"
	"chassis/domain/config"
	"chassis/runner/process"
	"chassis/runner/sandbox"
	"chassis/runner/service"
)

const (
	serve = `"$SELF" serve $CHASSIS_PORT_MY_DB`
	dial  = `"$SELF" dial $CHASSIS_PORT_MY_DB`
)

// TestMain also plays a server and its client.
func TestMain(m *testing.M) {
	process.Main()
	switch {
	case len(os.Args) == 3 && os.Args[1] == "serve":
		listener, err := net.Listen("tcp", "127.0.0.1:"+os.Args[2])
		for err == nil {
			_, err = listener.Accept()
		}
		panic(err)
	case len(os.Args) == 3 && os.Args[1] == "dial":
		if !listening(os.Args[2]) {
			os.Exit(1)
		}
	default:
		home, err := os.MkdirTemp("", "home")
		if err != nil {
			panic(err)
		}
		defer os.RemoveAll(home)
		os.Setenv("HOME", home)
		m.Run()
	}
}

func listening(port string) bool {
	conn, err := net.Dial("tcp", "127.0.0.1:"+port)
	if err == nil {
		conn.Close()
	}
	return err == nil
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type checkout struct {
	launch     process.Launcher
	dir, locks string
	log        *process.Capture
}

func newCheckout(t *testing.T) checkout {
	return checkout{process.Run, t.TempDir(), filepath.Join(t.TempDir(), "locks"), process.NewCapture(1 << 16)}
}

func (c checkout) confined(t *testing.T, setting string, network bool) checkout {
	box, err := sandbox.Detect(setting)
	must(t, err)
	c.launch = box.Launcher(sandbox.Policy{Write: []string{c.dir}, Network: network})
	return c
}

func (c checkout) start(ctx context.Context, services ...config.Service) (*service.Running, error) {
	self, _ := os.Executable()
	return service.Start(ctx, c.launch, services, c.dir, []string{"PATH=/usr/bin:/bin", "SELF=" + self}, c.locks, c.log)
}

func TestServiceLivesUntilStop(t *testing.T) {
	for _, setting := range []string{"none", "bubblewrap", "landlock"} {
		for style, start := range map[string]string{"foreground": serve, "daemon": "(setsid " + serve + " &)"} {
			t.Run(setting+" "+style, func(t *testing.T) {
				c := newCheckout(t).confined(t, setting, true)
				db := config.Service{Name: "my-db", Start: start, Ready: dial, Stop: dial + " && echo stopping; false"}
				ctx, cancel := context.WithCancel(t.Context())
				var ports []string
				var all []*service.Running
				for range 2 {
					running, err := c.start(ctx, db)
					must(t, err)
					t.Cleanup(func() { _ = running.Stop() })
					port, _ := process.Lookup(running.Env(), "CHASSIS_PORT_MY_DB")
					ports, all = append(ports, port), append(all, running)
				}
				cancel()
				for i, running := range all {
					if !listening(ports[i]) {
						t.Fatalf("checkout %d has no service of its own among %v", i, ports)
					}
					must(t, running.Stop())
					must(t, running.Stop())
					if listening(ports[i]) {
						t.Fatal("the service outlived Stop")
					}
				}
				if want := strings.Repeat("stopping\nThe stop command of the service \"my-db\" exited with code 1.\n", 2); string(c.log.Bytes()) != want {
					t.Fatalf("the log is %q", c.log.Bytes())
				}
			})
		}
	}
}

func TestFailureIsExplainedAndLeavesNothing(t *testing.T) {
	first := config.Service{Name: "first", Start: "true", Stop: "echo first stopped", Shared: true}
	for _, tc := range []struct {
		service config.Service
		want    []string
	}{
		{config.Service{Name: "dies", Start: `seq 100000; printf 'no \033disk'; exit 3`, Ready: "false", ReadyTimeout: time.Hour}, []string{`"dies" exited with code 3`, `no \x1bdisk`}},
		{config.Service{Name: "slow", Start: "echo warming; sleep 600", Ready: "echo refused; false", ReadyTimeout: time.Second}, []string{"not ready within 1s", "refused", "warming"}},
		{config.Service{Name: "stuck", Start: "sleep 600", Ready: "sleep 600", ReadyTimeout: 100 * time.Millisecond}, []string{"never finished"}},
	} {
		t.Run(tc.service.Name, func(t *testing.T) {
			t.Parallel()
			c := newCheckout(t)
			_, err := c.start(t.Context(), first, tc.service)
			for _, want := range tc.want {
				if !domain.IsRefusal(err, domain.Unavailable) || !strings.Contains(err.Error(), want) || len(err.Error()) > 5000 {
					t.Fatalf("want %q in %v", want, err)
				}
			}
			if !strings.HasSuffix(string(c.log.Bytes()), "first stopped\n") {
				t.Fatal("the first service was not stopped")
			}
			again, err := c.start(t.Context(), first)
			must(t, err)
			must(t, again.Stop())
		})
	}
}

func TestLaterDeathIsReported(t *testing.T) {
	const life = `>up; until [ -e die ]; do sleep 0.02; done; rm up; echo out of memory; exit 1`
	for _, start := range []string{life, "(" + life + ") &"} {
		c := newCheckout(t)
		running, err := c.start(t.Context(), config.Service{Name: "db", Start: start, Ready: "test -e up"})
		must(t, err)
		must(t, running.Err())
		must(t, os.WriteFile(filepath.Join(c.dir, "die"), nil, 0o600))
		for deadline := time.Now().Add(time.Minute); running.Err() == nil && time.Now().Before(deadline); {
			time.Sleep(10 * time.Millisecond)
		}
		if err := running.Stop(); !strings.Contains(fmt.Sprint(err), "out of memory") {
			t.Fatalf("%s: got %v", start, err)
		}
	}
}

func TestSharedServicesAreTakenInTurn(t *testing.T) {
	c := newCheckout(t)
	a := config.Service{Name: "a", Start: "true", Ready: "true", Shared: true}
	b := config.Service{Name: "../b", Start: "true", Ready: "true", Shared: true}
	holder, err := c.start(t.Context(), a)
	must(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if _, err := c.start(ctx, b, a); !errors.Is(err, context.DeadlineExceeded) || !strings.Contains(string(c.log.Bytes()), "Waiting for a turn") {
		t.Fatalf("got %v while the service was taken", err)
	}
	must(t, holder.Stop())

	var users atomic.Int32
	var checkouts sync.WaitGroup
	for _, services := range [][]config.Service{{a, b}, {b, a}, {a, b}, {b, a}} {
		checkouts.Go(func() {
			running, err := c.start(t.Context(), services...)
			if at := users.Add(1); err != nil || at != 1 || len(running.Env()) != 0 {
				t.Errorf("%d at once: %v", at, err)
			}
			time.Sleep(50 * time.Millisecond)
			users.Add(-1)
			_ = running.Stop()
		})
	}
	checkouts.Wait()
}

func TestWhatCannotWorkIsRefused(t *testing.T) {
	db := config.Service{Name: "my-db", Start: serve, Ready: dial}
	for _, setting := range []string{"bubblewrap", "landlock"} {
		_, err := newCheckout(t).confined(t, setting, false).start(t.Context(), db)
		if !domain.IsRefusal(err, domain.Invalid) || !strings.Contains(err.Error(), "network off") {
			t.Errorf("%s with no network gave %v", setting, err)
		}
	}
	if _, err := newCheckout(t).start(t.Context(), db, config.Service{Name: "my_db", Start: "true"}); !domain.IsRefusal(err, domain.Invalid) {
		t.Errorf("two names for one variable gave %v", err)
	}
}
