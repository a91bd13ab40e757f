package sandbox_test

import (
	"strings"
	"testing"

	"chassis/runner/sandbox"
)

func TestTrialTellsConfinedFromUnconfined(t *testing.T) {
	for setting, want := range map[string]string{"bubblewrap": "", "landlock": "", "none": "read a hidden file and wrote outside its folders"} {
		box, err := sandbox.Detect(setting)
		if err != nil {
			t.Fatal(err)
		}
		if err := box.Try(t.Context(), t.TempDir()); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", setting, err, want)
		}
	}
}
