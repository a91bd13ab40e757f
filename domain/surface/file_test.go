package surface_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"chassis/domain"
	"chassis/domain/surface"
)

func sample() *surface.Snapshot {
	s := &surface.Snapshot{
		Format: surface.Format, ServerVersion: 150008, Bootstrap: "root", Database: surface.Database{Name: "café", Owner: "root"},
		Roles:    []surface.Role{{Name: "root"}, {Name: "guest"}},
		Routines: []surface.Routine{{Schema: "public", Name: "f", Body: "one\r\ntwo"}},
	}
	s.Sort()
	return s
}

func TestASavedSnapshotSurvivesOtherSystemsText(t *testing.T) {
	var indented bytes.Buffer
	if err := json.Indent(&indented, sample().Encode(), "", "  "); err != nil {
		t.Fatal(err)
	}
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(indented.Bytes())
	if err != nil {
		t.Fatal(err)
	}
	for name, content := range map[string][]byte{
		"plain":  sample().Encode(),
		"BOM":    append([]byte("\ufeff"), sample().Encode()...),
		"CRLF":   bytes.ReplaceAll(indented.Bytes(), []byte("\n"), []byte("\r\n")),
		"UTF-16": wide,
	} {
		if got, err := surface.Parse(content); err != nil || got.Digest() != sample().Digest() {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	whole := string(sample().Encode())
	for _, tc := range []struct{ content, want string }{
		{"", "is empty"},
		{whole[:len(whole)/2], "cut short"},
		{whole + whole, "goes on"},
		{`{"format": 2, "novelty": true}`, "format 2"},
		{`{"differences": []}`, "names no format"},
		{`null`, "names no format"},
		{`{"format": 1}`, "incomplete"},
		{strings.Replace(whole, `"routines"`, `"rutines"`, 1), "rutines"},
		{"\n-- PostgreSQL database dump", "line 2"},
		{"PGDMP\x00", "not text"},
	} {
		if _, err := surface.Parse([]byte(tc.content)); !domain.IsRefusal(err, domain.Invalid) || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%q: got %v, want a refusal with %q", tc.content, err, tc.want)
		}
	}
}

func TestSortMergesGrantsFromSeveralGrantors(t *testing.T) {
	s := sample()
	s.Database.ACL = surface.ACL{{Grantee: "guest", Privilege: surface.Connect}, {Grantee: "guest", Privilege: surface.Connect, Grantable: true}}
	if s.Sort(); len(s.Database.ACL) != 1 || !s.Database.ACL[0].Grantable {
		t.Errorf("got %+v", s.Database.ACL)
	}
}
