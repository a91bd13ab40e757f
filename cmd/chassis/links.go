package main

import (
	"context"
	"net"
	"net/url"
	"os"
	"strconv"
	"strings"

	"chassis/domain"
)

const defaultListen = "127.0.0.1:7420"

// publicURL reads CHASSIS_PUBLIC_URL, which may be unset.
func publicURL() (string, error) {
	given := strings.TrimRight(os.Getenv("CHASSIS_PUBLIC_URL"), "/")
	if given == "" {
		return "", nil
	}
	u, err := url.Parse(given)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || given != u.Scheme+"://"+u.Host {
		return "", domain.Refuse(domain.Invalid, "CHASSIS_PUBLIC_URL is %q.", given).
			Then("Give a scheme and a host, with no path: https://chassis.example.com or http://192.168.1.20:7420.")
	}
	return given, nil
}

// serverURL is the address of a dashboard that is up.
func (a *app) serverURL(ctx context.Context) (string, bool) {
	if a.server != nil {
		return a.server.URL, true
	}
	address, up, err := a.db.ServerURL(ctx)
	return address, up && err == nil
}

// baseURL is what links begin with. With no server up, that is where one would be.
func (a *app) baseURL(ctx context.Context) string {
	if public, _ := publicURL(); public != "" && a.server == nil {
		return public
	}
	if address, up := a.serverURL(ctx); up {
		return address
	}
	return usualURL()
}

// usualURL is where chassis serve would be reached, if it were started here with no flags.
func usualURL() string {
	if address, err := net.ResolveTCPAddr("tcp", os.Getenv("CHASSIS_LISTEN")); err == nil && address.Port != 0 {
		return urlOf(address)
	}
	return "http://" + defaultListen
}

func reachableURL(listener net.Listener) string { return urlOf(listener.Addr().(*net.TCPAddr)) }

// urlOf names an address on all interfaces by the machine's address on its network.
func urlOf(address *net.TCPAddr) string {
	host := address.IP
	if host == nil || host.IsUnspecified() {
		host = net.IPv4(127, 0, 0, 1)
		own, _ := net.InterfaceAddrs() // loopback will do, then
		for _, candidate := range own {
			if network, ok := candidate.(*net.IPNet); ok && network.IP.To4() != nil && network.IP.IsGlobalUnicast() {
				host = network.IP
				break
			}
		}
	}
	return "http://" + net.JoinHostPort(host.String(), strconv.Itoa(address.Port))
}
