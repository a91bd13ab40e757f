package config

import (
	"errors"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"chassis/domain"
	"chassis/domain/contract"
	"chassis/domain/document"
)

// The variables of Chassis's own environment that give it access to GitHub. The token goes to that address alone.
const (
	GitHubTokenVariable = "CHASSIS_GITHUB_TOKEN"
	GitHubAPIVariable   = "CHASSIS_GITHUB_API_URL"
)

// defaultLabelProfile is the profile that a label starts, unless another is configured.
const defaultLabelProfile = "contract"

var (
	githubKeys   = []string{"api", "repository", "label", "labellers", "profile"}
	loginPattern = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,99}(\[bot\])?$`)
)

// GitHub says where the repository's issues and pull requests are.
type GitHub struct {
	// API is the address that the repository expects. It can only confirm the one in GitHubAPIVariable.
	API string
	// Repository is zero when it is to be read from origin's address.
	Repository contract.Repository
	// Label starts a run of Profile when one of the Labellers sets it on an issue. Their logins are in lower case.
	Label, Profile string
	Labellers      []string
}

// ParseAPI reads the address of a GitHub API, and spells it in one way. The error is a *domain.Refusal.
func ParseAPI(text string) (*url.URL, error) {
	address, err := url.Parse(strings.TrimRight(strings.TrimSpace(text), "/"))
	if err != nil || address.Hostname() == "" || address.User != nil || address.RawQuery != "" || address.Fragment != "" ||
		address.Scheme != "https" && (address.Scheme != "http" || !slices.Contains([]string{"127.0.0.1", "::1", "localhost"}, address.Hostname())) {
		return nil, domain.Refuse(domain.Invalid, "The address of GitHub's API must start with https://, and hold no password or query.").
			Then("For GitHub Enterprise Server, write https://HOST/api/v3.")
	}
	address.Host = strings.ToLower(address.Host)
	return address, nil
}

func (r *reader) github(n *document.Node) GitHub {
	fields := r.Fields(n, "github", githubKeys)
	g := GitHub{Label: r.Filled(fields.Get("label"), "label"), Profile: r.Filled(fields.Get("profile"), "profile")}
	if text := r.Filled(fields.Get("api"), "api"); text != "" {
		if address, err := ParseAPI(text); err != nil {
			r.refuse(fields.Get("api"), err)
		} else {
			g.API = address.String()
		}
	}
	if text := r.Filled(fields.Get("repository"), "repository"); text != "" {
		var err error
		g.Repository, err = contract.ParseRepository(text)
		r.refuse(fields.Get("repository"), err)
	}
	for _, item := range r.Items(fields.Get("labellers")) {
		login := strings.ToLower(strings.TrimPrefix(r.Filled(item, "A labeller"), "@"))
		if item.Text != "" && !loginPattern.MatchString(login) {
			r.Problem(item, "%s is not a login on GitHub.", document.Quote(item.Text)).Then("List each person by login. Teams and patterns do not count.")
		}
		g.Labellers = append(g.Labellers, login)
	}
	switch {
	case strings.Contains(g.Label, ","):
		r.Problem(fields.Get("label"), "The label holds a comma, which GitHub reads as two labels.").Then("Name one label.")
	case g.Label != "" && len(g.Labellers) == 0:
		r.Problem(fields.Get("label"), "Nobody's label would count.").Then("Add labellers: [LOGIN], with those who may start a run.")
	case fields.Get("label") == nil && len(g.Labellers) > 0:
		r.Problem(fields.Get("labellers"), "There are labellers, and no label.").Then("Add it, as in label: chassis")
	case g.Label != "" && g.Profile == "":
		g.Profile = defaultLabelProfile
	}
	return g
}

func (r *reader) refuse(n *document.Node, err error) {
	if refusal, ok := errors.AsType[*domain.Refusal](err); ok {
		r.Refuse(n, refusal)
	}
}

func (r *reader) delivery(n *document.Node) []contract.Disposition {
	if n != nil && len(r.Items(n)) == 0 {
		r.Problem(n, "delivery is empty.").Then("Write delivery: [candidate_only] to allow no delivery, or remove the key.")
	}
	var listed []contract.Disposition
	for _, item := range r.Items(n) {
		listed = append(listed, contract.ReadDisposition(&r.Reader, item))
	}
	return listed
}

// Dispositions lists what a contract may ask for. Unless delivery is configured, a file or a plan may
// ask for any, and an issue, whose author may have no right to push, only for those that involve a person.
func (c *Config) Dispositions(inIssue bool) []contract.Disposition {
	if c.Delivery != nil {
		return c.Delivery
	}
	return slices.DeleteFunc(contract.Dispositions(), func(d contract.Disposition) bool { return inIssue && d == contract.DirectMainRequired })
}

// CheckDelivery refuses a disposition that Dispositions does not list. The error is a *domain.Refusal.
func (c *Config) CheckDelivery(asked contract.Disposition, inIssue bool) error {
	allowed := c.Dispositions(inIssue)
	if slices.Contains(allowed, asked) {
		return nil
	}
	reason := "The contract asks for %s, which the configuration does not allow."
	if c.Delivery == nil {
		reason = "The contract asks for %s, which an issue may do only where the configuration allows it."
	}
	return domain.Refuse(domain.Forbidden, reason, asked).
		Then("Ask for %s, or list it under delivery in %s.", document.Either(contract.Names(allowed)), Path)
}
