package transport

import (
	"net/url"
	"regexp"
	"strings"
)

var scpLike = regexp.MustCompile(`^(?:[^/@]+@)?([^/:]+):/?(.*)$`)

// Identity reduces a remote's address to its host and path, which its ssh and https forms share. It holds no credentials.
func Identity(address string) string {
	if u, err := url.Parse(address); err == nil && strings.Contains(address, "://") {
		address = strings.ToLower(u.Hostname()) + u.Path
	} else if m := scpLike.FindStringSubmatch(address); m != nil {
		address = strings.ToLower(m[1]) + "/" + m[2]
	}
	return strings.TrimSuffix(strings.TrimRight(address, "/"), ".git")
}
