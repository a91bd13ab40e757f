package transport

import (
	"context"
	"crypto/rand"
	"regexp"
	"strings"

	"chassis/domain"
)

// IsURL tells a remote's address from a folder as git does: by a colon before the first slash.
func IsURL(location string) bool {
	before, _, _ := strings.Cut(location, "/")
	return strings.Contains(before, ":")
}

// IsCommit reports whether a ref is the full name of a commit.
func IsCommit(ref string) bool { return isObjectName(ref) }

// No part of a URL begins with a dash, which ssh or git would take for an option.
const (
	urlUser = `(\w[\w.-]*@)?`
	urlHost = `([A-Za-z0-9][\w.-]*|\[[0-9A-Fa-f:]+\])`
	urlPort = `(:[0-9]{1,5})?`
	urlPath = `[\pL\pN_.~][\pL\pN_.~/%+=,-]*`
	maxURL  = 500
)

var (
	plainURL = regexp.MustCompile(`^((https?|git)://` + urlHost + urlPort + `/|ssh://` + urlUser + urlHost + urlPort + `/|file:///|` +
		urlUser + urlHost + `:/?)` + urlPath + `$`)
	// withSecret matches a password, a query, and any user but one for ssh, since a token can stand in a user's place.
	withSecret = regexp.MustCompile(`(?i)^(https?|git)://.*@|^(ssh://)?[^/@:]*:[^/@]*@|\?`)
)

// ParseURL returns a remote's URL in the form that may be stored and shown. A
// refusal never repeats the text, which may hold a secret.
func ParseURL(text string) (string, error) {
	url := strings.TrimRight(strings.TrimSpace(text), "/")
	switch {
	case len(url) <= maxURL && plainURL.MatchString(url):
		return url, nil
	case withSecret.MatchString(url):
		return "", domain.Refuse(domain.Invalid, "The URL holds a user, a password or a query, and a repository's URL is shown in logs and pages.").
			Then("Leave that out, and give each node's account an SSH key or a git credential helper.")
	}
	return "", domain.Refuse(domain.Invalid, "That is not the URL of a git remote. It cannot name a helper program or an option.").
		Then("Write https://HOST/PATH, ssh://USER@HOST/PATH, USER@HOST:PATH or file:///PATH.")
}

// FetchCommit brings one commit into gitDir by its full name. A server may refuse one that is no branch's tip.
func (r *Remote) FetchCommit(ctx context.Context, gitDir string, commit domain.Commit) error {
	if !isObjectName(string(commit)) {
		return domain.Refuse(domain.Invalid, "%q is not the full name of a commit.", commit).Then("Give the name that git rev-parse prints.")
	}
	if _, err := r.git(ctx, gitDir, "cat-file", "-e", string(commit)); err == nil {
		return nil
	}
	_, err := r.git(ctx, gitDir, "fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", name, string(commit)+":refs/fetched/"+rand.Text())
	return err
}
