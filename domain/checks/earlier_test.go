package checks

import (
	"strings"
	"testing"
)

func TestATestThatWasWrittenAndThenWeakenedIsFlagged(t *testing.T) {
	const a, b = "def test_a():\n    assert f() == 1\n", "def test_b():\n    assert g() == 1\n"
	for name, tc := range map[string]struct {
		edits, earlier []Edit
		want           string
	}{
		"deleted":           {nil, []Edit{edit("test_x.py", a, "")}, "deleted"},
		"skipped":           {[]Edit{edit("test_x.py", "", "@pytest.mark.skip\n"+a)}, []Edit{edit("test_x.py", a, "@pytest.mark.skip\n"+a)}, "skipped"},
		"flagged only once": {[]Edit{edit("test_x.py", a, "")}, []Edit{edit("test_x.py", a, ""), edit("test_x.py", a+"\n", "")}, "deleted"},
		"added to":          {[]Edit{edit("test_x.py", "", a+b)}, []Edit{edit("test_x.py", a, a+b)}, ""},
		"moved":             {[]Edit{edit("test_y.py", "", a+b)}, []Edit{edit("test_x.py", a+b, ""), edit("test_x.py", a, "")}, ""},
	} {
		var kinds []string
		for _, f := range (Repository{}).TestChangesThrough(tc.edits, tc.earlier).Flags {
			kinds = append(kinds, f.Kind)
		}
		equal(t, name+": "+strings.Join(kinds, " "), name+": "+tc.want)
	}
}
