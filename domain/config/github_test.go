package config

import (
	"reflect"
	"strings"
	"testing"

	"chassis/domain/contract"
)

func TestGitHub(t *testing.T) {
	c, err := Parse(Path, []byte("github: {api: 'https://Git.example/api/v3/', repository: Acme/Shop, label: go, labellers: ['@Lead']}"))
	want := GitHub{
		API: "https://git.example/api/v3", Repository: contract.Repository{Owner: "acme", Name: "shop"},
		Label: "go", Profile: "contract", Labellers: []string{"lead"},
	}
	if err != nil || !reflect.DeepEqual(c.GitHub, want) {
		t.Fatalf("got %+v, %v", c, err)
	}
	for text, want := range map[string]string{
		"github: {api: 'http://git.example'}":            "https://",
		"github: {api: 'https://u:hunter2@git.example'}": "no password",
		"github: {token: hunter2}":                       `no key "token"`,
		"github: {repository: shop}":                     "OWNER/REPO",
		"github: {label: go}":                            "Nobody's label",
		"github: {labellers: lead}":                      "no label",
		"github: {label: go, labellers: acme/team}":      "not a login",
		"delivery: [merge_required]":                     "retired",
		"delivery: []":                                   "is empty",
	} {
		if _, err := Parse(Path, []byte(text)); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

func TestAnIssueReachesMainUnattendedOnlyWhereConfigured(t *testing.T) {
	for _, tc := range []struct {
		text             string
		inIssue, allowed bool
	}{
		{"", false, true}, {"", true, false}, {"delivery: direct_main_required", true, true}, {"delivery: [candidate_only]", false, false},
	} {
		c, err := Parse(Path, []byte(tc.text))
		if err != nil {
			t.Fatal(err)
		}
		if err := c.CheckDelivery(contract.DirectMainRequired, tc.inIssue); (err == nil) != tc.allowed {
			t.Errorf("%+v: got %v", tc, err)
		}
	}
}
