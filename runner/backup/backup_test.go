package backup

import (
	"archive/zip"
	"bytes"
	"strings"
	"testing"
)

func TestAManifestThatCannotBeFollowedIsRefused(t *testing.T) {
	for manifest, says := range map[string]string{
		`{"format": "chassis-backup", "version": 2, "tables": {}}`:                    "format version 2, and this release reads up to 1",
		`{"format": "chassis-backup", "version": 1, "tables": {}}`:                    "damaged: manifest.json",
		`{"format": "chassis-backup", "version": 1, "tables": [{"name": "runs"}]}`:    "damaged: tables/runs.tsv",
		`{"format": "chassis-backup", "version": 1, "tables": [{"name": "../runs"}]}`: "damaged: tables/../runs.tsv",
		`{"format": "other"}`:              "not a Chassis backup",
		strings.Repeat(" ", maxManifest+1): "too large",
	} {
		var file bytes.Buffer
		zipped := zip.NewWriter(&file)
		member, err := zipped.Create(manifestFile)
		if err == nil {
			_, err = member.Write([]byte(manifest))
		}
		if err != nil || zipped.Close() != nil {
			t.Fatal("the file was not made:", err)
		}
		if _, err := Open(t.Context(), bytes.NewReader(file.Bytes()), int64(file.Len())); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%.80s: got %v, want %q", manifest, err, says)
		}
	}
}
