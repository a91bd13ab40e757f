package service

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"chassis/domain"
	"chassis/domain/config"
	"chassis/runner/turn"
)

const portTries = 100

var notInVariable = regexp.MustCompile(`[^A-Z0-9]`)

// takeTurns waits for every shared service. All callers take them in the order
// of their names, before starting any, so no two can wait for each other.
func (r *Running) takeTurns(ctx context.Context, services []config.Service, lockDir string) error {
	var names []string
	for _, service := range services {
		if service.Shared {
			names = append(names, service.Name)
		}
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		file := filepath.Join(lockDir, fmt.Sprintf("service-%x.lock", sha256.Sum256([]byte(name))))
		lock, err := turn.Try(file)
		if lock == nil && err == nil {
			fmt.Fprintf(r.log, "Waiting for a turn at the shared service %q.\n", name)
			if lock, err = turn.Wait(ctx, file); err != nil && ctx.Err() != nil {
				return context.Cause(ctx)
			}
		}
		if err != nil {
			return notLocked(lockDir, err)
		}
		r.held = append(r.held, lock)
	}
	return nil
}

func notLocked(dir string, err error) error {
	return domain.Refuse(domain.Unavailable, "Could not take a lock in %q: %v.", dir, err).Then("Check that Chassis may write there.")
}

func (r *Running) reservePorts(services []config.Service, lockDir string) error {
	owners := map[string]string{}
	for _, service := range services {
		if service.Shared {
			continue
		}
		variable := "CHASSIS_PORT_" + notInVariable.ReplaceAllString(strings.ToUpper(service.Name), "_")
		if other, taken := owners[variable]; taken {
			return domain.Refuse(domain.Invalid, "The services %q and %q would both get their port in %s.", other, service.Name, variable).
				Then("Rename one in %s.", config.Path)
		}
		owners[variable] = service.Name
		port, err := r.reservePort(lockDir)
		if err != nil {
			return err
		}
		r.ports = append(r.ports, fmt.Sprintf("%s=%d", variable, port))
	}
	return nil
}

// reservePort finds a free port and locks its number, because the kernel may
// offer it to another checkout before the service listens on it.
func (r *Running) reservePort(lockDir string) (int, error) {
	for range portTries {
		port, err := freePort()
		if err != nil {
			return 0, domain.Refuse(domain.Unavailable, "Could not find a port for a service: %v.", err).Then("Check that the loopback interface is up.")
		}
		if lock, err := turn.Try(filepath.Join(lockDir, fmt.Sprintf("port-%d.lock", port))); err != nil {
			return 0, notLocked(lockDir, err)
		} else if lock != nil {
			r.held = append(r.held, lock)
			return port, nil
		}
	}
	return 0, domain.Refuse(domain.Unavailable, "Every free port is promised to another service.").Then("Run less at once.")
}

func freePort() (int, error) {
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return 0, err
	}
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port, nil
}
