package main

import (
	"cmp"
	"fmt"
	"net/url"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
)

var notInAnchor = regexp.MustCompile(`[^\pL\pN_ -]`)

// withAnchor adds the anchor that GitHub gives a page's next heading.
func withAnchor(anchors []string, heading string) []string {
	plain := strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(heading), ""), " ", "-")
	anchor := plain
	for n := 1; slices.Contains(anchors, anchor); n++ {
		anchor = fmt.Sprintf("%s-%d", plain, n)
	}
	return append(anchors, anchor)
}

func (m *manual) checkLink(link excerpt) error {
	address, err := url.Parse(link.text)
	if err != nil || address.IsAbs() {
		return err
	}
	target := path.Join(path.Dir(link.page), cmp.Or(address.Path, path.Base(link.page)))
	anchors, isPage := m.anchors[target]
	if address.Fragment != "" && !slices.Contains(anchors, address.Fragment) {
		return fmt.Errorf("%s has no heading #%s", target, address.Fragment)
	}
	if !isPage {
		_, err = os.Stat(path.Join(projectRoot, target))
	}
	return err
}

// unlisted reports the pages to which no table of the README leads.
func (m *manual) unlisted() (faults []string) {
	for page := range m.anchors {
		lists := func(link excerpt) bool { return link.page == "README.md" && link.inTable && link.text == page }
		if page != "README.md" && !slices.ContainsFunc(m.links, lists) {
			faults = append(faults, page+" is in no table of README.md")
		}
	}
	return faults
}
