package views

import (
	"net/url"
	"strconv"

	"chassis/domain"
)

// RunPath is the address of a run's page.
func RunPath(run string) string { return "/runs/" + url.PathEscape(run) }

// ForkPath is the address of an escalation's or an elevation's page.
func ForkPath(fork string) string { return "/e/" + url.PathEscape(fork) }

// EvidencePath is the address of a piece of evidence's exact bytes.
func EvidencePath(run string, digest domain.Digest) string {
	return RunPath(run) + "/evidence/" + url.PathEscape(string(digest))
}

func gatePath(run, gate string) string { return RunPath(run) + "/gates/" + url.PathEscape(gate) }

func workPath(run string, work int) string { return RunPath(run) + "/work/" + strconv.Itoa(work) }

func entryPath(run string, seq int64) string {
	return RunPath(run) + "?at=" + number(seq) + "#entry-" + number(seq)
}

// withQuery adds names and values to a path, leaving out those whose value is empty.
func withQuery(path string, pairs ...string) string {
	query := url.Values{}
	for i := 0; i+1 < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			query.Set(pairs[i], pairs[i+1])
		}
	}
	if len(query) == 0 {
		return path
	}
	return path + "?" + query.Encode()
}
