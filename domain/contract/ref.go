package contract

import (
	"fmt"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"chassis/domain"
	"chassis/domain/document"
)

const (
	hostPattern  = `[a-z0-9](?:[a-z0-9.-]{0,251}[a-z0-9])?(?::\d{1,5})?`
	namesPattern = `([a-z0-9][a-z0-9_-]{0,99})/([a-z0-9_.-]{1,100})`
	maxPathBytes = 1024
)

var (
	repositoryForm = regexp.MustCompile(`^(?:(` + hostPattern + `)/)?` + namesPattern + `$`)
	issueForm      = regexp.MustCompile(`^github:([^#]+)#([1-9]\d{0,8})$`)
	issueURLForm   = regexp.MustCompile(`^https?://([^?#]+)/issues/([1-9]\d{0,8})/?(?:[?#].*)?$`)
	scpForm        = regexp.MustCompile(`^(?:[^@/]+@)?([^:/]+):/?([^/].*)$`)
	looksLikeIssue = regexp.MustCompile(`^github:|://|#\d+$`)
)

// Repository is a repository on GitHub. Its parts are in lower case, as GitHub ignores case.
type Repository struct {
	// Host is empty for whichever GitHub this Chassis is set up for.
	Host, Owner, Name string
}

// ParseRepository reads OWNER/REPO or HOST/OWNER/REPO. The error is a *domain.Refusal.
func ParseRepository(text string) (Repository, error) {
	parts := repositoryForm.FindStringSubmatch(strings.ToLower(strings.TrimSpace(text)))
	if parts == nil || strings.Trim(parts[3], ".") == "" {
		return Repository{}, domain.Refuse(domain.Invalid, "That is not the name of a repository on GitHub.").
			Then("Write OWNER/REPO, or HOST/OWNER/REPO for GitHub Enterprise.")
	}
	return Repository{Host: parts[1], Owner: parts[2], Name: parts[3]}, nil
}

// RepositoryOfRemote reads a repository from a git remote's address, if that has the shape of GitHub's.
func RepositoryOfRemote(remote string) (Repository, bool) {
	var host, names string
	if address, err := url.Parse(remote); err == nil && address.Host != "" {
		if host, names = address.Host, address.Path; !strings.HasPrefix(address.Scheme, "http") {
			host = strings.TrimPrefix(address.Hostname(), "ssh.")
		}
	} else if parts := scpForm.FindStringSubmatch(remote); parts != nil && !strings.Contains(remote, "://") {
		host, names = parts[1], parts[2]
	}
	repository, err := ParseRepository(host + "/" + strings.TrimSuffix(strings.Trim(names, "/"), ".git"))
	if err != nil || repository.Host == "" {
		return Repository{}, false
	}
	return repository, true
}

// IsZero reports whether no repository is named.
func (r Repository) IsZero() bool { return r == Repository{} }

func (r Repository) String() string { return path.Join(r.Host, r.Owner, r.Name) }

// Ref points at a contract: a file on the remote's default branch, or an issue.
type Ref struct {
	// Path is relative to the repository's root. It is empty for an issue.
	Path       string
	Repository Repository
	Number     int
}

// ParseRef reads a path, github:[HOST/]OWNER/REPO#N or an issue's web address. The error is a *domain.Refusal.
func ParseRef(text string) (Ref, error) {
	text = strings.TrimSpace(text)
	lower := strings.ToLower(text)
	if !looksLikeIssue.MatchString(lower) {
		return parsePath(text)
	}
	for _, form := range []*regexp.Regexp{issueForm, issueURLForm} {
		if parts := form.FindStringSubmatch(lower); parts != nil {
			repository, err := ParseRepository(parts[1])
			number, _ := strconv.Atoi(parts[2]) // nine digits at most
			if err == nil && (form == issueForm || repository.Host != "") {
				return Ref{Repository: repository, Number: number}, nil
			}
		}
	}
	// An address may hold a password, so it is not repeated.
	return Ref{}, domain.Refuse(domain.Invalid, "The contract's reference does not name an issue.").
		Then("Write github:OWNER/REPO#12, github:HOST/OWNER/REPO#12, the issue's web address, or a file's path.")
}

func parsePath(text string) (Ref, error) {
	clean := path.Clean(text)
	if clean == "." || len(clean) > maxPathBytes || path.IsAbs(clean) || strings.HasPrefix(clean, "~/") ||
		slices.Contains(strings.Split(text, "/"), "..") || domain.OneLine(clean) != clean ||
		strings.TrimSpace(clean) != clean || looksLikeIssue.MatchString(strings.ToLower(clean)) {
		return Ref{}, domain.Refuse(domain.Invalid, "%s is not the path of a file in the repository.", document.Quote(text)).
			Then("Write it from the repository's root, as in contracts/export.md.")
	}
	return Ref{Path: clean}, nil
}

// IsIssue reports whether the contract is an issue, and not a file.
func (r Ref) IsIssue() bool { return r.Number != 0 }

// String is the form that ParseRef reads back.
func (r Ref) String() string {
	if r.IsIssue() {
		return fmt.Sprintf("github:%s#%d", r.Repository, r.Number)
	}
	return r.Path
}
